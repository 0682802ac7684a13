"""AlexNet, VGG11 and ResNet18 in the small-image forms that distillation papers test on.

`width` is the first layer's channels, and the others keep their ratio to it. `depth` is the number
of stages. Instance norm erases a single pixel, so a side that a later stage will see is halved
only while it stays at 2 or more. That lets these work on images of any size.
"""

import math
from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from fredlib.runtime.errors import FredlibError


def image_shape(name: str, shape: Sequence[int]) -> tuple[int, list[int]]:
    """(channels, [height, width]). Anything but a 2-D image is refused."""
    if len(shape) != 3 or min(shape[1:]) < 2:
        raise FredlibError(
            f"{name} needs 2-D images of at least 2 x 2, not shape {tuple(shape)}; "
            "convnet also takes signals and volumes"
        )
    return shape[0], list(shape[1:])


def _stages(name: str, depth: int | None, most: int) -> int:
    if (depth or most) > most:
        raise FredlibError(f"{name} has {most} stages, so depth cannot be {depth}")
    return depth or most


def _instance_norm(channels: int) -> nn.Module:
    return nn.GroupNorm(channels, channels)


class _Plain(nn.Module):
    """Stages of convolutions, each followed by max pooling, then one linear layer.

    As for the ConvNet, a one-channel input is padded by 2 more, which turns 28 pixels into 32.
    """

    def __init__(
        self,
        shape: tuple[int, list[int]],
        classes: int,
        stages: Sequence[Sequence[tuple[int, int]]],  # (channels, kernel) of each convolution
        ratio: float,
        norm: bool,
    ) -> None:
        super().__init__()
        channels, sides = shape
        extra = 2 if channels == 1 else 0
        sides = [side + 2 * extra for side in sides]
        self.blocks = nn.Sequential()
        for number, stage in enumerate(stages, 1):
            block = nn.Sequential()
            for full, kernel in stage:
                out = max(1, round(full * ratio))
                block.append(nn.Conv2d(channels, out, kernel, padding=kernel // 2 + extra))
                block.extend([_instance_norm(out), nn.ReLU()] if norm else [nn.ReLU()])
                channels = out
                extra = 0
            if min(sides) >= (2 if number == len(stages) else 4):
                block.append(nn.MaxPool2d(2))
                sides = [side // 2 for side in sides]
            self.blocks.append(block)
        self.head = nn.Linear(channels * math.prod(sides), classes)

    def forward(self, x: Tensor) -> Tensor:
        """(N, C, H, W) -> logits (N, classes)."""
        return self.head(self.blocks(x).flatten(1))


class AlexNet(_Plain):
    """Five convolutions in three stages. As in FreD's official code, it has no norm layers."""

    def __init__(
        self, shape: Sequence[int], classes: int, width: int | None = None, depth: int | None = None
    ) -> None:
        stages = [[(128, 5)], [(192, 5)], [(256, 3), (192, 3), (192, 3)]]
        stages = stages[: _stages("alexnet", depth, 3)]
        ratio = (width or 128) / 128
        super().__init__(image_shape("alexnet", shape), classes, stages, ratio, norm=False)


class VGG11(_Plain):
    """Eight convolutions with instance norm, in five stages."""

    def __init__(
        self, shape: Sequence[int], classes: int, width: int | None = None, depth: int | None = None
    ) -> None:
        plan = [[64], [128], [256, 256], [512, 512], [512, 512]][: _stages("vgg11", depth, 5)]
        stages = [[(channels, 3) for channels in stage] for stage in plan]
        ratio = (width or 64) / 64
        super().__init__(image_shape("vgg11", shape), classes, stages, ratio, norm=True)


def _normed_convolution(channels: int, out: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(channels, out, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, _instance_norm(out))


class Residual(nn.Module):
    """Two convolutions, added to their input."""

    def __init__(self, channels: int, out: int, stride: int = 1) -> None:
        super().__init__()
        self.first = _normed_convolution(channels, out, 3, stride)
        self.second = _normed_convolution(out, out, 3)
        same = (channels, stride) == (out, 1)
        self.shortcut = nn.Sequential() if same else _normed_convolution(channels, out, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.second(F.relu(self.first(x))) + self.shortcut(x))


class ResNet18(nn.Module):
    """A 3 x 3 stem, four stages of two residual blocks with instance norm, and a global mean."""

    def __init__(
        self, shape: Sequence[int], classes: int, width: int | None = None, depth: int | None = None
    ) -> None:
        super().__init__()
        inputs, sides = image_shape("resnet18", shape)
        channels = width = width or 64
        self.stem = nn.Sequential(_normed_convolution(inputs, width, 3), nn.ReLU())
        self.blocks = nn.Sequential()
        side = min(sides)
        for stage in range(_stages("resnet18", depth, 4)):
            out = width * 2**stage
            stride = 2 if stage > 0 and side >= 3 else 1
            self.blocks.append(nn.Sequential(Residual(channels, out, stride), Residual(out, out)))
            channels = out
            side = math.ceil(side / stride)
        self.head = nn.Linear(channels, classes)

    def forward(self, x: Tensor) -> Tensor:
        """(N, C, H, W) -> logits (N, classes)."""
        return self.head(self.blocks(self.stem(x)).mean((2, 3)))

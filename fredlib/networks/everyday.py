"""Small networks of the kinds that people write themselves, for examples of any size."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from fredlib.runtime.errors import FredlibError


class ChannelsLast(nn.Module):
    """Lays images out in the order in which a CPU convolves and pools them fastest."""

    def forward(self, x: Tensor) -> Tensor:
        return x.to(memory_format=torch.channels_last, copy=True) if x.dim() == 4 else x


class Shortcut(nn.Sequential):
    """Layers whose output is added to their input."""

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def perceptron(
    shape: Sequence[int], classes: int, width: int | None, depth: int | None, *, layers: int
) -> nn.Sequential:
    """`depth` dense layers of `width` units, by default `layers` of 256, and a linear one."""
    hidden = [width or 256] * (depth or layers)
    return nn.Sequential(ChannelsLast(), *_dense(math.prod(shape), hidden, classes))


def convolutional(
    shape: Sequence[int],
    classes: int,
    width: int | None,
    depth: int | None,
    *,
    usual_width: int,
    usual_depth: int,
    kernel: int = 3,
    norm: bool = False,
    residual: bool = False,
    hidden: Sequence[int] = (),
) -> nn.Sequential:
    """`depth` stages of convolution, ReLU and max pooling, and dense layers of the `hidden` sizes.

    The second and the third stage each double the width. `usual_depth` is for up to 32 pixels, and
    each doubling adds a stage. `norm` adds BatchNorm. `residual` ends each stage in a residual
    block, and the last in a global mean.
    """
    channels, *sides = shape
    if not 1 <= len(sides) <= 3:
        raise FredlibError(f"this network needs 1 to 3 spatial axes, not shape {tuple(shape)}")

    def layer(name: str) -> type[nn.Module]:
        return getattr(nn, f"{name}{len(shape) - 1}d")

    def unit(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = layer("Conv")(inputs, outputs, kernel, padding=kernel // 2, bias=not norm)
        norms = [layer("BatchNorm")(outputs)] if norm else []
        return [convolution, *norms, nn.ReLU()]

    doublings = max(0, round(math.log2(min(sides) / 32)))
    layers = nn.Sequential(ChannelsLast())
    for stage in range(depth or usual_depth + doublings):
        outputs = (width or usual_width) * 2 ** min(stage, 2)
        layers.extend(unit(channels, outputs))
        if min(sides) >= 4:
            layers.append(layer("MaxPool")(2))
            sides = [side // 2 for side in sides]
        if residual:
            layers.append(Shortcut(*unit(outputs, outputs)))
        channels = outputs
    if residual:
        layers.append(layer("AdaptiveAvgPool")(1))
        sides = []
    return layers.extend(_dense(channels * math.prod(sides), hidden, classes))


def _dense(inputs: int, hidden: Sequence[int], classes: int) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Flatten()]
    for outputs in hidden:
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
        inputs = outputs
    return [*layers, nn.Linear(inputs, classes)]


EVERYDAY: dict[str, Callable[..., nn.Module]] = {
    "linear": partial(perceptron, layers=0),
    "mlp": partial(perceptron, layers=2),
    "lenet": partial(convolutional, usual_width=8, usual_depth=2, kernel=5, hidden=(120, 84)),
    "bn-cnn": partial(convolutional, usual_width=16, usual_depth=2, norm=True),
    "small-resnet": partial(convolutional, usual_width=16, usual_depth=3, norm=True, residual=True),
}

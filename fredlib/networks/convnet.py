"""ConvNetDn over one, two or three spatial axes: the stock module and its fast twin."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fredlib.networks.chunks import keep_freed_memory, side_by_side
from fredlib.networks.fast import fused, native
from fredlib.networks.fast.convolution import channels_last, convolve
from fredlib.networks.network import Network, Weights
from fredlib.runtime.errors import FredlibError

# The values in a chunk's largest activation: 32 images of 32 x 32 at width 128.
CHUNK_VALUES = 4 << 20


def usual_width(shape: Sequence[int]) -> int:
    """The official code's channels per layer, for examples of this shape."""
    return 64 if len(shape) == 4 else 128


class ConvNet(nn.Module):
    """`depth` blocks of 3-wide convolution, instance norm, ReLU and pooling, then a linear layer.

    As in FreD's official code, the first convolution of a one-channel input pads by 3, which turns
    28 pixels into 32. The defaults are that code's too: width 128 (64 for volumes), and depth 3 up
    to 32 pixels with one more block for each doubling.
    """

    def __init__(
        self, shape: Sequence[int], classes: int, width: int | None = None, depth: int | None = None
    ) -> None:
        super().__init__()
        channels, *sides = shape
        if not 1 <= len(sides) <= 3:
            raise FredlibError(f"a ConvNet needs 1 to 3 spatial axes; examples have shape {shape}")
        convolution = (nn.Conv1d, nn.Conv2d, nn.Conv3d)[len(sides) - 1]
        pool = (nn.AvgPool1d, nn.AvgPool2d, nn.AvgPool3d)[len(sides) - 1]
        self.width = width or usual_width(shape)
        first_padding = 3 if channels == 1 else 1
        padded = [side + 2 * first_padding - 2 for side in sides]
        deepest = int(math.log2(min(padded)))
        usual = max(3, round(math.log2(min(sides))) - 2)
        self.depth = depth or max(1, min(usual, deepest))
        if self.depth > deepest:
            raise FredlibError(
                f"depth {self.depth} pools examples of shape {tuple(shape)} away to nothing; "
                f"the most that fits is {deepest}"
            )
        self.paddings = [first_padding] + [1] * (self.depth - 1)
        self.largest_activation = self.width * math.prod(padded)
        self.blocks = nn.Sequential()
        for padding in self.paddings:
            layers = [convolution(channels, self.width, 3, padding=padding)]
            self.blocks.append(
                nn.Sequential(*layers, nn.GroupNorm(self.width, self.width), nn.ReLU(), pool(2))
            )
            channels = self.width
        cells = math.prod(side >> self.depth for side in padded)
        self.head = nn.Linear(self.width * cells, classes)

    def forward(self, x: Tensor) -> Tensor:
        """(N, C, *sides) -> logits (N, classes)."""
        return self.head(self.blocks(x).flatten(1))


class FastConvNet(Network):
    """The same function of the same weights, computed in cache-sized chunks with fused layers.

    With `half`, convolutions and activations are bfloat16; statistics, weights and the linear layer
    stay float32. Convolution biases are skipped, because instance norm cancels them.
    """

    def __init__(self, module: ConvNet, device: torch.device, half: bool = False) -> None:
        on_cpu = device.type == "cpu"
        fitting = CHUNK_VALUES // module.largest_activation
        chunk = max(1, min(128, fitting)) if on_cpu else None
        super().__init__(module, device, chunk, half)
        keep_freed_memory()
        self.paddings = module.paddings
        self.fused = module.width % native.LANES == 0 and fused.is_available(device)

    def map(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Chunks share no state here, so they run side by side."""
        return side_by_side(work, items)

    def frozen(self, flat: Tensor) -> Weights:
        """Convert the filters once, not once for every chunk."""
        weights = super().frozen(flat)
        return {name: self._operand(w) if w.dim() > 2 else w for name, w in weights.items()}

    def run_features(self, weights: Weights, x: Tensor) -> Tensor:
        """Features (N, F) of one chunk."""
        hidden = self._operand(x)
        for block in range(len(self.paddings)):
            z, scale, shift = self._convolve(weights, block, hidden)
            if self.fused:
                hidden = fused.norm_relu_pool(z, scale, shift)
            else:
                hidden = _pool(_norm_relu(z, scale, shift)).to(z.dtype)
        return hidden.flatten(1).to(x.dtype)

    def run_stages(self, weights: Weights, x: Tensor) -> list[Tensor]:
        """The fused layer never holds a ReLU's output, so this takes the eager one."""
        stages = []
        for block in range(len(self.paddings)):
            stages.append(_norm_relu(*self._convolve(weights, block, self._operand(x))))
            x = _pool(stages[-1])
        return [stage.flatten(1) for stage in (*stages, x)]

    def run_logits(self, weights: Weights, x: Tensor, training: bool = False) -> Tensor:
        """Logits (N, classes) of one chunk."""
        return F.linear(self.run_features(weights, x), weights["head.weight"], weights["head.bias"])

    def _convolve(self, weights: Weights, block: int, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A block's convolution of `x`, and the scale and shift of its norm."""
        z = convolve(x, self._operand(weights[f"blocks.{block}.0.weight"]), self.paddings[block])
        return z, weights[f"blocks.{block}.1.weight"], weights[f"blocks.{block}.1.bias"]

    def _operand(self, tensor: Tensor) -> Tensor:
        return channels_last(tensor.bfloat16() if self.half else tensor)


def _norm_relu(z: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return F.relu(F.group_norm(z.to(scale.dtype), len(scale), scale, shift))


def _pool(x: Tensor) -> Tensor:
    return (F.avg_pool1d, F.avg_pool2d, F.avg_pool3d)[x.dim() - 3](x, 2)

"""ConvNetDn over one, two or three spatial axes: the stock module and its fast twin."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fredlib.networks.chunks import chunk_size
from fredlib.networks.fast import fused, native, shortcuts, stem
from fredlib.networks.fast.base import FastNetwork
from fredlib.networks.fast.convolution import convolve
from fredlib.networks.network import Weights
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.randomness import stream

# The values in a chunk's largest activation: 32 images of 32 x 32 at width 128.
CHUNK_VALUES = 4 << 20
# On a GPU it is a gigabyte of bfloat16, so that a step fits a 16 GB card at any image size.
GPU_CHUNK_VALUES = 1 << 29
#: A GPU's quickest convolutions take their input's channels in groups of this many.
TENSOR_CORE_CHANNELS = 8
TRIED_EXAMPLES = 160


def usual_width(shape: Sequence[int]) -> int:
    """The official code's channels per layer, for examples of this shape."""
    return 64 if len(shape) == 4 else 128


class ConvNet(nn.Module):
    """`depth` blocks of 3-wide convolution, instance norm, ReLU and pooling, then a linear layer.

    As in FreD's official code, the first convolution of a one-channel input pads by 3, which turns
    28 pixels into 32. The defaults are that code's too: width 128 (64 for volumes), and depth 3 up
    to 32 pixels with one more block for each doubling. `last` gives the last block its own width.
    """

    def __init__(
        self,
        shape: Sequence[int],
        classes: int,
        width: int | None = None,
        depth: int | None = None,
        last: int | None = None,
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
        usual_depth = max(3, round(math.log2(min(sides))) - 2)
        self.depth = depth or max(1, min(usual_depth, deepest))
        if self.depth > deepest:
            raise FredlibError(
                f"depth {self.depth} pools examples of shape {tuple(shape)} away to nothing; "
                f"the most that fits is {deepest}"
            )
        self.paddings = [first_padding] + [1] * (self.depth - 1)
        self.widths = [self.width] * (self.depth - 1) + [last or self.width]
        self.largest_activation = self.width * math.prod(padded)

        self.blocks = nn.Sequential()
        for padding, outputs in zip(self.paddings, self.widths, strict=True):
            block = nn.Sequential(
                convolution(channels, outputs, 3, padding=padding),
                nn.GroupNorm(outputs, outputs),
                nn.ReLU(),
                pool(2),
            )
            self.blocks.append(block)
            channels = outputs
        cells = math.prod(side // 2**self.depth for side in padded)
        self.head = nn.Linear(channels * cells, classes)

    def forward(self, x: Tensor) -> Tensor:
        """(N, C, *sides) -> logits (N, classes)."""
        return self.head(self.blocks(x).flatten(1))


class FastConvNet(FastNetwork):
    """The same function of the same weights, computed in cache-sized chunks with fused layers.

    With `coarse`, images on a CPU take Winograd's large tiles in float32, in place of bfloat16.
    """

    def __init__(
        self, module: ConvNet, device: torch.device, half: bool = False, coarse: bool = False
    ) -> None:
        values = CHUNK_VALUES if device.type == "cpu" else GPU_CHUNK_VALUES
        super().__init__(module, device, max(1, values // module.largest_activation), half)
        self.paddings = module.paddings
        self.pads_channels = False
        self.fused = math.gcd(*module.widths) % native.LANES == 0 and fused.is_available(device)
        self._fuses_stem = self.fused and device.type == "cpu"
        takes_images = len(self.shapes["blocks.0.0.weight"]) == 4
        self.coarse = coarse and self._fuses_stem and takes_images
        self._in_bfloat16 = half and not self.coarse

    def _chunk_size(self, count: int) -> int:
        """The fused first block leaves only a quarter of the largest activation in memory."""
        if self._fuses_stem and self.chunk:
            return chunk_size(count, 3 * self.chunk)
        return super()._chunk_size(count)

    def run_features(self, weights: Weights, x: Tensor) -> Tensor:
        """Features (N, F) of one chunk."""
        hidden = x
        for block, padding in enumerate(self.paddings):
            if block == 0 and self._fuses_stem and stem.applies(x):
                hidden = stem.first_block(x, *_of_block(weights, 0), padding, self._in_bfloat16)
            elif self.fused:
                hidden = fused.norm_relu_pool(*self._convolve(weights, block, hidden))
            else:
                hidden = _pool(_norm_relu(*self._convolve(weights, block, hidden)))
        return hidden.flatten(1).to(x.dtype)

    def run_stages(self, weights: Weights, x: Tensor) -> list[Tensor]:
        """The fused layer never holds a ReLU's output, so this takes the eager one."""
        stages = []
        for block in range(len(self.paddings)):
            stages.append(_norm_relu(*self._convolve(weights, block, x)))
            x = _pool(stages[-1])
        return [stage.flatten(1) for stage in (*stages, x)]

    def _convolve(self, weights: Weights, block: int, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A block's convolution of `x`, and the scale and shift of its norm."""
        filters, scale, shift = _of_block(weights, block)
        is_first = block == 0
        if is_first and self.pads_channels:
            x, filters = _with_whole_channels(x), _with_whole_channels(filters)
        z = convolve(
            self._operand(x),
            self._filters(filters),
            self.paddings[block],
            coarse=self.coarse,
            is_first=is_first,
        )
        return z, scale, shift

    def try_padded_channels(self, shape: Sequence[int]) -> None:
        """Pad the input's channels once per pass, if that beats cuDNN's padding in each kernel."""
        weights = self.initial_weights(0)
        x = torch.randn(TRIED_EXAMPLES, *shape, generator=stream("channels")).to(self.device)
        y = torch.zeros(len(x), dtype=torch.long, device=self.device)

        def second_derivative(padded: bool) -> Sequence[Tensor]:
            self.pads_channels = padded
            return self.gradient_vjp(weights, x, y, weights)[1:]

        self.pads_channels = shortcuts.pays(
            "Padding the first layer",
            shortcut=lambda: second_derivative(True),
            plain=lambda: second_derivative(False),
            device=self.device,
            tolerance=0.2,  # another kernel rounds in another way
        )


def _with_whole_channels(tensor: Tensor) -> Tensor:
    """(N, C, *sides) with channels of zeros added, up to a multiple of `TENSOR_CORE_CHANNELS`."""
    missing = -tensor.shape[1] % TENSOR_CORE_CHANNELS
    return F.pad(tensor, [0, 0] * (tensor.dim() - 2) + [0, missing])


def _of_block(weights: Weights, block: int) -> tuple[Tensor, Tensor, Tensor]:
    start = f"blocks.{block}"
    return weights[f"{start}.0.weight"], weights[f"{start}.1.weight"], weights[f"{start}.1.bias"]


def _norm_relu(z: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return F.relu(F.group_norm(z.to(scale.dtype), len(scale), scale, shift))


def _pool(x: Tensor) -> Tensor:
    return (F.avg_pool1d, F.avg_pool2d, F.avg_pool3d)[x.dim() - 3](x, 2)

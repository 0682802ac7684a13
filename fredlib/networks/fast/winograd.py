"""Float32 convolutions with a quarter of the multiplications (Lavin and Gray's F(4 x 4, 3 x 3)).

A 4 x 4 tile of the output is Aᵀ [(G w Gᵀ) ⊙ (Bᵀ d B)] A, for the 6 x 6 patch d of the input around
it. Summed over input channels, the elementwise products are 36 matrix products. `winograd.cpp`
holds A, B and G. Rounding errors are a few millionths of the output's size.
"""

import ctypes

import torch
from torch import Tensor

from fredlib.networks.fast import native

PANEL = 64
#: With fewer tiles in a call, transforming the filters costs more than it saves.
FEWEST_TILES = 32


def applies(x: Tensor, weight: Tensor, padding: int) -> bool:
    """Whether the kernel takes this convolution, and is the quicker way."""
    if not (x.is_cpu and x.dtype == weight.dtype == torch.float32 and x.dim() == 4):
        return False
    count, channels, height, width = x.shape
    return (
        (padding, weight.shape, channels % PANEL) == (1, (channels, channels, 3, 3), 0)
        and count * (height // 4) * (width // 4) >= FEWEST_TILES
        and native.library() is not None
    )


def output(x: Tensor, weight: Tensor) -> Tensor:
    """(N, C, H, W), (C, C, 3, 3) -> (N, C, H, W), channels last in memory."""
    x = x.movedim(1, -1).contiguous()
    y = torch.empty_like(x)
    _run(x, weight.permute(2, 3, 1, 0).contiguous(), y, for_filters=False)
    return y.movedim(-1, 1)


def input_gradient(g: Tensor, weight: Tensor) -> Tensor:
    """The gradient of <g, output(x, weight)> for x: a convolution with the mirrored filters."""
    return output(g, weight.flip(2, 3).transpose(0, 1))


def weight_gradient(g: Tensor, x: Tensor) -> Tensor:
    """The gradient of <g, output(x, weight)> for the weight."""
    filters = x.new_empty(3, 3, x.shape[1], x.shape[1])
    _run(x.movedim(1, -1).contiguous(), filters, g.movedim(1, -1).contiguous(), for_filters=True)
    return filters.permute(3, 2, 0, 1)


def _run(x: Tensor, filters: Tensor, y: Tensor, for_filters: bool) -> None:
    kernel = native.library()
    # The kernel reads raw memory, so a wrong type or shape must never reach it.
    assert kernel is not None and x.shape == y.shape and y.dtype == torch.float32
    arrays = (ctypes.c_void_p(array.data_ptr()) for array in (x, filters, y))
    kernel.winograd_convolution((ctypes.c_int64 * 4)(*x.shape), *arrays, for_filters)

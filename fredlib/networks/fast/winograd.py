"""Float32 convolutions with a quarter of the multiplications (Lavin and Gray's F(4 x 4, 3 x 3)).

A 4 x 4 tile of the output is Aᵀ [(G w Gᵀ) ⊙ (Bᵀ d B)] A, for the 6 x 6 patch d of the input around
it. Summed over input channels, the elementwise products are 36 matrix products. 5 x 5 filters make
a 2 x 2 tile from the same patch. `winograd.cpp` holds A, B and G. Rounding errors are a few
millionths of the output's size.
"""

import ctypes

import torch
from torch import Tensor

from fredlib.networks.fast import native

PANEL = 32
#: With fewer tiles in a call, transforming the filters costs more than it saves.
FEWEST_TILES = 32


def applies(x: Tensor, weight: Tensor, padding: int) -> bool:
    """Whether the kernel takes this convolution, and is the quicker way."""
    if not (x.is_cpu and x.dtype == weight.dtype == torch.float32 and x.dim() == 4):
        return False
    (count, _, height, width), (outputs, inputs, *sides) = x.shape, weight.shape
    return (
        (padding, sides) in ((1, [3, 3]), (2, [5, 5]))
        and inputs % PANEL == outputs % PANEL == 0
        and count * (height // 4) * (width // 4) >= FEWEST_TILES
        and native.library() is not None
    )


def output(x: Tensor, weight: Tensor) -> Tensor:
    """(N, C, H, W), (F, C, K, K) -> (N, F, H, W), channels last in memory."""
    return _run(x, weight.contiguous(), x.new_empty(len(x), *x.shape[2:], len(weight)), task=0)


def input_gradient(g: Tensor, weight: Tensor) -> Tensor:
    """The gradient of <g, output(x, weight)> for x: a convolution with the mirrored filters."""
    return _run(g, weight.contiguous(), g.new_empty(len(g), *g.shape[2:], weight.shape[1]), task=1)


def weight_gradient(g: Tensor, x: Tensor, side: int = 3) -> Tensor:
    """The gradient of <g, output(x, weight)> for a weight of this `side`."""
    filters = x.new_empty(g.shape[1], x.shape[1], side, side)
    _run(x, filters, g.movedim(1, -1).contiguous(), task=2)
    return filters


def _run(x: Tensor, filters: Tensor, y: Tensor, task: int) -> Tensor:
    kernel, x = native.library(), x.movedim(1, -1).contiguous()
    # The kernel reads raw memory, so a wrong type or shape must never reach it.
    assert kernel is not None and x.shape[:3] == y.shape[:3] and y.dtype == torch.float32
    assert len(filters) * filters.shape[1] == x.shape[3] * y.shape[3]
    arrays = (ctypes.c_void_p(array.data_ptr()) for array in (x, filters, y))
    sizes = (ctypes.c_int64 * 6)(*x.shape, y.shape[3], filters.shape[3])
    kernel.winograd_convolution(sizes, *arrays, task)
    return y.movedim(-1, 1)

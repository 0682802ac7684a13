"""Float32 convolutions with a quarter of the multiplications (Lavin and Gray's F(4 x 4, 3 x 3)).

A 4 x 4 tile of the output is Aᵀ [(G w Gᵀ) ⊙ (Bᵀ d B)] A, for the 6 x 6 patch d of the input around
it. Summed over input channels, the elementwise products are 36 matrix products. The tile takes 64
with 5 x 5 filters, and 81 with stride 2. `toom_cook.h` holds A, B and G. Rounding errors are about
1e-5 of the largest output. A `coarse` call may make 8 x 8 tiles from 100 products, with about 1e-4.
"""

import ctypes
import math

import torch
from torch import Tensor

from fredlib.networks.fast import native

#: The kernel takes channels in groups of this many.
PANEL = 32
#: With fewer tiles in a call, transforming the filters costs more than it saves.
FEWEST_TILES = 32
#: The tasks, as `winograd.cpp` numbers them.
_OUTPUT, _INPUT_GRADIENT, _WEIGHT_GRADIENT = range(3)


def applies(x: Tensor, weight: Tensor, padding: int, stride: int = 1) -> bool:
    """Whether the kernel takes this convolution, and is the quicker way."""
    if not (x.is_cpu and x.dtype == weight.dtype == torch.float32 and x.dim() == 4):
        return False
    count, _, height, width = x.shape
    outputs, inputs, *sides = weight.shape
    return (
        (padding, stride, sides) in ((1, 1, [3, 3]), (2, 1, [5, 5]), (1, 2, [3, 3]))
        and inputs % PANEL == outputs % PANEL == 0
        and count * (height // stride // 4) * (width // stride // 4) >= FEWEST_TILES
        and native.library() is not None
    )


def output(x: Tensor, weight: Tensor, stride: int = 1, coarse: bool = False) -> Tensor:
    """(N, C, H, W), (F, C, K, K) -> (N, F, H / stride, W / stride), rounded up; channels last."""
    sides = [math.ceil(side / stride) for side in x.shape[2:]]
    y = x.new_empty(len(x), *sides, len(weight))
    return _run(x, weight.contiguous(), y, _OUTPUT, coarse)


def input_gradient(
    g: Tensor, weight: Tensor, sides: tuple[int, ...] = (), coarse: bool = False
) -> Tensor:
    """The gradient of <g, output(x, weight)> for x, whose `sides` are g's unless given."""
    for_x = g.new_empty(len(g), *(sides or g.shape[2:]), weight.shape[1])
    return _run(g, weight.contiguous(), for_x, _INPUT_GRADIENT, coarse)


def weight_gradient(g: Tensor, x: Tensor, side: int = 3, coarse: bool = False) -> Tensor:
    """The gradient of <g, output(x, weight)> for a weight of this `side`."""
    filters = x.new_empty(g.shape[1], x.shape[1], side, side)
    _run(x, filters, g.movedim(1, -1).contiguous(), _WEIGHT_GRADIENT, coarse)
    return filters


def _points(x: Tensor, y: Tensor, side: int, coarse: bool) -> int:
    """The square root of the number of products, by which the kernel knows its schemes."""
    if side == 5:
        return 8
    if x.shape[1:3] != y.shape[1:3]:  # a stride of 2
        return 9
    count, height, width, _ = x.shape
    fits = height % 8 == width % 8 == 0 and count * height * width >= 2 * FEWEST_TILES * 8 * 8
    return 10 if coarse and fits else 6


def _run(x: Tensor, filters: Tensor, y: Tensor, task: int, coarse: bool) -> Tensor:
    kernel = native.library()
    x = x.movedim(1, -1).contiguous()
    # The kernel reads raw memory, so a wrong type or shape must never reach it.
    assert kernel is not None and len(x) == len(y) and y.dtype == torch.float32
    assert len(filters) * filters.shape[1] == x.shape[3] * y.shape[3]
    arrays = (ctypes.c_void_p(array.data_ptr()) for array in (x, filters, y))
    sizes = (ctypes.c_int64 * 8)(*x.shape, *y.shape)
    kernel.winograd_convolution(sizes, *arrays, task, _points(x, y, filters.shape[3], coarse))
    return y.movedim(-1, 1)

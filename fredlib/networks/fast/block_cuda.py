# mypy: allow-untyped-defs
"""The kernels of `block.cpp` for a GPU, in Triton. `fused.py` states the formulas.

A program takes `LANES` channels of one image, `TILE` pooling cells at a time. The positions that
pooling drops count as further cells, which have no output. Triton reads annotations as its own
types, so the kernels have no others.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from fredlib.networks.fast import native

LANES, TILE, EPSILON = tl.constexpr(native.LANES), tl.constexpr(32), tl.constexpr(1e-5)
# Weights are views into one flat vector; compiling for each alignment would gain nothing.
kernel = triton.jit(do_not_specialize=["size", "cells", "scale", "shift", "p", "q"])


@triton.jit
def _group(C: tl.constexpr):
    """This program's image and channels."""
    program = tl.program_id(0)
    image = (program // (C // LANES)).to(tl.int64)
    lanes = program % (C // LANES) * LANES + tl.arange(0, LANES)
    return image, lanes


@triton.jit
def _inputs(window, index, size, C: tl.constexpr):
    """Offsets (TILE, LANES) of the positions `window[index]`, and which of them exist."""
    image, lanes = _group(C)
    position = image * size + tl.load(window + index, index < size, 0)
    return position[:, None] * C + lanes[None, :], (index < size)[:, None]


@triton.jit
def _outputs(cell, cells, C: tl.constexpr):
    """The same for pooled cells."""
    image, lanes = _group(C)
    return (image * cells + cell)[:, None] * C + lanes[None, :], (cell < cells)[:, None]


@triton.jit
def _recall(scale, shift, moments, C: tl.constexpr):
    image, lanes = _group(C)
    own = moments + image * 2 * C + lanes
    return tl.load(scale + lanes), tl.load(shift + lanes), tl.load(own), tl.load(own + C)


@kernel
def _forward(window, size, cells, z, scale, shift, moments, y, C: tl.constexpr, AREA: tl.constexpr):
    image, lanes = _group(C)
    gain, bias = tl.load(scale + lanes), tl.load(shift + lanes)
    # Sums are taken about the first value, so a large mean does not cancel the variance.
    origin = tl.load(z + image * size * C + lanes).to(gain.dtype)
    total, squares = tl.zeros((TILE, LANES), gain.dtype), tl.zeros((TILE, LANES), gain.dtype)
    for first in range(0, size, TILE * AREA):
        for a in tl.static_range(AREA):
            at, exists = _inputs(window, first + tl.arange(0, TILE) * AREA + a, size, C)
            d = tl.where(exists, tl.load(z + at, exists).to(gain.dtype) - origin, 0)
            total, squares = total + d, squares + d * d
    offset = tl.sum(total, 0) / size
    variance = tl.maximum(tl.sum(squares, 0) / size - offset * offset, 0)
    mean, r = origin + offset, 1 / tl.sqrt(variance + EPSILON)
    tl.store(moments + image * 2 * C + lanes, mean)
    tl.store(moments + image * 2 * C + C + lanes, r)
    for first in range(0, cells, TILE):
        cell, pooled = first + tl.arange(0, TILE), tl.zeros((TILE, LANES), gain.dtype)
        for a in tl.static_range(AREA):
            at, exists = _inputs(window, cell * AREA + a, size, C)
            out = gain * ((tl.load(z + at, exists).to(gain.dtype) - mean) * r) + bias
            pooled += tl.where(out <= 0, 0, out)  # keeps NaN
        to, kept = _outputs(cell, cells, C)
        tl.store(y + to, pooled / AREA, kept)


@kernel
def _backward(
    window, size, cells, z, scale, shift, moments, dy, dz, sums, C: tl.constexpr, AREA: tl.constexpr
):
    image, lanes = _group(C)
    gain, bias, mean, r = _recall(scale, shift, moments, C)
    sum_u, sum_un = tl.zeros((TILE, LANES), gain.dtype), tl.zeros((TILE, LANES), gain.dtype)
    for writing in tl.static_range(2):  # the first sweep takes the means that the second needs
        mean_u, mean_un = tl.sum(sum_u, 0) / size, tl.sum(sum_un, 0) / size
        for first in range(0, tl.cdiv(size, AREA), TILE):
            cell = first + tl.arange(0, TILE)
            to, kept = _outputs(cell, cells, C)
            g = tl.load(dy + to, kept, 0).to(gain.dtype) / AREA
            for a in tl.static_range(AREA):
                at, exists = _inputs(window, cell * AREA + a, size, C)
                n = (tl.load(z + at, exists, 0).to(gain.dtype) - mean) * r
                u = tl.where(gain * n + bias > 0, g, 0)
                if writing:
                    tl.store(dz + at, gain * r * (u - mean_u - n * mean_un), exists)
                else:
                    sum_u, sum_un = sum_u + u, sum_un + u * n
    tl.store(sums + image * 2 * C + lanes, mean_un * size)
    tl.store(sums + image * 2 * C + C + lanes, mean_u * size)


@kernel
def _double_backward(
    window, size, cells, z, scale, shift, moments, dy, cotangent, p, q, for_z, for_dy, for_scale,
    C: tl.constexpr, AREA: tl.constexpr,
):  # fmt: skip
    image, lanes = _group(C)
    gain, bias, mean, r = _recall(scale, shift, moments, C)
    by_scale, by_shift = tl.load(p + lanes), tl.load(q + lanes)
    zero = tl.zeros((TILE, LANES), gain.dtype)
    sum_u, sum_v, sum_un, sum_vn, sum_uv = zero, zero, zero, zero, zero
    for writing in tl.static_range(2):
        mean_u, mean_v = tl.sum(sum_u, 0) / size, tl.sum(sum_v, 0) / size
        un, vn = tl.sum(sum_un, 0) / size, tl.sum(sum_vn, 0) / size
        c = tl.sum(sum_uv, 0) / size - mean_u * mean_v - un * vn
        for first in range(0, tl.cdiv(size, AREA), TILE):
            cell, pooled = first + tl.arange(0, TILE), zero
            to, kept = _outputs(cell, cells, C)
            g = tl.load(dy + to, kept, 0).to(gain.dtype) / AREA
            for a in tl.static_range(AREA):
                at, exists = _inputs(window, cell * AREA + a, size, C)
                n = (tl.load(z + at, exists, 0).to(gain.dtype) - mean) * r
                v = tl.load(cotangent + at, exists, 0).to(gain.dtype)
                active = gain * n + bias > 0
                u = tl.where(active, g, 0)
                if writing:
                    du, dv = u - mean_u - n * un, v - mean_v - n * vn
                    out = r * (by_scale * du - gain * r * (n * c + vn * du + un * dv))
                    tl.store(for_z + at, out, exists)
                    pooled += tl.where(active, gain * r * dv + by_scale * n + by_shift, 0)
                else:
                    sum_u, sum_v = sum_u + u, sum_v + v
                    sum_un, sum_vn, sum_uv = sum_un + u * n, sum_vn + v * n, sum_uv + u * v
            if writing:
                tl.store(for_dy + to, pooled / AREA, kept)
    tl.store(for_scale + image * C + lanes, size * r * c)


def run(order: int, window: Tensor, area: int, cells: int, *arrays: Tensor) -> None:
    """`native.run` for tensors on a GPU."""
    assert all(array.is_contiguous() for array in arrays)
    z = arrays[0]
    launch = (_forward, _backward, _double_backward)[order]
    programs = len(z) * z.shape[-1] // native.LANES
    with torch.cuda.device_of(z):
        launch[(programs,)](window, len(window), cells, *arrays, z.shape[-1], area)

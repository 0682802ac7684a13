r"""Instance norm, ReLU and average pooling as one twice-differentiable operation.

For one channel of one image, with bars for means over positions and r = 1 / sqrt(var(z) + eps)::

    n = r (z - z̄)        y = pool(relu(scale n + shift))

Backward, with u the gradient after unpooling and the ReLU, and D(u) = u - ū - n mean(u n)::

    dz = scale r D(u)     dscale = sum(u n)     dshift = sum(u)

Double backward differentiates <v, dz> + p dscale + q dshift. With c = mean(u D(v))::

    for dy:     pool(relu' * (scale r D(v) + p n + q))
    for scale:  r sum(u D(v))
    for z:      r p D(u) - scale r² (n c + mean(v n) D(u) + mean(u n) D(v))
"""

import functools
import importlib.util
import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from fredlib.networks.fast import native


def is_available(device: torch.device) -> bool:
    """Whether the kernels can be had: in C++ for a CPU, in Triton for an NVIDIA GPU."""
    if device.type == "cuda":
        return importlib.util.find_spec("triton") is not None
    return device.type == "cpu" and native.library() is not None


def norm_relu_pool(z: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """(N, C, *sides) -> (N, C, *sides // 2), channels last in memory. C is a multiple of 32."""
    return _Block.apply(z.movedim(1, -1).contiguous(), scale, shift).movedim(-1, 1)


@functools.cache
def _window(sides: tuple[int, ...], device: torch.device) -> Tensor:
    """Flat positions ordered by pooling cell; those that odd sides drop come last."""
    cell = torch.zeros(sides, dtype=torch.long)
    dropped = torch.zeros(sides, dtype=torch.bool)
    for side, index in zip(
        sides, torch.meshgrid(*map(torch.arange, sides), indexing="ij"), strict=True
    ):
        cell = cell * (side // 2) + index // 2
        dropped |= index // 2 >= side // 2
    return cell.masked_fill(dropped, math.prod(sides)).flatten().argsort(stable=True).to(device)


def _run(order: int, z: Tensor, *arrays: Tensor) -> None:
    sides = tuple(z.shape[1:-1])
    cells = math.prod(side // 2 for side in sides)
    _kernels(z.device).run(order, _window(sides, z.device), 2 ** len(sides), cells, z, *arrays)


def _kernels(device: torch.device) -> Any:
    if device.type == "cpu":
        return native
    from fredlib.networks.fast import block_cuda  # Triton comes only with PyTorch's GPU builds

    return block_cuda


class _Block(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        # The kernel reads raw memory, so a wrong type or width must never reach it.
        assert scale.dtype == shift.dtype == torch.promote_types(z.dtype, torch.float32)
        assert z.dtype != torch.float16 and z.shape[-1] % native.LANES == 0
        count, *sides, channels = z.shape
        moments = scale.new_empty(count, 2, channels)
        y = z.new_empty(count, *(side // 2 for side in sides), channels)
        _run(0, z, scale, shift, moments, y)
        ctx.save_for_backward(z, scale, shift, moments)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return _BlockGradient.apply(*ctx.saved_tensors, dy.contiguous())


class _BlockGradient(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, z: Tensor, scale: Tensor, shift: Tensor, moments: Tensor, dy: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        dz, per_image = torch.empty_like(z), torch.empty_like(moments)
        _run(1, z, scale, shift, moments, dy, dz, per_image)
        ctx.save_for_backward(z, scale, shift, moments, dy)
        return dz, per_image[:, 0].sum(0), per_image[:, 1].sum(0)

    @staticmethod
    @once_differentiable  # a third derivative raises instead of being wrong
    def backward(ctx: Any, *cotangents: Tensor) -> tuple[Tensor | None, ...]:
        z, scale, shift, moments, dy = ctx.saved_tensors
        for_z, for_dy = torch.empty_like(z), torch.empty_like(dy)
        for_scale = scale.new_empty(len(z), len(scale))
        v, p, q = (cotangent.contiguous() for cotangent in cotangents)
        _run(2, z, scale, shift, moments, dy, v, p, q, for_z, for_dy, for_scale)
        return for_z, for_scale.sum(0), None, None, for_dy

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
import logging
import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from fredlib.networks.fast import native

logger = logging.getLogger(__name__)


def is_available(device: torch.device) -> bool:
    """Whether the kernels can be had: in C++ for a CPU, in Triton for an NVIDIA GPU."""
    if device.type == "cuda":
        return _triton_works(device)
    return device.type == "cpu" and native.library() is not None


@functools.cache
def _triton_works(device: torch.device) -> bool:
    """Triton builds with the system's C compiler and `Python.h`, so only a trial can tell."""
    z = torch.arange(1024.0, device=device).sin().view(2, 32, 4, 4)
    ones = torch.ones(32, device=device)
    try:
        expected = F.avg_pool2d(F.relu(F.group_norm(z, 32, ones, ones)), 2)
        torch.testing.assert_close(norm_relu_pool(z, ones, ones), expected, atol=1e-3, rtol=0)
    except Exception as error:  # a failed build can raise anything
        reason = str(error).strip().partition("\n")[0]
        logger.warning("Triton's kernels do not work here, so stock layers run instead: %s", reason)
        return False
    return True


def norm_relu_pool(z: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """(N, C, *sides) -> (N, C, *sides // 2), channels last in memory. C is a multiple of 32."""
    return _Block.apply(z.movedim(1, -1).contiguous(), scale, shift, 2, True).movedim(-1, 1)


def norm(z: Tensor, scale: Tensor, shift: Tensor, rectify: bool) -> Tensor:
    """The same without the pooling, and without the ReLU unless `rectify`. For a CPU only."""
    return _Block.apply(z.movedim(1, -1).contiguous(), scale, shift, 1, rectify).movedim(-1, 1)


@functools.cache
def window(sides: tuple[int, ...], pool: int, device: torch.device) -> Tensor:
    """Flat positions ordered by pooling cell; those that odd sides drop come last."""
    cell = torch.zeros(sides, dtype=torch.long)
    dropped = torch.zeros(sides, dtype=torch.bool)
    indices = torch.meshgrid(*map(torch.arange, sides), indexing="ij")
    for side, index in zip(sides, indices, strict=True):
        cell = cell * (side // pool) + index // pool
        dropped |= index // pool >= side // pool
    return cell.masked_fill(dropped, math.prod(sides)).flatten().argsort(stable=True).to(device)


def _run(order: int, pool: int, rectify: bool, z: Tensor, *arrays: Tensor) -> None:
    """Run derivative `order` on the device's kernel. `arrays` are its other inputs and outputs."""
    sides = tuple(z.shape[1:-1])
    area = pool ** len(sides)
    cells = math.prod(side // pool for side in sides)
    options = {} if rectify else {"rectify": False}  # only the CPU's kernel has this option
    _kernels(z.device).run(order, window(sides, pool, z.device), area, cells, z, *arrays, **options)


def _kernels(device: torch.device) -> Any:
    if device.type == "cpu":
        return native
    from fredlib.networks.fast import block_cuda  # Triton comes only with PyTorch's GPU builds

    return block_cuda


class _Block(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, z: Tensor, scale: Tensor, shift: Tensor, pool: int, rectify: bool
    ) -> Tensor:
        # The kernel reads raw memory, so a wrong type or width must never reach it.
        assert scale.dtype == shift.dtype == torch.promote_types(z.dtype, torch.float32)
        assert z.dtype != torch.float16 and z.shape[-1] % native.LANES == 0
        count, *sides, channels = z.shape
        moments = scale.new_empty(count, 2, channels)
        y = z.new_empty(count, *(side // pool for side in sides), channels)
        ctx.form = pool, rectify
        _run(0, *ctx.form, z, scale, shift, moments, y)
        ctx.save_for_backward(z, scale, shift, moments)
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        dz, dscale, dshift = _BlockGradient.apply(*ctx.saved_tensors, dy.contiguous(), ctx.form)
        return dz, dscale, dshift, None, None


class _BlockGradient(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        z: Tensor,
        scale: Tensor,
        shift: Tensor,
        moments: Tensor,
        dy: Tensor,
        form: tuple[int, bool],
    ) -> tuple[Tensor, Tensor, Tensor]:
        dz = torch.empty_like(z)
        per_image = torch.empty_like(moments)  # the gradients for scale and shift
        ctx.form = form
        _run(1, *form, z, scale, shift, moments, dy, dz, per_image)
        ctx.save_for_backward(z, scale, shift, moments, dy)
        return dz, per_image[:, 0].sum(0), per_image[:, 1].sum(0)

    @staticmethod
    @once_differentiable  # a third derivative raises instead of being wrong
    def backward(ctx: Any, *cotangents: Tensor) -> tuple[Tensor | None, ...]:
        z, scale, shift, moments, dy = ctx.saved_tensors
        for_z = torch.empty_like(z)
        for_dy = torch.empty_like(dy)
        for_scale = scale.new_empty(len(z), len(scale))
        v, p, q = (cotangent.contiguous() for cotangent in cotangents)
        _run(2, *ctx.form, z, scale, shift, moments, dy, v, p, q, for_z, for_dy, for_scale)
        return for_z, for_scale.sum(0), None, None, for_dy, None

"""A ConvNet's first block as one kernel, so that its largest activation never reaches memory."""

import itertools
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from fredlib.networks.fast import fused, native
from fredlib.networks.fast.convolution import GRAPH_ONLY, asked_for, convolve


def applies(x: Tensor) -> bool:
    """Whether the kernel takes these images. With more channels, the backend's is the quicker."""
    fits = x.dim() == 4 and x.shape[1] <= 4 and x.shape[3] >= 8
    return fits and x.is_cpu and x.dtype == torch.float32


def first_block(
    x: Tensor, weight: Tensor, scale: Tensor, shift: Tensor, padding: int, half: bool
) -> Tensor:
    """The block's output (N, F, H / 2, W / 2), in bfloat16 if `half`."""
    padded = F.pad(x, [padding] * 4).contiguous()
    return _Stem.apply(padded, weight, scale, shift, torch.bfloat16 if half else torch.float32)


def _run(order: int, x: Tensor, weight: Tensor, *arrays: Tensor | None) -> None:
    """Run derivative `order` on `arrays`, which `block.cpp` numbers from 1, less the filters."""
    filters, (height, width) = weight.movedim(0, -1).contiguous(), (n - 2 for n in x.shape[2:])
    window, y = fused.window((height, width), 2, x.device), cast(Tensor, arrays[3])
    sizes = (len(x), len(window), len(weight), y.shape[1] * y.shape[2], 4, True)
    every = (x, *arrays[:6], filters, *arrays[6:])
    native.call("stem", sizes, window, every, order, y.element_size(), x.shape[1], width)


def _gradients(order: int, wanted: list[bool], *given: Tensor) -> tuple[Tensor | None, ...]:
    """Those for x, weight, scale and shift. `given` adds the moments, dy and order 2's arrays."""
    x, weight, scale, shift, moments, dy, *more = given
    for_x, sums = torch.zeros_like(x) if wanted[0] else None, torch.zeros_like(moments)
    for_filters = x.new_zeros(x.shape[1], 3, 3, len(weight)) if wanted[1] else None
    if wanted[0] or not GRAPH_ONLY.get():
        _run(order, x, weight, scale, shift, moments, dy, for_x, sums, for_filters, *more)
    for_norm = sums.sum(0).view(-1, 2, native.LANES).transpose(0, 1).flatten(1)
    return for_x, None if for_filters is None else for_filters.movedim(-1, 0), *for_norm


class _Stem(torch.autograd.Function):
    """`x` is padded. Its outermost ring is padding, so the kernel leaves that gradient out."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, scale: Tensor, shift: Tensor, dtype: torch.dtype
    ) -> Tensor:
        assert {weight.dtype, scale.dtype} == {torch.float32} and weight.shape[1] == x.shape[1]
        moments = scale.new_empty(len(x), 2 * len(scale))
        y = x.new_empty(len(x), *(n // 2 - 1 for n in x.shape[2:]), len(scale), dtype=dtype)
        _run(0, x, weight, scale, shift, moments, y, None, None)
        ctx.save_for_backward(x, weight, scale, shift, moments)
        return y.movedim(-1, 1)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        saved, wanted = ctx.saved_tensors, asked_for(ctx)
        if torch.is_grad_enabled() and wanted[0]:  # only the parts differentiate x's gradient
            y = fused.norm_relu_pool(convolve(saved[0], saved[1], 0), *saved[2:4])
            asked = list(itertools.compress(saved, wanted))
            found = iter(torch.autograd.grad(y, asked, dy.float(), create_graph=True))
            return *(next(found) if each else None for each in wanted), None
        return *_StemGradient.apply(*saved, dy.movedim(1, -1).contiguous(), wanted), None


class _StemGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *given: Any) -> tuple[Tensor | None, ...]:
        ctx.save_for_backward(*given[:-1])
        return _gradients(1, given[-1], *given[:-1])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, _: None, v: Tensor | None, *for_norm: Tensor) -> tuple[Any, ...]:
        saved, for_dy = ctx.saved_tensors, torch.empty_like(ctx.saved_tensors[-1])
        v = torch.zeros_like(saved[1]) if v is None else v
        cotangents = torch.cat([v.flatten(1).T, torch.stack(for_norm)])
        found = _gradients(2, asked_for(ctx), *saved, for_dy, cotangents)
        return *found[:3], None, None, for_dy, None

"""A ConvNet's first block as one kernel, so that its largest activation never reaches memory."""

import itertools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.networks.fast import fused, native
from fredlib.networks.fast.convolution import convolve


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


def _run(order: int, x: Tensor, weight: Tensor, y: Tensor, *arrays: Tensor | None) -> None:
    scale, shift, moments, for_x, sums, for_filters = arrays
    filters, (height, width) = weight.movedim(0, -1).contiguous(), (n - 2 for n in x.shape[2:])
    window = fused.window((height, width), 2, x.device)
    sizes = (len(x), len(window), len(weight), y.shape[1] * y.shape[2], 4, True)
    every = (x, scale, shift, moments, y, for_x, sums, filters, for_filters)
    native.call("stem", sizes, window, every, order, y.element_size(), x.shape[1], width)


class _Stem(torch.autograd.Function):
    """`x` is padded. Its outermost ring is padding, so the kernel leaves that gradient out."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, scale: Tensor, shift: Tensor, dtype: torch.dtype
    ) -> Tensor:
        assert {weight.dtype, scale.dtype} == {torch.float32} and weight.shape[1] == x.shape[1]
        moments = scale.new_empty(len(x), 2 * len(scale))
        y = x.new_empty(len(x), *(n // 2 - 1 for n in x.shape[2:]), len(scale), dtype=dtype)
        _run(0, x, weight, y, scale, shift, moments, None, None, None)
        ctx.save_for_backward(x, weight, scale, shift, moments)
        return y.movedim(-1, 1)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, scale, shift, moments = ctx.saved_tensors
        wanted = ctx.needs_input_grad
        if torch.is_grad_enabled():  # a second derivative will follow, which only the parts have
            y = fused.norm_relu_pool(convolve(x, weight, 0), scale, shift)
            asked = list(itertools.compress(ctx.saved_tensors, wanted))
            found = iter(torch.autograd.grad(y, asked, dy.float(), create_graph=True))
            return tuple(next(found) if each else None for each in wanted)
        for_x = torch.zeros_like(x) if wanted[0] else None
        for_filters = x.new_zeros(x.shape[1], 3, 3, len(weight)) if wanted[1] else None
        sums, dy = torch.empty_like(moments), dy.movedim(1, -1).contiguous()
        _run(1, x, weight, dy, scale, shift, moments, for_x, sums, for_filters)
        for_scale, for_shift = sums.sum(0).view(-1, 2, native.LANES).transpose(0, 1).flatten(1)
        for_weight = None if for_filters is None else for_filters.movedim(-1, 0)
        return for_x, for_weight, for_scale, for_shift, None

"""A ConvNet's first block as one kernel, so that its largest activation never reaches memory."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from fredlib.networks.fast import fused, native
from fredlib.networks.fast.convolution import convolve
from fredlib.networks.fast.needs import Needs, current_needs

#: The positions in one cell of the pooling.
AREA = 4


class _Forward(NamedTuple):
    """What a forward pass leaves for the derivatives. `x` is padded."""

    x: Tensor
    weight: Tensor
    scale: Tensor
    shift: Tensor
    moments: Tensor


class _Wanted(NamedTuple):
    """Which of the two costly gradients the kernel computes."""

    x: bool
    weight: bool

    @classmethod
    def by(cls, ctx: Any) -> "_Wanted":
        needs: Needs = ctx.needs
        x_is_learnt, weight_is_learnt = ctx.needs_input_grad[:2]
        return cls(x_is_learnt and needs.examples, weight_is_learnt and needs.weights)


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


def _run(
    order: int,
    forward: _Forward,
    pooled: Tensor,
    for_x: Tensor | None = None,
    sums: Tensor | None = None,
    for_filters: Tensor | None = None,
    second_order: tuple[Tensor, ...] = (),
) -> None:
    """Run derivative `order`. `pooled` takes the output at order 0, and is its gradient after."""
    x, weight, scale, shift, moments = forward
    filters = weight.movedim(0, -1).contiguous()
    height, width = (side - 2 for side in x.shape[2:])
    window = fused.window((height, width), 2, x.device)
    cells = pooled.shape[1] * pooled.shape[2]
    sizes = (len(x), len(window), len(weight), cells, AREA, True)
    # `block.cpp` reads the arrays in this order.
    arrays = (x, scale, shift, moments, pooled, for_x, sums, filters, for_filters, *second_order)
    native.call("stem", sizes, window, arrays, order, pooled.element_size(), x.shape[1], width)


def _gradients(
    forward: _Forward,
    dy: Tensor,
    wanted: _Wanted,
    needs: Needs,
    second_order: tuple[Tensor, ...] = (),
) -> tuple[Tensor | None, Tensor | None, Tensor, Tensor]:
    """The gradients for x, weight, scale and shift, of the block or else of its gradient."""
    x = forward.x
    for_x = torch.zeros_like(x) if wanted.x else None
    for_filters = x.new_zeros(x.shape[1], 3, 3, len(forward.weight)) if wanted.weight else None
    sums = torch.zeros_like(forward.moments)
    if wanted.x or needs.weight_values:
        _run(2 if second_order else 1, forward, dy, for_x, sums, for_filters, second_order)
    # The kernel keeps each group of lanes' two sums side by side.
    for_scale, for_shift = sums.sum(0).view(-1, 2, native.LANES).transpose(0, 1).flatten(1)
    for_weight = None if for_filters is None else for_filters.movedim(-1, 0)
    return for_x, for_weight, for_scale, for_shift


def _gradients_by_parts(ctx: Any, forward: _Forward, dy: Tensor) -> list[Tensor | None]:
    """The same by separate layers. Only they can differentiate the gradient for x again."""
    inputs = forward[:4]
    is_learnt = ctx.needs_input_grad[:4]
    y = fused.norm_relu_pool(convolve(forward.x, forward.weight, 0), forward.scale, forward.shift)
    learnt = [tensor for tensor, learns in zip(inputs, is_learnt, strict=True) if learns]
    found = iter(torch.autograd.grad(y, learnt, dy.float(), create_graph=True))
    return [next(found) if learns else None for learns in is_learnt]


class _Stem(torch.autograd.Function):
    """`x` is padded. Its outermost ring is padding, so the kernel leaves that gradient out."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, scale: Tensor, shift: Tensor, dtype: torch.dtype
    ) -> Tensor:
        # The kernel reads raw memory, so a wrong type or shape must never reach it.
        assert {weight.dtype, scale.dtype} == {torch.float32} and weight.shape[1] == x.shape[1]
        moments = scale.new_empty(len(x), 2 * len(scale))
        pooled_sides = [(side - 2) // 2 for side in x.shape[2:]]
        y = x.new_empty(len(x), *pooled_sides, len(scale), dtype=dtype)
        _run(0, _Forward(x, weight, scale, shift, moments), y)
        ctx.needs = current_needs()
        ctx.save_for_backward(x, weight, scale, shift, moments)
        return y.movedim(-1, 1)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        forward = _Forward(*ctx.saved_tensors)
        wanted = _Wanted.by(ctx)
        if torch.is_grad_enabled() and wanted.x:
            return *_gradients_by_parts(ctx, forward, dy), None
        dy = dy.movedim(1, -1).contiguous()
        return *_StemGradient.apply(*forward, dy, wanted, ctx.needs), None


class _StemGradient(torch.autograd.Function):
    """Its arguments are those of a `_Forward`, and then dy, a `_Wanted` and the `Needs`."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[Tensor | None, ...]:
        *forward, dy, wanted, ctx.needs = arguments
        ctx.save_for_backward(*forward, dy)
        return _gradients(_Forward(*forward), dy, wanted, ctx.needs)

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, _: None, by_weight: Tensor | None, by_scale: Tensor, by_shift: Tensor
    ) -> tuple[Any, ...]:
        *saved, dy = ctx.saved_tensors
        forward = _Forward(*saved)
        if by_weight is None:
            by_weight = torch.zeros_like(forward.weight)
        cotangents = torch.cat([by_weight.flatten(1).T, by_scale[None], by_shift[None]])
        for_dy = torch.empty_like(dy)
        for_x, for_weight, for_scale, _unused = _gradients(
            forward, dy, _Wanted.by(ctx), ctx.needs, (for_dy, cotangents)
        )
        return for_x, for_weight, for_scale, None, None, for_dy, None, None

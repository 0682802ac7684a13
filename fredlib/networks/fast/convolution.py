"""A convolution whose derivatives of every order use the backend's three kernels.

The convolution is bilinear, so <g, conv(x, w)> is linear in each of g, x and w, and its gradient
with respect to any one of them is a kernel applied to the other two. Stock autograd expresses the
second derivative through transposed batches instead, which is several times slower on a CPU.
"""

from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor

from fredlib.networks.fast import small_maps, winograd

_OUTPUT, _INPUT, _WEIGHT = range(3)
_Form = tuple[int, int, bool]  # padding, stride, coarse
#: True while a weight gradient is made only to be differentiated, so that zeros may stand for it.
GRAPH_ONLY = ContextVar("graph_only", default=False)


def convolve(
    x: Tensor, weight: Tensor, padding: int, stride: int = 1, coarse: bool = False
) -> Tensor:
    """(N, C, *sides), (F, C, *kernel) -> (N, F, *(sides + 2 padding - kernel) // stride + 1).

    There is no bias. `coarse` allows Winograd's larger tiles, which are quicker and round more.
    """
    return _Partial.apply(_OUTPUT, (padding, stride, coarse), None, x, weight)


def channels_last(tensor: Tensor) -> Tensor:
    """The same values with axis 1 innermost in memory, for any number of spatial axes."""
    if tensor.dim() == 4:  # `to` also settles the strides of a single channel
        return tensor.to(memory_format=torch.channels_last)
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1)


def asked_for(ctx: Any) -> list[bool]:
    """Which input tensors this backward pass reaches. `needs_input_grad` ignores its `inputs`."""
    nodes, runs = (node for node, _ in ctx.next_functions), torch._C._will_engine_execute_node
    # The engine cannot be asked about leaves, which hold a `variable`.
    return [node is not None and (hasattr(node, "variable") or runs(node)) for node in nodes]


class _Partial(torch.autograd.Function):
    """The gradient of <g, conv(x, w)> for the factor `wanted`, of which only the shape counts."""

    @staticmethod
    def forward(ctx: Any, wanted: int, form: _Form, g: Tensor, x: Tensor, w: Tensor) -> Tensor:
        ctx.wanted, ctx.form, (padding, stride, coarse) = wanted, form, form
        ctx.save_for_backward(g, x, w)
        if wanted == _WEIGHT and GRAPH_ONLY.get():
            return torch.zeros_like(w)
        if winograd.applies(x, w, padding, stride):
            if wanted == _OUTPUT:
                return winograd.output(x, w, stride, coarse)
            if wanted == _INPUT:
                return winograd.input_gradient(g, w, x.shape[2:], coarse)
            return winograd.weight_gradient(g, x, w.shape[-1], coarse)
        width = small_maps.width(x, w, padding) if stride == 1 else torch.inf
        interleaves = x.dtype == torch.bfloat16 and width <= small_maps.INTERLEAVED_WIDTH
        if wanted == _WEIGHT and (interleaves or width <= small_maps.UNFOLDED_WIDTH):
            return small_maps.weight_gradient(g, x, w)
        if width <= small_maps.UNFOLDED_WIDTH:
            return small_maps.output(x, w) if wanted == _OUTPUT else small_maps.input_gradient(g, w)
        axes = x.dim() - 2
        geometry = ([stride] * axes, [padding] * axes, [1] * axes, False, [0] * axes, 1)
        x, w = channels_last(x), channels_last(w)
        if wanted == _OUTPUT:
            return torch.ops.aten.convolution(x, w, None, *geometry)
        dtype = x.dtype
        if wanted == _WEIGHT and axes == 3 and x.is_cpu and dtype == torch.bfloat16:
            g, x, w = g.float(), x.float(), w.float()  # oneDNN gets this wrong for thin volumes
        mask = [wanted == _INPUT, wanted == _WEIGHT, False]
        results = torch.ops.aten.convolution_backward(channels_last(g), x, w, None, *geometry, mask)
        return results[wanted - 1].to(dtype)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        factors = list(ctx.saved_tensors)
        factors[ctx.wanted] = cotangent
        gradients: list[Tensor | None] = [None, None, None]
        for index, asked in enumerate([False, *asked_for(ctx)][-3:]):  # `g` may be no tensor
            if asked and index != ctx.wanted:
                others = [f.detach() if i == index else f for i, f in enumerate(factors)]
                gradients[index] = _Partial.apply(index, ctx.form, *others)
        return None, None, *gradients

"""A convolution whose derivatives of every order use the backend's three kernels.

The convolution is bilinear, so <g, conv(x, w)> is linear in each of g, x and w, and its gradient
with respect to any one of them is a kernel applied to the other two. Stock autograd expresses the
second derivative through transposed batches instead, which is several times slower on a CPU.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from fredlib.networks.fast import small_maps, winograd
from fredlib.networks.fast.needs import Needs, current_needs

#: The factors g, x and w. The gradient for g is the convolution's output.
_OUTPUT, _INPUT, _WEIGHT = range(3)


class _Layer(NamedTuple):
    padding: int
    stride: int
    coarse: bool
    is_first: bool
    needs: Needs

    def has_use_for(self, factor: int) -> bool:
        """Whether the running backward pass needs the gradient for this factor."""
        if factor == _WEIGHT:
            return self.needs.weights
        if factor == _INPUT and self.is_first:
            return self.needs.examples
        return True


def convolve(
    x: Tensor,
    weight: Tensor,
    padding: int,
    stride: int = 1,
    coarse: bool = False,
    is_first: bool = False,
) -> Tensor:
    """(N, C, *sides), (F, C, *kernel) -> (N, F, *(sides + 2 padding - kernel) // stride + 1).

    There is no bias. `coarse` allows Winograd's larger tiles, which are quicker and round more.
    `is_first` says that `x` is the network's input.
    """
    layer = _Layer(padding, stride, coarse, is_first, current_needs())
    return _Partial.apply(_OUTPUT, layer, None, x, weight)


def channels_last(tensor: Tensor) -> Tensor:
    """The same values with axis 1 innermost in memory, for any number of spatial axes."""
    if tensor.dim() == 4:  # `to` also settles the strides of a single channel
        return tensor.to(memory_format=torch.channels_last)
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1)


class _Partial(torch.autograd.Function):
    """The gradient of <g, conv(x, w)> for the factor `wanted`, of which only the shape counts."""

    @staticmethod
    def forward(ctx: Any, wanted: int, layer: _Layer, g: Tensor, x: Tensor, w: Tensor) -> Tensor:
        ctx.wanted = wanted
        ctx.layer = layer
        ctx.save_for_backward(g, x, w)
        if wanted == _WEIGHT and not layer.needs.weight_values:
            return torch.zeros_like(w)
        if winograd.applies(x, w, layer.padding, layer.stride):
            return _by_winograd(wanted, layer, g, x, w)
        if _is_small_map(wanted, layer, x, w):
            return _by_small_maps(wanted, g, x, w)
        return _by_backend(wanted, layer, g, x, w)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        factors = list(ctx.saved_tensors)
        factors[ctx.wanted] = cotangent
        gradients: list[Tensor | None] = [None, None, None]
        for factor, is_learnt in enumerate(ctx.needs_input_grad[2:]):
            if is_learnt and factor != ctx.wanted and ctx.layer.has_use_for(factor):
                operands = list(factors)
                operands[factor] = factors[factor].detach()  # it only lends its shape
                gradients[factor] = _Partial.apply(factor, ctx.layer, *operands)
        return None, None, *gradients


def _by_winograd(wanted: int, layer: _Layer, g: Tensor, x: Tensor, w: Tensor) -> Tensor:
    if wanted == _OUTPUT:
        return winograd.output(x, w, layer.stride, layer.coarse)
    if wanted == _INPUT:
        return winograd.input_gradient(g, w, x.shape[2:], layer.coarse)
    return winograd.weight_gradient(g, x, w.shape[-1], layer.coarse)


def _is_small_map(wanted: int, layer: _Layer, x: Tensor, w: Tensor) -> bool:
    if layer.stride != 1:
        return False
    interleaves = wanted == _WEIGHT and x.dtype == torch.bfloat16
    widest = small_maps.INTERLEAVED_WIDTH if interleaves else small_maps.UNFOLDED_WIDTH
    return small_maps.width(x, w, layer.padding) <= widest


def _by_small_maps(wanted: int, g: Tensor, x: Tensor, w: Tensor) -> Tensor:
    if wanted == _OUTPUT:
        return small_maps.output(x, w)
    if wanted == _INPUT:
        return small_maps.input_gradient(g, w)
    return small_maps.weight_gradient(g, x, w)


def _by_backend(wanted: int, layer: _Layer, g: Tensor, x: Tensor, w: Tensor) -> Tensor:
    axes = x.dim() - 2
    # The stride, padding and dilation; not transposed; no padding of the output; one group.
    geometry = ([layer.stride] * axes, [layer.padding] * axes, [1] * axes, False, [0] * axes, 1)
    x = channels_last(x)
    w = channels_last(w)
    if wanted == _OUTPUT:
        return torch.ops.aten.convolution(x, w, None, *geometry)
    dtype = x.dtype
    if wanted == _WEIGHT and axes == 3 and x.is_cpu and dtype == torch.bfloat16:
        g, x, w = g.float(), x.float(), w.float()  # oneDNN gets this wrong for thin volumes
    asked = [wanted == _INPUT, wanted == _WEIGHT, False]
    for_x, for_w, _ = torch.ops.aten.convolution_backward(
        channels_last(g), x, w, None, *geometry, asked
    )
    return (for_x if wanted == _INPUT else for_w).to(dtype)

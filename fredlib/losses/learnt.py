"""Tensors that a loss learns alongside the set, such as labels or a kernel's scales."""

import torch
from torch import Tensor

from fredlib.losses.stepped import with_gradient
from fredlib.networks.updates import Adam, State


def adam_step(state: State, name: str, gradient: Tensor, lr: float) -> None:
    """Update `state[name]` in place. Adam's moments are kept in `state`, for checkpoints."""
    state.update(Adam()(state, name, gradient, lr))


def descend(
    value: Tensor, x: Tensor, state: State, learnt: dict[str, tuple[Tensor, float]]
) -> Tensor:
    """Step each `name: (tensor, lr)` downhill, and return `value` with its gradient for `x`.

    One backward pass serves both.
    """
    inputs = {name: tensor for name, (tensor, _) in learnt.items()}
    wanted = [*inputs.values(), x] if x.requires_grad else [*inputs.values()]
    if not wanted or not value.requires_grad:
        return value
    gradients = torch.autograd.grad(value, wanted, materialize_grads=True)
    for (name, (_, lr)), gradient in zip(learnt.items(), gradients, strict=False):
        adam_step(state, name, gradient, lr)
    if not x.requires_grad:
        return value.detach()
    return with_gradient(value, x, gradients[-1])

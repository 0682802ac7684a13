"""The rules by which anything here learns: a network, a set, a label or a scale.

A rule takes a *state*, which maps names to tensors, and returns the entries that change. What it
remembers about the tensor `name` is in the state too, under `name.velocity` and the like, so a
checkpoint holds it. A rule may overwrite those entries' tensors.
"""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

State = dict[str, Tensor]
Rate = Tensor | float


class Rule(Protocol):
    """Moves `state[name]` against its gradient."""

    def __call__(self, state: State, name: str, gradient: Tensor, lr: Rate) -> State: ...


def sgd_step(
    weights: Tensor, velocity: Tensor | None, gradient: Tensor, lr: Rate, momentum: float
) -> tuple[Tensor, Tensor]:
    """v = momentum v + g, then θ = θ - lr v. It returns new tensors, and is differentiable."""
    if velocity is None or momentum == 0:
        velocity = gradient
    else:
        velocity = gradient.add(velocity, alpha=momentum)
    if isinstance(lr, Tensor):
        return torch.addcmul(weights, velocity, lr, value=-1), velocity
    return weights.add(velocity, alpha=-lr), velocity


@dataclass(frozen=True)
class SGD:
    """`sgd_step` on g + weight_decay θ, where g is first clipped to the length `longest`."""

    momentum: float = 0.0
    weight_decay: float = 0.0
    longest: float | None = None

    @torch.no_grad()
    def __call__(self, state: State, name: str, gradient: Tensor, lr: Rate) -> State:
        if self.longest is not None:
            gradient = clipped(gradient, self.longest)
        if self.weight_decay:
            gradient = gradient.add_(state[name], alpha=self.weight_decay)
        velocity = state.get(f"{name}.velocity")
        weights, velocity = sgd_step(state[name], velocity, gradient, lr, self.momentum)
        return {name: weights, f"{name}.velocity": velocity}


@dataclass(frozen=True)
class Adam:
    """PyTorch's fused Adam, with its usual betas. With a `weight_decay` it is AdamW."""

    eps: float = 1e-8
    weight_decay: float = 0.0

    @torch.no_grad()
    def __call__(self, state: State, name: str, gradient: Tensor, lr: Rate) -> State:
        weights = state[name].contiguous()  # the fused kernel reads its tensors as flat arrays
        count = _remembered(state, f"{name}.count", weights.new_empty(())).float()
        mean = _remembered(state, f"{name}.mean", weights)
        square = _remembered(state, f"{name}.square", weights)
        adam(
            params=[weights],
            grads=[gradient.contiguous()],
            exp_avgs=[mean],
            exp_avg_sqs=[square],
            max_exp_avg_sqs=[],
            state_steps=[count],
            fused=weights.is_floating_point(),
            decoupled_weight_decay=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=lr,
            weight_decay=self.weight_decay,
            eps=self.eps,
            maximize=False,
        )
        return {
            name: weights,
            f"{name}.count": count,
            f"{name}.mean": mean,
            f"{name}.square": square,
        }


@dataclass(frozen=True)
class RMSprop:
    """PyTorch's RMSprop, with its defaults."""

    @torch.no_grad()
    def __call__(self, state: State, name: str, gradient: Tensor, lr: Rate) -> State:
        square = _remembered(state, f"{name}.square", state[name])
        change = torch.zeros_like(gradient)  # PyTorch's takes no tensor as its rate
        rmsprop(
            params=[change],
            grads=[gradient],
            square_avgs=[square],
            grad_avgs=[],
            momentum_buffer_list=[],
            state_steps=[torch.zeros(())],
            foreach=False,
            lr=1.0,
            alpha=0.99,
            eps=1e-8,
            weight_decay=0,
            momentum=0,
            centered=False,
        )
        return {name: state[name] + lr * change, f"{name}.square": square}


#: The rules that an evaluation may name beside SGD, each with PyTorch's defaults.
ADAPTIVE: dict[str, Rule] = {
    "adam": Adam(),
    "adamw": Adam(weight_decay=0.01),
    "rmsprop": RMSprop(),
}


def clipped(gradient: Tensor, longest: float) -> Tensor:
    """The gradient, shortened to this length if it is longer."""
    return gradient * (longest / gradient.norm()).clamp(max=1)


def restarted(state: State, name: str, weights: Tensor) -> State:
    """The entries that give `name` these weights, and wipe what a rule remembers about it."""
    memory = {key: tensor for key, tensor in state.items() if key.startswith(f"{name}.")}
    return {name: weights} | {key: torch.zeros_like(tensor) for key, tensor in memory.items()}


def _remembered(state: State, key: str, like: Tensor) -> Tensor:
    """An entry of the state, which starts as zeros."""
    return state[key].contiguous() if key in state else torch.zeros_like(like)

"""A loss whose step has three parts that do not mix: draws, arithmetic and a change of state.

    state = state | loss.fresh_state(number)       # the host replaces what is due
    draws = loss.draw(number, len(x))              # the host draws
    value, gradient, state = loss.step(state, x, y, draws)     # the device computes

Since `step` is arithmetic alone, a GPU can replay it as a graph.
"""

from abc import abstractmethod
from typing import Generic, NamedTuple

import torch
from torch import Tensor

from fredlib.losses.base import Loss, S
from fredlib.networks.draws import Draws, on_device
from fredlib.networks.updates import State


class Outcome(NamedTuple):
    """What a step returns. None of it has a graph."""

    value: Tensor
    #: The value's gradient for the examples.
    gradient: Tensor
    state: State

    @classmethod
    def of(cls, value: Tensor, x: Tensor, state: State) -> "Outcome":
        """The outcome of a step in which only `x` needs the value's gradient."""
        (gradient,) = torch.autograd.grad(value, x)
        return cls(value.detach(), gradient, state)


class SteppedLoss(Loss[S], Generic[S, Draws]):
    """A subclass defines `draw` and `step`, in place of `__call__`."""

    def fresh_state(self, step: int) -> State:
        """Entries of the state to replace before this step, such as a network that is too old."""
        return {}

    @abstractmethod
    def draw(self, step: int, count: int) -> Draws:
        """All that is random about this step, on the host, for a set of `count` examples."""

    @abstractmethod
    def step(self, state: State, x: Tensor, y: Tensor, draws: Draws) -> Outcome:
        """Score the examples `x`, a leaf that requires a gradient. The draws are on the device.

        It may overwrite the tensors of `state`. It draws nothing, and never waits for the device.
        """

    def steps_per_round(self) -> int:
        """Every kind of step that it has comes up within this many."""
        return 1

    def is_replayable(self) -> bool:
        """Whether `step` may be part of a CUDA graph."""
        return self.problem.network.is_replayable

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        """The three parts in one, for a caller who wants a differentiable scalar."""
        state = self.state | self.fresh_state(step)
        draws = on_device(self.draw(step, len(x)), self.problem.device)
        with torch.enable_grad():
            value, gradient, self.state = self.step(state, x.detach().requires_grad_(), y, draws)
        return with_gradient(value, x, gradient)


class _Unstepped:
    """Gives a loss that only has `__call__` the same three parts. It draws within its step."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss

    def fresh_state(self, step: int) -> State:
        return {}

    def draw(self, step: int, count: int) -> int:
        return step

    def step(self, state: State, x: Tensor, y: Tensor, draws: int) -> Outcome:
        self.loss.state = state
        value = self.loss(x, y, draws)
        if value.requires_grad:
            value.backward()  # and not `grad`, since the loss may learn tensors of its own by it
        gradient = torch.zeros_like(x) if x.grad is None else x.grad
        return Outcome(value.detach(), gradient, self.loss.state)

    def steps_per_round(self) -> int:
        return 1

    def is_replayable(self) -> bool:
        return False


Steps = SteppedLoss | _Unstepped


def as_steps(loss: Loss) -> Steps:
    """Any loss in three parts. A subclass that overrides `__call__` is run by that."""
    if isinstance(loss, SteppedLoss) and type(loss).__call__ is SteppedLoss.__call__:
        return loss
    return _Unstepped(loss)


def with_gradient(value: Tensor, x: Tensor, gradient: Tensor) -> Tensor:
    """A scalar that equals `value`, and whose gradient for `x` is `gradient`."""
    zero_with_that_gradient = ((x - x.detach()) * gradient).sum()
    return value.detach() + zero_with_that_gradient

"""Tells the fast layers which of their gradients a backward pass will use.

`ctx.needs_input_grad` is fixed when a layer runs forward, but a second derivative goes through the
same layers twice, for different things. So each layer keeps the `Needs` that were current when it
ran, and their owner changes them between the passes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Needs:
    """What the backward pass that is running has a use for."""

    #: The gradient for the network's input.
    examples: bool = True
    #: The gradients for its weights.
    weights: bool = True
    #: Their values. Without, they are made only to be differentiated, so zeros may stand for them.
    weight_values: bool = True


_current: ContextVar[Needs | None] = ContextVar("needs", default=None)


def current_needs() -> Needs:
    """Those of the enclosing `limited_needs`, or else everything."""
    return _current.get() or Needs()


@contextmanager
def limited_needs(examples: bool = True, weight_values: bool = True) -> Iterator[Needs]:
    """Layers that run in this block skip what is not needed, until the block ends."""
    needs = Needs(examples=examples, weight_values=weight_values)
    token = _current.set(needs)
    try:
        yield needs
    finally:
        _current.reset(token)
        needs.examples = needs.weight_values = True

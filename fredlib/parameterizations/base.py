"""What every parameterization provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Generic, Self, TypeVar

import torch
from torch import Tensor

from fredlib.problem import Layout, Problem
from fredlib.problem.selection import STARTS
from fredlib.runtime.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class StorageSettings(Settings):
    """Settings that all parameterizations share."""

    ipc: int = setting(1, "budget: as many numbers as this many images per class", at_least=1)
    init: str = setting(
        "random",
        "the examples to start from; blends are means of similar real ones",
        choices=STARTS,
    )


S = TypeVar("S", bound=StorageSettings)


class Parameterization(ABC, Generic[S]):
    """Owns the stored numbers, decodes them differentiably and counts them.

    `stored` is exactly what goes into the file. Its floating-point tensors are what the budget
    counts; integer tensors (masks) are bookkeeping. Examples are decoded in normalised space,
    grouped by class, the same number for each.
    """

    Settings: ClassVar[type[StorageSettings]] = StorageSettings
    #: Raise this when results change, so that records made by the old code stop matching.
    revision: ClassVar[int] = 1
    #: Whether every class has equally many examples. If not, `decode` gives their classes.
    equal_classes: ClassVar[bool] = True

    def __init__(self, settings: S, layout: Layout, stored: dict[str, Tensor]) -> None:
        self.settings = settings
        self.layout = layout
        self.stored = stored
        #: What `penalty` keeps between steps. Checkpoints hold it; the file does not.
        self.state: dict[str, Tensor] = {}

    @classmethod
    @abstractmethod
    def start(cls, settings: S, problem: Problem) -> Self:
        """The untrained set. Refuses a budget that it cannot meet."""

    @classmethod
    def count(cls, settings: S, layout: Layout) -> int | None:
        """How many examples the set decodes to, for estimates; `None` if only `start` knows."""
        return None

    @abstractmethod
    def examples(self) -> Tensor:
        """`(N, C, *sides)`, differentiable in the learnt tensors."""

    @abstractmethod
    def step_scales(self) -> dict[str, float]:
        """The learnt tensors, main one first, and how far each must move to move a pixel by 1."""

    def decode(self) -> tuple[Tensor, Tensor]:
        """Examples `(N, C, *sides)` and their classes (N,)."""
        x = self.examples()
        return x, torch.arange(len(x), device=x.device) * self.layout.classes // len(x)

    def in_source_units(self) -> tuple[Tensor, Tensor] | None:
        """The unnormalised examples and their labels, if the form holds those exactly."""
        return None

    def largest(self) -> Tensor:
        """The largest magnitude in the set, by which the loop notices that a run has diverged."""
        return self.examples().abs().max()

    def numbers(self) -> int:
        """The stored values, as the papers count them: masks are left out."""
        return sum(tensor.numel() for tensor in self.stored.values() if tensor.is_floating_point())

    def penalty(self, x: Tensor, problem: Problem, step: int) -> Tensor:
        """A regulariser that the loop adds to the loss, given this step's decoded examples."""
        return x.new_zeros(())

    def regularise(
        self, x: Tensor, problem: Problem, step: int
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """This step's `penalty`, and the `state` for the next."""
        return self.penalty(x, problem, step), self.state

    def leave_room(self, file_size: Callable[[], int]) -> None:
        """Before the first step, a form that limits its whole file may measure its header."""

    def file_format(self) -> int:
        """The oldest version of the file format that describes `stored`."""
        return 1

    def finish(self) -> "Parameterization":
        """What to store after the last step. Most methods store themselves."""
        return self

"""Store the examples themselves."""

from typing import Self

from torch import Tensor

from fredlib.parameterizations.base import Parameterization, StorageSettings
from fredlib.problem import Layout, Problem
from fredlib.problem.selection import starting_examples


class Pixels(Parameterization[StorageSettings]):
    """`pixels` is (classes, ipc, C, *sides)."""

    @classmethod
    def start(cls, settings: StorageSettings, problem: Problem) -> Self:
        pixels = starting_examples(problem, settings.ipc, settings.init)
        return cls(settings, problem.layout, {"pixels": pixels})

    @classmethod
    def count(cls, settings: StorageSettings, layout: Layout) -> int | None:
        return settings.ipc * layout.classes

    def examples(self) -> Tensor:
        return self.stored["pixels"].flatten(0, 1)

    def step_scales(self) -> dict[str, float]:
        return {"pixels": 1.0}

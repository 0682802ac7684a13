"""IDC's multi-formation (Kim et al.): store small tiles and enlarge them."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from fredlib.parameterizations import resampling
from fredlib.parameterizations.base import Parameterization, StorageSettings
from fredlib.problem import Layout, Problem
from fredlib.problem.selection import starting_examples
from fredlib.runtime.settings import setting


@dataclass(frozen=True, kw_only=True)
class IDCSettings(StorageSettings):
    """How far the stored examples are shrunk."""

    factor: int = setting(2, "each side is stored at 1/factor of its length", at_least=1)


class IDC(Parameterization[IDCSettings]):
    """image = a tile, enlarged linearly.

    `tiles` is (classes, ipc factor^axes, C, *sides // factor).
    """

    Settings = IDCSettings

    @classmethod
    def start(cls, settings: IDCSettings, problem: Problem) -> Self:
        start = starting_examples(problem, cls.per_class(settings, problem.layout), settings.init)
        return cls.encode(settings, problem.layout, start)

    @staticmethod
    def per_class(settings: IDCSettings, layout: Layout) -> int:
        """ipc factor^axes: the tiles that `ipc` full examples can be cut into."""
        resampling.require_spatial(layout, "shrinking examples")
        resampling.shrunken_sides(layout, settings.factor)  # refuses too large a factor
        return settings.ipc * settings.factor ** len(layout.sides)

    @classmethod
    def encode(cls, settings: IDCSettings, layout: Layout, examples: Tensor) -> Self:
        """Shrink `examples` (classes, images, C, *sides)."""
        sides = resampling.shrunken_sides(layout, settings.factor)
        return cls(settings, layout, {"tiles": resampling.shrink(examples, sides)})

    def examples(self) -> Tensor:
        return resampling.enlarge(self.stored["tiles"].flatten(0, 1), self.layout.sides)

    def step_scales(self) -> dict[str, float]:
        return {"tiles": 1.0}

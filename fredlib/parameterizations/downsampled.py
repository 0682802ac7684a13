"""Post-downsampling: learn full examples over budget, and compress them afterwards."""

import math
from dataclasses import dataclass
from typing import Self

from fredlib.parameterizations.base import Parameterization
from fredlib.parameterizations.frequency import Frequency, FrequencySettings
from fredlib.parameterizations.idc import IDC, IDCSettings
from fredlib.parameterizations.pixels import Pixels
from fredlib.problem import Layout, Problem
from fredlib.problem.selection import starting_examples
from fredlib.runtime.settings import setting


@dataclass(frozen=True, kw_only=True)
class DownsampledSettings(IDCSettings):
    """Where the compression happens."""

    domain: str = setting(
        "spatial",
        "spatial: keep a shrunken image; frequency: keep as many DCT coefficients",
        choices=("spatial", "frequency"),
    )


class Downsampled(Pixels):
    """Learns ipc factor^axes full examples per class; the file holds them as `idc` or `frequency`.

    The loss never sees the compression, which is all that sets this apart from those two methods.
    """

    Settings = DownsampledSettings
    settings: DownsampledSettings
    _problem: Problem

    @classmethod
    def start(cls, settings: DownsampledSettings, problem: Problem) -> Self:  # type: ignore[override]
        pixels = starting_examples(problem, IDC.per_class(settings, problem.layout), settings.init)
        started = cls(settings, problem.layout, {"pixels": pixels})
        started._problem = problem
        return started

    @classmethod
    def count(cls, settings: DownsampledSettings, layout: Layout) -> int:  # type: ignore[override]
        return layout.classes * IDC.per_class(settings, layout)

    def finish(self) -> Parameterization:
        settings = self.settings
        pixels = self.stored["pixels"].detach()
        if settings.domain == "spatial":
            return IDC.encode(IDCSettings.from_options(settings.as_json()), self.layout, pixels)
        k = settings.ipc * math.prod(self.layout.sides) // pixels.shape[1]
        # This rule ranks the variance of the examples being encoded: here, the learnt ones.
        kept = FrequencySettings(ipc=settings.ipc, init=settings.init, k=k, mask="variance-few")
        return Frequency.encode(kept, self._problem, pixels)

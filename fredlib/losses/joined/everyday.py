"""The default preset of our loss, for models that it has never seen."""

import math

import torch
from torch import Tensor

from fredlib.losses.base import Workload
from fredlib.losses.joined import terms
from fredlib.losses.joined.choices import (
    everyday_network,
    kernel_network,
    narrowed,
    shrinkage,
    with_brief_teacher,
    with_storage,
)
from fredlib.losses.joined.kernels import Blend
from fredlib.losses.joined.loss import JoinedLoss, Turn
from fredlib.losses.joined.settings import EverydaySettings, GPSettings
from fredlib.networks import Architecture
from fredlib.problem import Layout
from fredlib.runtime.settings import Json

CLASSES_PER_STEP = 10
#: The examples of each class in a step, unless the settings say.
REAL_BATCH = 30
SYNTHETIC_BATCH = 50
SMALLEST_BATCH = 4
#: Classes are unequal if the largest is at least so many times the smallest.
UNEQUAL = 1.5
#: No class counts for less than the largest over this, so that a rare one is not given up.
MOST_FAVOUR = 3
#: About what a laptop takes at the usual size.
STEPS_PER_MINUTE = 150


class Everyday(JoinedLoss[EverydaySettings]):
    """Each class's means and deviations, through blends of several kinds of network.

    A step takes a sample of a few classes, so its cost hardly grows with the set, which holds many
    coarse examples. A packed set starts from blends, and ends without near-copies.
    """

    Settings = EverydaySettings
    default_steps = 1500
    default_step = 0.05
    #: The networks of one round. `None` is the run's own.
    ROUND = (None, "small-resnet", None, "bn-cnn")

    def make_turns(self) -> list[Turn]:
        problem, settings = self.problem, self.settings
        weighted: list[tuple[float, terms.Term]] = [
            (settings.centres, terms.centres),
            (settings.spreads, terms.spreads),
            (settings.statistics, terms.statistics),
            (settings.confidence, terms.confidence),
            self._shares(),
        ]
        names = list(dict.fromkeys(self.ROUND))
        turns = {}
        for place, name in enumerate(names):
            blend = Blend(
                problem,
                kernel_network(self) if name is None else everyday_network(problem, name),
                math.ceil(settings.teacher_steps * shrinkage(problem.layout)),
                name=f"teacher {place + 1} of {len(names)}",
                has_moments=name is not None,
                place=place,
                blends=len(names),
            )
            turns[name] = Turn(blend, weighted)
        return [turns[name] for name in self.ROUND]

    def _shares(self) -> tuple[float, terms.Term]:
        """A set has equally many of each class, so it cannot say which are common by its counts.

        A last layer's fit that counts each class by its size moves the boundaries instead.
        """
        sizes = torch.tensor(self.problem.class_sizes, dtype=torch.float32)
        weight = self.settings.shares
        if weight is None:
            weight = float(sizes.max() >= UNEQUAL * sizes.min())
        counted = sizes.clamp(min=sizes.max() / MOST_FAVOUR).to(self.problem.device)
        return weight, terms.Fit(GPSettings.fit_steps, None, half=False, class_weights=counted)

    def classes_per_step(self) -> int:
        return CLASSES_PER_STEP

    def real_per_class(self, classes: int) -> int:
        real, _ = _per_class(self.settings, self.problem.layout)
        return real

    def draw_support(
        self, labels: Tensor, count: int, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Equally many of each class, as `spreads` needs."""
        stored = count // self.problem.layout.classes
        _, synthetic = _per_class(self.settings, self.problem.layout)
        taken = min(stored, synthetic)
        within_class = torch.rand(len(labels), stored, generator=generator).argsort(1)[:, :taken]
        rows = labels[:, None] * stored + within_class
        return rows.flatten(), torch.arange(len(labels)).repeat_interleave(taken)

    @classmethod
    def complete(cls, options: Json) -> Json:
        usual = EverydaySettings.teacher_steps
        options = with_brief_teacher(options, usual, per_step=1, per_minute=STEPS_PER_MINUTE)
        return with_storage(options, init="blends", rate=0.2, thrift=0.2)

    @classmethod
    def architecture(
        cls, settings: EverydaySettings, given: Architecture, layout: Layout
    ) -> Architecture:
        return narrowed(given, layout, settings.kernel_width, settings.last_width)

    @classmethod
    def passes(cls, settings: EverydaySettings, work: Workload) -> float:
        real, synthetic = _per_class(settings, work.layout)
        classes = min(work.layout.classes, settings.class_batch or CLASSES_PER_STEP)
        return classes * (real + 2 * min(synthetic, work.examples // work.layout.classes))


def _per_class(settings: EverydaySettings, layout: Layout) -> tuple[int, int]:
    """The real and the synthetic examples of each class in a step."""
    real = max(SMALLEST_BATCH, round(REAL_BATCH * shrinkage(layout)))
    synthetic = max(SMALLEST_BATCH, round(SYNTHETIC_BATCH * shrinkage(layout)))
    return settings.real_batch or real, settings.synthetic_batch or synthetic

"""What every loss provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor

from fredlib.data import Normalisation
from fredlib.gp.fit import Fit
from fredlib.losses.pairs import draw_pairs, draw_rows, paired_batches
from fredlib.networks import Architecture
from fredlib.networks.draws import on_device, upload, with_warps
from fredlib.problem import Layout, Problem
from fredlib.runtime import processes
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json, Settings, setting


@dataclass(frozen=True, kw_only=True)
class LossSettings(Settings):
    """Settings that all losses share."""

    synthetic_batch: int | None = setting(
        None,
        "synthetic examples per pass; per class for dm, dc, cafe and everyday (default: all; 50 "
        "for everyday)",
        at_least=1,
    )


def real_batch_setting() -> Any:
    """The official code takes 256 real examples per class; 64 makes a step far cheaper."""
    return setting(64, "real examples per class and step", at_least=1)


def check_points(options: Json, *others: str) -> None:
    """Refuse `points`, and a loss's other options for its own start, where they cannot apply."""
    if "points" in options and options.get("ipc", 1) != 1:
        raise FredlibError("give points or ipc, not both")
    stores_pixels = options.get("parameterization") == "pixels"
    own_start = stores_pixels and options.get("init", "random") == "random"
    for name in ("points", *others):
        if name in options and not own_start:
            raise FredlibError(
                f"{name} applies to stored pixels with the default init; otherwise use ipc and init"
            )


S = TypeVar("S", bound=LossSettings)


class Workload(NamedTuple):
    """The sizes on which the cost of a step depends."""

    layout: Layout
    ipc: int
    #: Synthetic examples, and real training examples.
    examples: int
    rows: int

    def batch(self, settings: LossSettings, per_class: bool = False) -> int:
        """The synthetic examples in one pass."""
        limit = settings.synthetic_batch or self.examples
        if per_class:
            limit *= self.layout.classes
        return min(self.examples, limit)

    def real(self, per_class: int) -> int:
        """The real examples in one step."""
        return min(self.rows, per_class * self.layout.classes)


class Loss(ABC, Generic[S]):
    """Scores decoded examples against real data, and owns whatever state that takes."""

    Settings: ClassVar[type[LossSettings]] = LossSettings
    #: Raise this when results change, so that records made by the old code stop matching.
    revision: ClassVar[int] = 1
    #: Steps, if the caller gives none.
    default_steps: ClassVar[int] = 1000
    #: Adam's first step, in standard deviations of a pixel, if the caller gives no `lr`.
    default_step: ClassVar[float]
    #: Whether the labels may be quantities as well as classes.
    handles_regression: ClassVar[bool] = False
    #: Whether processes share a step: each returns the whole value, with its part of the gradient.
    splits: ClassVar[bool] = False
    #: Whether `real_batch` counts the examples of each class, or of all classes together.
    real_batch_is_per_class: ClassVar[bool] = True

    def __init__(self, settings: S, problem: Problem, ipc: int) -> None:
        self.settings = settings
        self.problem = problem
        self.ipc = ipc
        #: Everything that one step leaves for the next. Checkpoints save and restore it.
        self.state: dict[str, Tensor] = {}

    @abstractmethod
    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        """A scalar to minimise, differentiable in `x`: `(N, C, *sides)`, grouped by class."""

    @classmethod
    def complete(cls, options: Json) -> Json:
        """The caller's options, with any defaults of other parts that this loss changes."""
        return options

    @classmethod
    def passes(cls, settings: S, work: Workload) -> float | None:
        """A step's arithmetic, in forward passes of one example; `None` if it is not counted.

        A gradient for the example makes two passes, a training step three, and a step with a
        derivative of the gradient seven to nine.
        """
        return None

    @classmethod
    def architecture(cls, settings: S, given: Architecture, layout: Layout) -> Architecture:
        """The network that those passes go through."""
        return given

    def starting_examples(self) -> Tensor | None:
        """Examples to start stored pixels from, if this loss chooses its own."""
        return None

    def begin(self, x: Tensor) -> None:
        """Set up any state whose size depends on the starting examples."""

    def conclude(self, x: Tensor, y: Tensor) -> tuple[Tensor | None, Fit | None]:
        """After the last step: examples to store in place of `x`, and what is fitted to them."""
        return None, None

    def file_normalisation(self) -> Normalisation:
        """The one that the file holds. Only rows, which are kept in source units, may change it."""
        return self.problem.normalisation

    def quick_steps(self) -> int:
        """How many steps at the start cost much less than the rest. `minutes` times later ones."""
        return 0

    def first_step(self) -> float:
        """`default_step`, for this problem."""
        return self.default_step

    def recipe(self) -> Json:
        """What this loss has learnt about how to train on the set, such as a step size."""
        return {}

    def own_classes(self) -> range:
        """All classes, or if the loss `splits`, this process's share, which may be empty."""
        classes = self.problem.layout.classes
        return processes.share(classes) if self.splits else range(classes)

    def class_batches(self, x: Tensor, real_batch: int, step: int) -> list[tuple[Tensor, Tensor]]:
        """For each of `own_classes`, a real and a synthetic batch under the same augmentation."""
        problem, most = self.problem, self.settings.synthetic_batch
        pairs = draw_pairs(problem, self.own_classes(), step, len(x), real_batch, most)
        if not x.is_cpu:  # all classes then take one pass
            pairs = with_warps(pairs, problem.layout.sides)
        real, synthetic = paired_batches(problem, x, on_device(pairs, problem.device))
        return list(zip(real, synthetic, strict=True))

    def subset(self, count: int, generator: torch.Generator) -> Tensor | slice:
        """Which of `count` synthetic examples take part in one pass."""
        rows = draw_rows(count, self.settings.synthetic_batch, generator)
        return slice(None) if rows is None else upload(rows, self.problem.device)

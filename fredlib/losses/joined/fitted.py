"""The presets of our loss that fit a last layer to the set: `gp`, `portable` and `compact`."""

import dataclasses
from typing import TypeVar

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
from fredlib.losses.joined.kernels import LEARNER_PASSES, POOL_BATCH, Blend, Learner, Pool
from fredlib.losses.joined.loss import JoinedLoss, Turn
from fredlib.losses.joined.settings import (
    CompactSettings,
    GPSettings,
    PortableSettings,
)
from fredlib.losses.pairs import draw_rows, take_rows
from fredlib.networks import Architecture, Network
from fredlib.problem import Layout
from fredlib.runtime.settings import Json

#: The fit grows with the square of the classes. Past the first count, a step takes the second.
MOST_CLASSES = 200
CLASS_BATCH = 100
#: Where the settings leave it open, a real batch is the first size, or shrinks towards the second.
REAL_BATCH = 2000
SMALLEST_REAL_BATCH = 400

S = TypeVar("S", bound=GPSettings)


class _Fitted(JoinedLoss[S]):
    """The fit joins the classes, so a step takes all of them, and by default the whole set."""

    real_batch_is_per_class = False

    def fit(self, network: Network) -> terms.Fit:
        """The fit's term, in the precision of this network."""
        return terms.Fit(self.settings.fit_steps, self.settings.ridge, network.half)

    def classes_per_step(self) -> int:
        total = self.problem.layout.classes
        return total if total <= MOST_CLASSES else CLASS_BATCH

    def real_per_class(self, classes: int) -> int:
        return max(1, _real_batch(self.settings, self.problem.layout) // classes)

    def draw_support(
        self, labels: Tensor, count: int, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        rows = torch.arange(count).view(self.problem.layout.classes, -1)[labels]
        classes = torch.arange(len(labels)).repeat_interleave(rows.shape[1])
        chosen = draw_rows(rows.numel(), self.settings.synthetic_batch, generator)
        return take_rows(rows.flatten(), chosen), take_rows(classes, chosen)

    def is_replayable(self) -> bool:
        solves = self.settings.ridge is not None  # a solver may wait for the device
        return not solves and super().is_replayable()

    @classmethod
    def architecture(cls, settings: S, given: Architecture, layout: Layout) -> Architecture:
        return narrowed(given, layout, settings.kernel_width)

    @classmethod
    def passes(cls, settings: S, work: Workload) -> float:
        training = 3 * min(work.examples, POOL_BATCH) if settings.lifetime > 1 else 0
        return _real_batch(settings, work.layout) + 2 * work.batch(settings) + training


class GP(_Fitted[GPSettings]):
    """The fit alone, through a pool of networks that train on the set."""

    Settings = GPSettings
    revision = 2
    default_step = 0.05

    def make_turns(self) -> list[Turn]:
        settings = self.settings
        network = kernel_network(self)
        pool = Pool(self.problem, network, settings.pool, settings.lifetime)
        return [Turn(pool, [(1, self.fit(network))])]

    @classmethod
    def complete(cls, options: Json) -> Json:
        return with_storage({"parameterization": "frequency"} | options)


class Portable(_Fitted[PortableSettings]):
    """`gp`, with everyday networks taking turns as the kernel. Those learn from the real data.

    Their turns add the `centres` and the `statistics`. The fit counts each class by its size.
    """

    Settings = PortableSettings
    default_steps = 2000
    default_step = 0.04
    #: The networks of one round. `None` is the pool of the run's own network.
    ROUND = (None, "small-resnet", "bn-cnn", "mlp", None, "small-resnet", "lenet")

    def make_turns(self) -> list[Turn]:
        problem, settings = self.problem, self.settings
        lifetime = min(settings.lifetime, 1 + LEARNER_PASSES * len(problem.train) // POOL_BATCH)
        class_sizes = torch.tensor(problem.class_sizes, device=problem.device)
        network = kernel_network(self)
        fit = dataclasses.replace(self.fit(network), class_weights=class_sizes)
        pool_turn = Turn(Pool(problem, network, settings.pool, lifetime), [(1, fit)])
        likeness = [(settings.centres, terms.centres), (settings.statistics, terms.statistics)]

        turns = []
        for place, name in enumerate(self.ROUND):
            if name is None:
                turns.append(pool_turn)
            else:
                everyday = everyday_network(problem, name)
                learner = Learner(problem, everyday, place, len(self.ROUND), lifetime)
                turns.append(Turn(learner, [(1, fit), *likeness], scale=f"scale{place}"))
        return turns

    @classmethod
    def complete(cls, options: Json) -> Json:
        return with_storage(options)


class Compact(_Fitted[CompactSettings]):
    """The fit, the `centres` and the `confidence`, through blends of a teacher and fresh weights.

    Asking the blend to recognise the set is an idea of DANCE (Zhang et al., 2024).
    """

    Settings = CompactSettings
    default_steps = 2500
    default_step = 0.06

    def make_turns(self) -> list[Turn]:
        problem, settings = self.problem, self.settings
        network = kernel_network(self)
        both: list[tuple[float, terms.Term]]
        both = [(1, self.fit(network)), (settings.centres, terms.centres)]
        if not settings.teacher_steps:
            return [Turn(Pool(problem, network, settings.pool, settings.lifetime), both)]
        blend = Blend(problem, network, settings.teacher_steps)
        return [Turn(blend, [*both, (settings.confidence, terms.confidence)])]

    @classmethod
    def complete(cls, options: Json) -> Json:
        usual = CompactSettings.teacher_steps
        options = with_brief_teacher(options, usual, per_step=4, per_minute=400)
        # So low a rate suits 32 x 32 colour images, and asks for too many of any other kind.
        caps = {} if options.keys() & {"rate", "images"} else {"capped": True}
        return with_storage(options, rate=0.1, thrift=0.2, **caps)

    @classmethod
    def architecture(
        cls, settings: CompactSettings, given: Architecture, layout: Layout
    ) -> Architecture:
        return narrowed(given, layout, settings.kernel_width, settings.last_width)

    @classmethod
    def passes(cls, settings: CompactSettings, work: Workload) -> float:
        if settings.teacher_steps:
            return _real_batch(settings, work.layout) + 2 * work.batch(settings)
        return super().passes(settings, work)


def _real_batch(settings: GPSettings, layout: Layout) -> int:
    return settings.real_batch or max(SMALLEST_REAL_BATCH, round(REAL_BATCH * shrinkage(layout)))

"""The named forms of our loss. Each says which kernels take turns, and how it weighs the terms."""

import dataclasses

import torch

from fredlib.losses.base import Workload
from fredlib.losses.joined import terms
from fredlib.losses.joined.kernels import LEARNER_PASSES, POOL_BATCH, Blend, Learner, Pool
from fredlib.losses.joined.loss import JoinedLoss, Turn
from fredlib.losses.joined.settings import (
    CompactSettings,
    GPSettings,
    JoinedSettings,
    PortableSettings,
)
from fredlib.networks import Architecture, ConvNet, Network
from fredlib.networks.convnet import usual_width
from fredlib.problem import Layout, Problem
from fredlib.runtime.randomness import seeded
from fredlib.runtime.settings import Json

#: The default `step_power` of FreD's frequencies under this loss.
STEP_POWER = 0.5


class GP(JoinedLoss[GPSettings]):
    """The fit alone, through a pool of networks that train on the set."""

    Settings = GPSettings
    revision = 2
    default_step = 0.05

    def make_turns(self) -> list[Turn]:
        settings = self.settings
        network = _kernel_network(self)
        pool = Pool(self.problem, network, settings.pool, settings.lifetime)
        return [Turn(pool, [(1, _fit(settings, network))])]

    @classmethod
    def complete(cls, options: Json) -> Json:
        return _with_storage({"parameterization": "frequency"} | options)

    @classmethod
    def architecture(
        cls, settings: GPSettings, given: Architecture, layout: Layout
    ) -> Architecture:
        return _narrowed(given, layout, settings.kernel_width)

    @classmethod
    def passes(cls, settings: GPSettings, work: Workload) -> float:
        return _passes(settings, work, pool_trains=settings.lifetime > 1)


class Portable(JoinedLoss[PortableSettings]):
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
        class_sizes = torch.tensor([len(rows) for rows in problem.members], device=problem.device)
        network = _kernel_network(self)
        fit = dataclasses.replace(_fit(settings, network), class_weights=class_sizes)
        pool_turn = Turn(Pool(problem, network, settings.pool, lifetime), [(1, fit)])
        likeness = [(settings.centres, terms.centres), (settings.statistics, terms.statistics)]

        turns = []
        for place, name in enumerate(self.ROUND):
            if name is None:
                turns.append(pool_turn)
            else:
                everyday = _everyday_network(problem, name)
                learner = Learner(problem, everyday, place, len(self.ROUND), lifetime)
                turns.append(Turn(learner, [(1, fit), *likeness], scale=f"scale{place}"))
        return turns

    @classmethod
    def complete(cls, options: Json) -> Json:
        return _with_storage(options)

    @classmethod
    def architecture(
        cls, settings: PortableSettings, given: Architecture, layout: Layout
    ) -> Architecture:
        return _narrowed(given, layout, settings.kernel_width)

    @classmethod
    def passes(cls, settings: PortableSettings, work: Workload) -> float:
        return _passes(settings, work, pool_trains=settings.lifetime > 1)


class Compact(JoinedLoss[CompactSettings]):
    """The fit, the `centres` and the `confidence`, through blends of a teacher and fresh weights.

    Asking the blend to recognise the set is an idea of DANCE (Zhang et al., 2024).
    """

    Settings = CompactSettings
    default_steps = 3000
    default_step = 0.06

    def make_turns(self) -> list[Turn]:
        problem, settings = self.problem, self.settings
        network = _kernel_network(self)
        both = [(1, _fit(settings, network)), (settings.centres, terms.centres)]
        if not settings.teacher_steps:
            return [Turn(Pool(problem, network, settings.pool, settings.lifetime), both)]
        blend = Blend(problem, network, settings.teacher_steps)
        return [Turn(blend, [*both, (settings.confidence, terms.confidence)])]

    @classmethod
    def complete(cls, options: Json) -> Json:
        return _with_storage(options, rate=0.4, thrift=0.2)

    @classmethod
    def architecture(
        cls, settings: CompactSettings, given: Architecture, layout: Layout
    ) -> Architecture:
        return _narrowed(given, layout, settings.kernel_width, settings.last_width)

    @classmethod
    def passes(cls, settings: CompactSettings, work: Workload) -> float:
        pool_trains = not settings.teacher_steps and settings.lifetime > 1
        return _passes(settings, work, pool_trains)


def _with_storage(options: Json, **for_packed: object) -> Json:
    """`options`, with packed storage unless they name another, and the defaults that suit it."""
    options = {"parameterization": "packed"} | options
    if options["parameterization"] == "packed":
        return for_packed | options
    defaults: Json = {}
    if options["parameterization"] == "frequency":
        if options.get("transform", "dct") == "dct":
            defaults["colour"] = "mixed"
        if options.get("optimizer", "adam") == "adam":
            defaults["step_power"] = STEP_POWER
    return defaults | options


def _narrowed(
    given: Architecture, layout: Layout, width: int, last_width: int | None = None
) -> Architecture:
    """The run's network. A ConvNet is made no wider than `width`, or `last_width` at its end."""
    if given.network != "convnet":
        return given
    full = given.width or usual_width(layout.shape)
    if last_width is None:
        return dataclasses.replace(given, width=min(full, width))
    with seeded(0):
        module = ConvNet(
            layout.shape, layout.classes, min(full, width), given.depth, min(full, last_width)
        )
    return Architecture(network=module)


def _kernel_network(loss: JoinedLoss) -> Network:
    problem, layout = loss.problem, loss.problem.layout
    architecture = loss.architecture(loss.settings, problem.architecture, layout)
    return architecture.build(layout.shape, layout.classes, problem.hardware)


def _everyday_network(problem: Problem, name: str) -> Network:
    """A table has nothing to convolve, so there each of them is the `mlp`."""
    layout = problem.layout
    architecture = Architecture(network=name if layout.sides else "mlp")
    return architecture.build(layout.shape, layout.classes, problem.hardware, batch_norm=True)


def _fit(settings: JoinedSettings, network: Network) -> terms.Fit:
    return terms.Fit(settings.fit_steps, settings.ridge, network.half)


def _passes(settings: JoinedSettings, work: Workload, pool_trains: bool) -> float:
    training = 3 * min(work.examples, POOL_BATCH) if pool_trains else 0
    return settings.real_batch + 2 * work.batch(settings) + training

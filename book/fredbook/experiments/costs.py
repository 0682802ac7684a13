"""What experiments will cost, counted in the arithmetic of their networks before any is run.

A *pass* is one example's way forward through the network. Each loss states its own (`Loss.passes`).
"""

import copy
import functools
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

from fredbook.experiments.records import Experiment, Record, published_folder
from fredbook.experiments.sources import load_source
from fredbook.experiments.trials import Distillation, FullData, Sizes, Trial
from fredlib.data.named.imagenet import SUBSETS
from fredlib.distillation.plan import Plan
from fredlib.losses import LOSSES
from fredlib.losses.base import Workload
from fredlib.losses.joined import Compact
from fredlib.losses.joined.kernels import TEACHER_BATCH, teacher_updates
from fredlib.losses.joined.settings import CompactSettings
from fredlib.losses.tm import TMSettings
from fredlib.networks import NETWORKS, Architecture
from fredlib.networks.training import BATCH
from fredlib.parameterizations import PARAMETERIZATIONS
from fredlib.parameterizations.packed import PackedSettings, images_per_class
from fredlib.problem import Layout
from fredlib.runtime.errors import FredlibError

#: FLOP/s that a data-centre GPU is taken to sustain on these small networks. It is not measured.
ASSUMED_GPU_RATE = 20e12


class Size(NamedTuple):
    """One example's shape, the classes, and the examples in each split."""

    shape: tuple[int, ...]
    classes: int
    train: int
    test: int


#: So that an estimate needs no data. An ImageNet class has up to 1,300 training images.
SIZES = {
    "mnist": Size((1, 28, 28), 10, 60_000, 10_000),
    "fashion-mnist": Size((1, 28, 28), 10, 60_000, 10_000),
    "svhn": Size((3, 32, 32), 10, 73_257, 26_032),
    "cifar10": Size((3, 32, 32), 10, 50_000, 10_000),
    "cifar100": Size((3, 32, 32), 100, 50_000, 10_000),
    "tiny-imagenet": Size((3, 64, 64), 200, 100_000, 10_000),
    "lsun-10k": Size((3, 128, 128), 10, 100_000, 3_000),
    "lsun-25k": Size((3, 128, 128), 10, 250_000, 3_000),
    "mnist-3d": Size((1, 16, 16, 16), 10, 10_000, 1_000),
    **dict.fromkeys(SUBSETS, Size((3, 128, 128), 10, 13_000, 500)),
}


@dataclass(frozen=True)
class Cost:
    """Floating-point operations, seconds that runs are told to fill, and what has no estimate."""

    flop: float = 0.0
    seconds: float = 0.0
    unknown: int = 0

    def hours(self, rate: float) -> float:
        """On one device that sustains `rate` FLOP/s."""
        return (self.flop / rate + self.seconds) / 3600


def estimate(experiments: Iterable[Experiment]) -> Cost:
    """The cost of these experiments, without their needs. Experts that they share count once."""
    flop, seconds, unknown = 0.0, 0.0, 0
    experts: dict[object, float] = {}
    for experiment in experiments:
        try:
            if isinstance(experiment, Trial):
                flop += _scoring(experiment)
            elif isinstance(experiment, Distillation) and experiment.plan.run.minutes:
                seconds += 60 * experiment.plan.run.minutes
            elif isinstance(experiment, Distillation):
                plan, size = experiment.plan, _size(experiment)
                if steps := experiment.steps():
                    flop += steps * step_flop(plan, size) + _teacher(plan, size)
                team = experiment.source, plan.architecture, plan.run.augment, plan.run.zca
                experts[team] = max(experts.get(team, 0), _experts(plan, size))
            else:
                unknown += not isinstance(experiment, Sizes)
        except (FredlibError, NotImplementedError):  # a refusal is reported when it runs
            unknown += 1
    return Cost(flop + sum(experts.values()), seconds, unknown)


def seconds_in_the_book(experiments: Iterable[Experiment]) -> float:
    """For studies, which `estimate` leaves out: each one's kind's median time in the book."""
    total = 0.0
    for experiment in experiments:
        if not isinstance(experiment, Distillation | Trial | Sizes):
            paths = (published_folder() / experiment.kind).glob("*.json")
            known = list(filter(None, (Record.read(path).seconds for path in paths)))
            total += statistics.median(known or [0])
    return total


@functools.cache
def pass_flop(architecture: Architecture, shape: tuple[int, ...], classes: int) -> int:
    """Multiplications and additions in one pass, with convolutions counted in direct form."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        if isinstance(network := architecture.network, str):
            network = NETWORKS[network](shape, classes, architecture.width, architecture.depth)
        copy.deepcopy(network).to("meta")(torch.empty(1, *shape))
    return counter.get_total_flops()


def step_flop(plan: Plan, size: Size) -> float:
    """One step of the loop."""
    loss, layout = LOSSES[plan.run.loss], Layout(size.shape, size.classes)
    work = Workload(layout, plan.storage.ipc, _examples(plan, size), size.train)
    if (passes := loss.passes(plan.loss, work)) is None:
        raise NotImplementedError
    architecture = loss.architecture(plan.loss, plan.architecture, layout)
    return passes * pass_flop(architecture, size.shape, size.classes)


def _teacher(plan: Plan, size: Size) -> float:
    if not isinstance(plan.loss, CompactSettings):
        return 0
    kernel = Compact.architecture(plan.loss, plan.architecture, Layout(size.shape, size.classes))
    examples = teacher_updates(plan.loss.teacher_steps, size.train) * TEACHER_BATCH
    return 3 * examples * pass_flop(kernel, size.shape, size.classes)


def _experts(plan: Plan, size: Size) -> float:
    settings = plan.loss
    if (
        not isinstance(settings, TMSettings)
        or not plan.run.steps
        or not isinstance(settings.experts, int)
    ):
        return 0
    epochs = settings.experts * (settings.max_start - 1 + settings.expert_epochs)
    return 3 * epochs * size.train * pass_flop(plan.architecture, size.shape, size.classes)


def _scoring(trial: Trial) -> float:
    plan, size, protocol = trial.distillation.plan, _size(trial.distillation), trial.protocol
    assert protocol.networks and protocol.epochs
    if protocol.model == "gp":
        raise NotImplementedError
    own = plan.architecture.as_json() if protocol.network is None else {}
    architecture = Architecture.from_options(own | protocol.as_json())
    batch = protocol.batch or BATCH
    examples = batch if isinstance(trial, FullData) else _examples(plan, size)
    passes = protocol.networks * (3 * protocol.epochs * examples + size.test)
    return passes * pass_flop(architecture, size.shape, size.classes)


def _examples(plan: Plan, size: Size) -> int:
    layout = Layout(size.shape, size.classes)
    count = PARAMETERIZATIONS[plan.run.parameterization].count(plan.storage, layout)
    if count is None:
        raise NotImplementedError
    if isinstance(plan.storage, PackedSettings):
        count = size.classes * images_per_class(plan.storage, layout, size.train)
    return plan.loss.as_json().get("points", count)


def _size(run: Distillation) -> Size:
    if run.data not in SIZES:
        data = load_source(*run.source)
        return Size(data.shape, len(data.classes), len(data.train), len(data.test))
    size, side = SIZES[run.data], run.plan.run.size
    return size._replace(shape=(size.shape[0], side, side)) if side else size

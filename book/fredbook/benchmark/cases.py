"""The pieces of work that the benchmark times, on ConvNetD3 and 28 x 28 grey images."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

import fredlib
from fredlib.distillation import pose_problem, start_loop
from fredlib.distillation.plan import Plan
from fredlib.networks.training import Trainer
from fredlib.problem import Problem
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

Work = Callable[[], object]
BATCH, EPOCH_EXAMPLES = 256, 1024


@functools.cache
def _data() -> fredlib.Dataset:
    return fredlib.load_dataset("fashion-mnist-sample")


def _problem(hardware: Hardware) -> Problem:
    return pose_problem(Plan.from_options({}), _data(), hardware)


def _trainer(problem: Problem) -> Trainer:
    return problem.trainer(problem.network, problem.network.initial_weights(0))


def forward_pass(hardware: Hardware) -> Work:
    """Features of 256 images."""
    problem = _problem(hardware)
    weights, (x, _) = problem.network.initial_weights(0), problem.fetch(torch.arange(BATCH))
    return lambda: problem.network.features(weights, x)


def training_step(hardware: Hardware) -> Work:
    """Augmentation, gradient and update for 256 images."""
    return functools.partial(_trainer(_problem(hardware)).step, torch.arange(BATCH), 0)


def expert_epoch(hardware: Hardware) -> Work:
    """An expert's epoch over 1,024 images, with fetching and normalising."""
    return functools.partial(_trainer(_problem(hardware)).epoch, EPOCH_EXAMPLES, 0)


def loop_step(hardware: Hardware, **options: object) -> Work:
    """One whole update of FreD's set of 160 images."""
    data = _data()
    if options.get("loss") == "tm":
        # Any expert costs the same to follow, so it learns from few images.
        data = dataclasses.replace(data, train=data.train.hold_out(0.06)[1])
    return step_of(data, hardware, {"k": 49, **options})


def step_of(data: fredlib.Dataset, hardware: Hardware, options: Json) -> Work:
    """One whole update of any run."""
    plan = Plan.from_options(options)
    return functools.partial(start_loop(plan, pose_problem(plan, data, hardware)).step, 1000)


def step_with(loss: str, **options: Any) -> Callable[[Hardware], Work]:
    """`loop_step` with these options, ready to be sent to another process."""
    return functools.partial(loop_step, loss=loss, **options)


class Case(NamedTuple):
    """Work to time. Its arithmetic is that of `passes` forward passes of one image."""

    prepare: Callable[[Hardware], Work]
    passes: int
    repeats: int


TIMED = {
    "forward pass, 256 images": Case(forward_pass, BATCH, 7),
    "training step, 256 images": Case(training_step, 3 * BATCH, 5),
    "expert epoch, 1,024 images": Case(expert_epoch, 3 * EPOCH_EXAMPLES, 3),
    "DM step, 256 real per class": Case(step_with("dm", real_batch=256), 2560 + 2 * 160, 3),
    "DC step, 256 real per class": Case(step_with("dc", real_batch=256), 3 * 2560 + 7 * 160, 1),
    "TM step, unroll 3": Case(step_with("tm", unroll=3, experts=1), 9 * 3 * 160, 1),
}

#: The other losses that look through the run's network, with their default batches.
OTHER_LOSSES = {
    "BPTT step, unroll 3": Case(step_with("bptt", unroll=3), 3 * 640 + 9 * 3 * 160, 1),
    "CAFE step, 1 inner step": Case(step_with("cafe", inner_steps=1), 640 + 5 * 160, 3),
    "FRePo step": Case(step_with("frepo"), 250 + 5 * 160, 3),
    "Joined GP step, width 128": Case(
        step_with("gp", kernel_width=128, real_batch=256, ridge=0.1), 250 + 2 * 160 + 3 * 64, 3
    ),
}

#: name -> the work whose peak memory is measured, on the fast engine
WEIGHED: dict[str, Callable[[Hardware], Work]] = {
    "DM step, 256 real per class": step_with("dm", real_batch=256),
    "TM step, unroll 5": step_with("tm", unroll=5, experts=1),
    "TM step, unroll 50": step_with("tm", unroll=50, experts=1),
    "BPTT step, unroll 5": step_with("bptt", unroll=5),
    "BPTT step, unroll 50": step_with("bptt", unroll=50),
}

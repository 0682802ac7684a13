"""One run: resolve the plan, start or resume the loop, take its steps, and package the set."""

import logging
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

import torch

from fredlib.data import Dataset
from fredlib.distillation import continuing, hiding
from fredlib.distillation.loop import Loop
from fredlib.distillation.packaging import package
from fredlib.distillation.plan import Plan, check_options
from fredlib.distillation.reading import read_source
from fredlib.distillation.start import pose_problem, start_loop
from fredlib.distilled import Distilled, as_distilled
from fredlib.distilled.merging import training_marks
from fredlib.losses import LOSSES
from fredlib.runtime import processes, progress
from fredlib.runtime.checkpoint import Checkpoint
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

#: Checking a step's loss makes the host wait for the device, so a GPU is checked less often.
GPU_STEPS_BETWEEN_CHECKS = 25
#: `minutes` times steps for this share of the run, or for this many seconds if that is less.
CALIBRATION_SHARE = 1 / 20
CALIBRATION_SECONDS = 10

logger = logging.getLogger(__name__)
logger.addFilter(lambda _: processes.is_first())  # the others would say the same


class Diverged(FredlibError):
    """A run left the finite numbers. `distilled` is the last set that was still sound."""

    def __init__(self, message: str, distilled: Distilled) -> None:
        super().__init__(message)
        self.distilled = distilled


def distill(
    data: Any,
    parameterization: str | None = None,
    loss: str | None = None,
    *,
    device: str | torch.device | None = None,
    engine: str | None = None,
    checkpoint: PathLike | None = None,
    label_column: str | int | None = None,
    regression: bool | None = None,
    start_from: Distilled | PathLike | None = None,
    until: int | None = None,
    **options: Any,
) -> Distilled:
    """Learn a small synthetic set from the training split of `data`.

    Args:
        data: A `Dataset`, or anything that `load_dataset` takes.
        parameterization: What is stored; by default `"packed"` under the default loss,
            `"rows"` for tables, `"pixels"` for `"elbo"`, and otherwise `"frequency"`.
        loss: What is matched; `"everyday"`, or `"table"` for tables.
        device: Where to compute; by default `"auto"`, which is a CUDA GPU if there is one.
        engine: `"fast"` (the default), `"float32"` or `"plain"`.
        checkpoint: A file to save the run in as it goes, and to resume from if it exists.
        label_column: For a table, the name or position of its labels; the last by default.
        regression: For a table, whether its labels are quantities, not classes.
        start_from: A set, or its file, whose examples the run starts from. Its settings are the
            defaults, but for the length of the run and its classes.
        until: Pause after this step of the schedule, and return the set as it stands.
        **options: `ipc`, `k`, `steps`, `seed`, `preset` and every other flag of `fredlib distill`.

    Raises:
        FredlibError: If the options or the data cannot be used.
    """
    began = monotonic()
    options = {"parameterization": parameterization, "loss": loss, **options}
    earlier = None if start_from is None else as_distilled(start_from)
    labels: Json = {"label_column": label_column, "regression": bool(regression)}
    if earlier is not None:
        options = continuing.with_settings_of(earlier, options)
        labels = continuing.how_to_load(earlier, data, **labels)
    check_options(options)
    if until is not None and (not isinstance(until, int) or until < 0):
        raise FredlibError(f"until must be a whole number of steps, not {until!r}")

    source, options = read_source(data, options, **labels)
    if earlier is not None:
        source = source.in_units_of(earlier.schema)
    plan = Plan.resolve(options, data, table=len(source.shape) == 1)
    dataset = source
    if isinstance(plan.run.classes, list):
        dataset = source.with_classes(plan.run.classes)
    problem = pose_problem(plan, dataset, Hardware.of(device, engine))
    _check_usable(plan, dataset)

    notes: Json = {}
    if plan.run.classes:
        notes["class_numbers"] = [source.classes.index(name) for name in dataset.classes]
    start = None
    if earlier is not None:
        problem.given = continuing.examples_by_class(earlier, dataset, problem)
        if earlier.is_regression:
            problem.given_targets = earlier.features()[1]
        start = continuing.copied_start(earlier, plan, dataset, problem)
        notes |= training_marks([earlier.settings]) | {"started_from": earlier.checksum[:12]}
    saved = _checkpoint_of(plan, dataset, notes, checkpoint)
    resumed = saved.load()

    loop = start_loop(plan, problem, start)
    if hiding.hides(loop.parameterization):
        hiding.check_classes_can_hide(problem, dataset)
    current_set = partial(package, plan, dataset, loop, notes)
    loop.parameterization.leave_room(lambda: len(current_set(is_draft=True).to_bytes()))
    if earlier is not None:
        continuing.keep_rounding(earlier, loop.parameterization)
    loop.check()  # so that a checkpoint starts from this state
    if resumed is None:
        steps = plan.run.steps if plan.run.minutes is None else _steps_that_fit(loop, began)
        saved.save({"steps": steps}, loop.state())  # a bad path fails now, not minutes later
    else:
        position, tensors = resumed
        steps = position["steps"]
        loop.load_state(tensors)
        logger.warning("Resuming from step %d of %d.", loop.done, steps)
    assert steps is not None
    _take_steps(loop, steps, until, saved, current_set)

    small = current_set()
    _warn_if_over_budget(small, plan)
    return small


def _check_usable(plan: Plan, data: Dataset) -> None:
    loss = LOSSES[plan.run.loss]
    if data.is_regression and not loss.handles_regression:
        raise FredlibError(f"{plan.run.loss} needs classes; a regression takes 'table' or 'elbo'")
    if all((batch == data.train.x[0]).all() for batch in data.train.x.split(256)):
        hint = "; what is transparent is read as white" if len(data.shape) == 3 else ""
        raise FredlibError(f"in {data.name}, all training examples are equal{hint}")
    if processes.count() > 1 and not loss.splits:
        logger.warning("%s does not split its steps, so every process repeats them.", plan.run.loss)


def _checkpoint_of(plan: Plan, data: Dataset, notes: Json, path: PathLike | None) -> Checkpoint:
    """The file at `path`, which only this very run may resume from."""
    identity = plan.as_json() | {"revisions": plan.revisions()}
    if "started_from" in notes:
        identity["start_from"] = notes["started_from"]
    if path is not None:
        identity["the data's checksum"] = data.train.checksum
    return Checkpoint(path, identity)


def _take_steps(
    loop: Loop,
    steps: int,
    until: int | None,
    saved: Checkpoint,
    current_set: Callable[[], Distilled],
) -> None:
    """Go on with a schedule of `steps`, to its end or to step `until`."""
    # Processes that share a run must all notice a divergence in the same step.
    checks_lazily = loop.loss.problem.device.type != "cpu" and processes.count() == 1
    between_checks = GPU_STEPS_BETWEEN_CHECKS if checks_lazily else 1
    last = steps if until is None else min(until, steps)
    for _ in progress.steps("distilling", last, loop.done):
        loop.step(steps)
        done = loop.done
        saves = done == last or saved.due()
        if (saves or done % between_checks == 0) and not loop.check():
            cause = f"too large an lr ({loop.lr:g})"
            if done == 1 and loop.run.lr is None:  # a default first step is a small one
                cause = "that the examples are blank or nearly all equal"
            message = f"the run diverged by step {done} of {steps}; the likely cause is {cause}"
            raise Diverged(message, current_set())
        if saves:
            saved.save({"steps": steps}, loop.state())


def _steps_that_fit(loop: Loop, began: float) -> int:
    """Time a few steps, undo them, and count how many fit what is left of the run's minutes."""
    assert loop.run.minutes is not None
    seconds = 60 * loop.run.minutes
    start = loop.state()

    def step_and_wait() -> None:
        loop.step(steps=10**9)
        loop.check()

    quick_began = monotonic()
    quick_steps = loop.loss.quick_steps()
    for _ in range(quick_steps):
        step_and_wait()
    seconds -= monotonic() - quick_began  # the run takes them again
    for _ in range(loop.warm_up_steps()):
        step_and_wait()
    timing_began = monotonic()
    timing_ends = timing_began + min(CALIBRATION_SECONDS, CALIBRATION_SHARE * seconds)
    timed = 0
    while timed == 0 or processes.from_first(lambda: monotonic() < timing_ends):
        step_and_wait()
        timed += 1
    now = monotonic()
    loop.load_state(start)

    seconds_per_step = (now - timing_began) / timed
    steps = processes.from_first(lambda: int((began + seconds - now) / seconds_per_step))
    if steps < 1:
        logger.warning("Setting up used all of minutes=%g; taking one step.", loop.run.minutes)
    return quick_steps + max(1, steps)


def _warn_if_over_budget(small: Distilled, plan: Plan) -> None:
    """Long class names, a whitening matrix or learnt labels can outgrow what `bits` leaves them."""
    if "bits" in small.settings:
        size = len(small.to_bytes())
        budget = 4 * small.parameterization.layout.budget(plan.storage.ipc)
        if size > budget:
            logger.warning("The file has %d bytes, which is over the budget of %d.", size, budget)

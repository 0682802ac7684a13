"""`distill`: from data and options to a distilled set."""

import logging
from time import monotonic
from typing import Any

import torch
from torch import Tensor

from fredlib.augment import Augmentation
from fredlib.data import Dataset, is_named, load_dataset
from fredlib.data.schema import match
from fredlib.distillation.loop import Loop
from fredlib.distillation.plan import TABLE_DEFAULTS as TABLE_DEFAULTS
from fredlib.distillation.plan import Plan, RunSettings, check_options
from fredlib.distillation.plan import with_table_defaults as with_table_defaults
from fredlib.distillation.presets import expand_preset
from fredlib.distilled import Distilled, as_distilled, forms
from fredlib.distilled.merging import training_marks
from fredlib.losses import LOSSES
from fredlib.parameterizations import PARAMETERIZATIONS
from fredlib.parameterizations.packed import Packed
from fredlib.parameterizations.pixels import Pixels
from fredlib.problem import Problem
from fredlib.runtime import processes, progress
from fredlib.runtime.checkpoint import Checkpoint, saved_identity
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

# Checking a step's loss makes the host wait for the device, so a GPU is checked less often.
GPU_STEPS_BETWEEN_CHECKS = 25
#: A file keeps the digests of this many of a user's training examples.
TRAIN_SAMPLE = 6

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
            `"pixels"` for tables and `"elbo"`, and otherwise `"frequency"`.
        loss: What is matched; `"portable"`, or `"dm"` for tables.
        device: Where to compute; by default `"auto"`, which is a CUDA GPU if there is one.
        engine: `"fast"` (the default), `"float32"` or `"plain"`.
        checkpoint: A file to save the run in as it goes, and to resume from if it exists.
        label_column: For a table, the name or position of its labels; the last by default.
        regression: For a table, whether its labels are quantities, not classes.
        start_from: A set, or its file, whose examples the run starts from. Unless
            `parameterization` names another form, its settings for storage are the defaults.
        until: Pause after this step of the schedule, and return the set as it stands.
        **options: `ipc`, `k`, `steps`, `seed`, `preset` and every other flag of `fredlib distill`.

    Raises:
        FredlibError: If the options or the data cannot be used.
    """
    began = monotonic()
    options = {"parameterization": parameterization, "loss": loss, **options}
    earlier = None if start_from is None else as_distilled(start_from)
    options = options if earlier is None else _with_storage_of(earlier, options)
    if options.get("loss") is None and saved_identity(checkpoint).get("loss") == "gp":
        options["loss"] = "gp"  # an earlier release began it under its own default
    check_options(options)
    if until is not None and (not isinstance(until, int) or until < 0):
        raise FredlibError(f"until must be a whole number of steps, not {until!r}")
    size = RunSettings.from_options(expand_preset(options, data)).size
    dataset = load_dataset(data, size=size, label_column=label_column, regression=bool(regression))
    plan = Plan.from_options(options, data, table=len(dataset.shape) == 1)
    source_classes = dataset.classes
    if isinstance(plan.run.classes, list):
        dataset = dataset.with_classes(plan.run.classes)
    if dataset.is_regression and not LOSSES[plan.run.loss].handles_regression:
        raise FredlibError(f"{plan.run.loss} needs classes; for a regression use loss='elbo'")
    problem = pose_problem(plan, dataset, Hardware.of(device, engine))
    if all((batch == dataset.train.x[0]).all() for batch in dataset.train.x.split(256)):
        hint = "; what is transparent is read as white" if len(dataset.shape) == 3 else ""
        raise FredlibError(f"in {dataset.name}, all training examples are equal{hint}")
    identity = plan.as_json() | {"revisions": plan.revisions()}
    notes: Json = {}
    if plan.run.classes:
        notes["class_numbers"] = list(map(source_classes.index, dataset.classes))
    if earlier is not None:
        notes |= training_marks([earlier.settings])
        problem.given = _examples_by_class(earlier, dataset, problem)
        notes["started_from"] = identity["start_from"] = earlier.checksum[:12]
    if checkpoint is not None:
        identity["the data's checksum"] = dataset.train.checksum
    saved = Checkpoint(checkpoint, identity)
    resumed = saved.load()
    if processes.count() > 1 and not LOSSES[plan.run.loss].splits:
        logger.warning("%s does not split its steps, so every process repeats them.", plan.run.loss)
    loop = start_loop(plan, problem)
    if isinstance(stored := loop.parameterization, Packed) and stored.settings.bytes:
        stored.make_room(len(package(plan, dataset, loop, notes).to_bytes()))
        loop.check()  # so that this is the state that a checkpoint starts from
    if resumed is not None:
        steps = resumed[0]["steps"]
        loop.load_state(resumed[1])
        logger.warning("Resuming from step %d of %d.", loop.done, steps)
    else:
        steps = plan.run.steps if plan.run.minutes is None else _steps_that_fit(loop, began)
        saved.save({"steps": steps}, loop.state())  # a bad path fails now, not minutes later

    # Processes must all notice a divergence in the same step.
    lazily = problem.device.type != "cpu" and processes.count() == 1
    between_checks = GPU_STEPS_BETWEEN_CHECKS if lazily else 1
    last = steps if until is None else min(until, steps)
    for _ in progress.steps("distilling", last, loop.done):
        loop.step(steps)
        save = (done := loop.done) == last or saved.due()
        if (save or done % between_checks == 0) and not loop.check():
            cause = f"too large an lr ({loop.lr:g})"
            if done == 1 and plan.run.lr is None:  # a default first step is a small one
                cause = "that the examples are blank or nearly all equal"
            raise Diverged(
                f"the run diverged by step {done} of {steps}; the likely cause is {cause}",
                package(plan, dataset, loop, notes),
            )
        if save:
            saved.save({"steps": steps}, loop.state())
    small = package(plan, dataset, loop, notes)
    if "bits" in small.settings:
        size, budget = len(small.to_bytes()), 4 * problem.layout.budget(plan.storage.ipc)
        if size > budget:  # long class names, a whitening matrix or learnt labels
            logger.warning("The file has %d bytes, which is over the budget of %d.", size, budget)
    return small


def _with_storage_of(earlier: Distilled, options: Json) -> Json:
    form, settings = forms.describe(earlier.parameterization).values()
    given = {name: value for name, value in options.items() if value is not None}
    wanted = given.get("parameterization", "packed" if "bytes" in given else form)
    if form not in PARAMETERIZATIONS or wanted != form:
        return options
    if given.keys() & {"ipc", "bytes", "rate"}:  # another budget holds another count
        settings = {n: settings[n] for n in settings if n not in ("ipc", "bytes", "images")}
    inherited = {"parameterization": form, "size": earlier.settings.get("size"), "init": None}
    return settings | inherited | given


def _examples_by_class(earlier: Distilled, data: Dataset, problem: Problem) -> dict[int, Tensor]:
    """The earlier set's examples of each class that the data have too, normalised for this run."""
    numbers, (x, y) = match(earlier.classes, data.classes), earlier.decode()
    if earlier.shape != data.shape or max(numbers) < 0 or data.is_regression:
        raise FredlibError(f"cannot start from {earlier}: it shares no class or shape with {data}")
    if left := [name for name, number in zip(earlier.classes, numbers, strict=True) if number < 0]:
        logger.warning("This run leaves out the classes %s; merge the files to keep them.", left)
    x = problem.normalisation(x.to(problem.device))
    return {number: x[y == label] for label, number in enumerate(numbers) if number >= 0}


def pose_problem(plan: Plan, data: Dataset, hardware: Hardware) -> Problem:
    """The part of `data` and `plan` that methods are allowed to see."""
    data.require_training_split()
    scaling = data.normalisation.with_zca(data.train.x) if plan.run.zca else data.normalisation
    augment = Augmentation.parse(plan.run.augment, data.shape)
    classes, seed = len(data.classes), plan.run.seed
    return Problem(data.train, classes, scaling, plan.architecture, augment, hardware, seed)


def start_loop(plan: Plan, problem: Problem) -> Loop:
    """The loop before its first step."""
    kind = PARAMETERIZATIONS[plan.run.parameterization]
    loss = LOSSES[plan.run.loss](plan.loss, problem, plan.storage.ipc)
    chosen = loss.starting_examples() if kind is Pixels and plan.storage.init == "random" else None
    if chosen is not None and problem.given:
        raise FredlibError(f"{plan.run.loss} chooses its own start here, so it takes no start_from")
    if chosen is None:
        stored = kind.start(plan.storage, problem)
    else:
        stored = Pixels(plan.storage, problem.layout, {"pixels": chosen[None]})
    loss.begin(stored.examples().detach())
    return Loop(stored, loss, plan.run)


def _steps_that_fit(loop: Loop, began: float) -> int:
    """Time a few steps, undo them, and count how many fit what is left of the run's minutes."""
    assert loop.run.minutes is not None
    seconds, start, marks = 60 * loop.run.minutes, loop.state(), [monotonic()]
    while processes.from_first(
        lambda: len(marks) < 3 or marks[-1] - marks[1] < min(10, seconds / 20)
    ):
        loop.step(steps=10**9)
        loop.check()
        marks.append(monotonic())
    loop.load_state(start)
    seconds_per_step = (marks[-1] - marks[1]) / (len(marks) - 2)  # the first step warms up
    steps = processes.from_first(lambda: int((began + seconds - marks[-1]) / seconds_per_step))
    if steps < 1:
        logger.warning("Setting up used all of minutes=%g; taking one step.", loop.run.minutes)
    return max(1, steps)


def package(plan: Plan, data: Dataset, loop: Loop, notes: Json | None = None) -> Distilled:
    """The set as it stands, with `notes` among its settings. The loop can go on afterwards."""
    with torch.no_grad():
        final = loop.parameterization.finish()
        examples, fit = loop.loss.conclude(*final.decode())
        if examples is not None:
            final = Pixels(final.settings, final.layout, {"pixels": examples[None]})
    stored = {name: tensor.detach().cpu().clone() for name, tensor in final.stored.items()}
    problem = loop.loss.problem
    recipe = plan.architecture.as_json() | {"augment": str(problem.augment), "lr": 0.01}
    settings = plan.as_json() | loop.parameterization.settings.as_json() | data.schema.as_json()
    if data.held_out:  # lets `evaluate` know this source again
        settings["train_checksum"] = data.held_out
    if data.held_out or (
        data.inferred and not is_named(data.name)
    ):  # and notice its examples in any other
        settings["train_sample"] = data.train.digests(-(-len(data.train) // TRAIN_SAMPLE))
    settings |= (notes or {}) | training_marks([settings, notes or {}])
    return Distilled(
        type(final)(final.settings, final.layout, stored),
        data.classes,
        problem.normalisation.to(torch.device("cpu")),
        recipe | loop.loss.recipe(),
        {"data": data.name, **settings, "steps": loop.done, "lr": loop.lr},
        loop.losses,
        fit=fit,
    )

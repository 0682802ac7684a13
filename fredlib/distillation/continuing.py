"""`start_from`: a run that goes on from an earlier set, by default with that set's settings."""

import dataclasses
import logging
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from fredlib.data import Dataset
from fredlib.data.loading import holds_table
from fredlib.data.matching import match
from fredlib.distillation.plan import IMPLIES, Plan
from fredlib.distilled import Distilled
from fredlib.losses import LOSSES
from fredlib.networks import Architecture
from fredlib.parameterizations import PARAMETERIZATIONS, Parameterization
from fredlib.parameterizations.packed import Packed
from fredlib.problem import Problem
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

#: These forms cannot recover their numbers from their examples, but learn just what they store.
COPIED_FORMS = {"idc", "pca", "haba", "addressing"}

logger = logging.getLogger(__name__)


def with_settings_of(earlier: Distilled, options: Json) -> Json:
    """`options`, with the earlier set's settings as their defaults.

    A form, a loss or a network that the options replace takes its settings with it. The length of
    the run and its classes are never inherited.
    """
    given = {name: value for name, value in options.items() if value is not None}
    asked = dict(given)
    for name in given.keys() & IMPLIES:
        asked = IMPLIES[name] | asked

    inherited = _storage(earlier, asked) | _picked(earlier, ["size"])
    if "preset" not in given:
        inherited |= _picked(earlier, ["zca", "augment", "seed"])
        inherited |= _loss(earlier, asked) | _network(earlier, asked)
    if "parameterization" not in inherited:
        inherited.pop("points", None)
    is_unchanged = all(given.get(name, value) == value for name, value in inherited.items())
    keeps_methods = "parameterization" in inherited and "loss" in inherited
    if keeps_methods:
        inherited |= _picked(earlier, ["init"])
    if is_unchanged and keeps_methods and "optimizer" not in given:
        inherited |= _picked(earlier, ["optimizer", "lr"])  # it suits only the run that had it
    for name in _replaced_budget(inherited, given):
        inherited.pop(name, None)

    for name, value in inherited.items():
        if name not in given and str(value).startswith("module:"):
            raise FredlibError(
                f"the set was made with your own {name}, which is not in its file; pass it again"
            )
    return inherited | given


def _picked(earlier: Distilled, names: Iterable[str]) -> Json:
    return {name: earlier.settings[name] for name in names if name in earlier.settings}


def _storage(earlier: Distilled, asked: Json) -> Json:
    form = earlier.form
    if form not in PARAMETERIZATIONS or asked.get("parameterization", form) != form:
        return {}
    if form == "rows" and asked.get("loss", "table") != "table":  # no other loss learns them
        return {}
    settings = earlier.parameterization.settings.as_json()
    own = PARAMETERIZATIONS[form].Settings.names()
    kept = {name: value for name, value in settings.items() if name in own and name != "init"}
    return kept | {"parameterization": form}


def _loss(earlier: Distilled, asked: Json) -> Json:
    loss = earlier.settings.get("loss")
    if loss not in LOSSES or asked.get("loss", loss) != loss:
        return {}
    return _picked(earlier, ["loss", *LOSSES[loss].Settings.names()])


def _network(earlier: Distilled, asked: Json) -> Json:
    network = earlier.settings.get("network")
    loss = earlier.settings.get("loss")
    # Some losses choose their own network, so it goes with the loss.
    if asked.get("network", network) != network or asked.get("loss", loss) != loss:
        return {}
    if "backbone" in earlier.settings:  # it took the network's place
        return {}
    return _picked(earlier, Architecture.names())


def _replaced_budget(inherited: Json, given: Json) -> list[str]:
    """Another budget holds another count of examples, and so does another rate."""
    changed = {name for name, value in given.items() if inherited.get(name) != value}
    if changed & {"ipc", "bytes", "class_bytes", "points"}:
        return ["ipc", "bytes", "points", "images"]
    return ["images"] if "rate" in changed else []


def how_to_load(earlier: Distilled, source: Any, label_column: Any, regression: bool) -> Json:
    """The keywords of `load_dataset` that give the source the earlier set's labels."""
    if label_column is None and holds_table(source):
        label_column = earlier.schema.label_column
    return {"label_column": label_column, "regression": regression or earlier.is_regression}


def examples_by_class(earlier: Distilled, data: Dataset, problem: Problem) -> dict[int, Tensor]:
    """The earlier set's examples of each class that the data have too, normalised for this run.

    A regression counts as one class.
    """
    numbers = [0] if earlier.is_regression else match(earlier.classes, data.classes)
    is_same_task = earlier.shape == data.shape and earlier.is_regression == data.is_regression
    if not is_same_task or max(numbers) < 0:
        raise FredlibError(f"cannot start from {earlier}: it shares no class or shape with {data}")
    _check_columns(earlier, data)
    left_out = [name for name, number in zip(earlier.classes, numbers, strict=True) if number < 0]
    if left_out:
        logger.warning(
            "This run leaves out the classes %s; merge the files to keep them.", left_out
        )
    x, y = _unclipped(earlier).features()
    x = problem.normalisation(x.to(problem.device))
    if earlier.is_regression:
        return {0: x}
    return {number: x[y == label] for label, number in enumerate(numbers) if number >= 0}


def _check_columns(earlier: Distilled, data: Dataset) -> None:
    ours = earlier.schema
    theirs = data.schema
    both_are_named = ours.columns and theirs.columns
    if both_are_named and (ours.columns, ours.categories) != (theirs.columns, theirs.categories):
        raise FredlibError(f"cannot start from {earlier}: {data.name} has other columns or values")


def _unclipped(earlier: Distilled) -> Distilled:
    """A packed set without its clip, which spreads over all frequencies and would cost bytes."""
    packed = earlier.parameterization
    if not isinstance(packed, Packed):
        return earlier
    stored = {name: tensor for name, tensor in packed.stored.items() if name != "bounds"}
    return dataclasses.replace(
        earlier, parameterization=Packed(packed.settings, packed.layout, stored)
    )


def copied_start(
    earlier: Distilled, plan: Plan, data: Dataset, problem: Problem
) -> Parameterization | None:
    """The earlier set's very numbers, if they mean the same in this run."""
    stored = earlier.parameterization
    if earlier.form != plan.run.parameterization or earlier.form not in COPIED_FORMS:
        return None
    if dataclasses.replace(stored.settings, init=plan.storage.init) != plan.storage:
        return None
    x, _ = earlier.decode(normalised=True)
    in_this_run = problem.normalisation(earlier.features()[0].to(problem.device))
    if earlier.classes != data.classes or not torch.allclose(x, in_this_run.cpu(), atol=1e-3):
        return None
    copies = {name: each.to(problem.device, copy=True) for name, each in stored.stored.items()}
    return type(stored)(plan.storage, problem.layout, copies)


def keep_rounding(earlier: Distilled, started: Parameterization) -> None:
    """Packed coefficients are multiples of their step, and any other would round them again."""
    packed = earlier.parameterization
    if not (isinstance(packed, Packed) and isinstance(started, Packed)):
        return
    settings = dataclasses.replace(packed.settings, init=started.settings.init)
    if settings == started.settings and packed.layout == started.layout:
        started.state["step"] = packed.stored["step"].to(started.state["step"], copy=True)

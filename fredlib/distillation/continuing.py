"""`start_from`: a run that begins with the examples of an earlier set."""

import logging

from torch import Tensor

from fredlib.data import Dataset
from fredlib.data.schema import match
from fredlib.distilled import Distilled, forms
from fredlib.parameterizations import PARAMETERIZATIONS
from fredlib.problem import Problem
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

logger = logging.getLogger(__name__)


def with_storage_of(earlier: Distilled, options: Json) -> Json:
    """`options`, with the earlier set's storage as their defaults unless they ask for another."""
    form, settings = forms.describe(earlier.parameterization).values()
    given = {name: value for name, value in options.items() if value is not None}
    wanted = given.get("parameterization", "packed" if "bytes" in given else form)
    if form not in PARAMETERIZATIONS or wanted != form:
        return options
    if given.keys() & {"ipc", "bytes", "rate"}:  # another budget holds another count
        settings = {n: settings[n] for n in settings if n not in ("ipc", "bytes", "images")}
    inherited = {"parameterization": form, "size": earlier.settings.get("size"), "init": None}
    return settings | inherited | given


def examples_by_class(earlier: Distilled, data: Dataset, problem: Problem) -> dict[int, Tensor]:
    """The earlier set's examples of each class that the data have too, normalised for this run."""
    numbers = match(earlier.classes, data.classes)
    if earlier.shape != data.shape or max(numbers) < 0 or data.is_regression:
        raise FredlibError(f"cannot start from {earlier}: it shares no class or shape with {data}")
    left_out = [name for name, number in zip(earlier.classes, numbers, strict=True) if number < 0]
    if left_out:
        logger.warning(
            "This run leaves out the classes %s; merge the files to keep them.", left_out
        )
    x, y = earlier.decode()
    x = problem.normalisation(x.to(problem.device))
    return {number: x[y == label] for label, number in enumerate(numbers) if number >= 0}

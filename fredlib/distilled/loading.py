"""Reads a distilled set from its file."""

import logging
import math
import os
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from fredlib.augment import Augmentation
from fredlib.data import Normalisation
from fredlib.distilled import forms
from fredlib.distilled.small import FORMAT_VERSION, HEADER_KEY, Distilled
from fredlib.gp.fit import Fit
from fredlib.networks import Architecture
from fredlib.problem import Layout
from fredlib.registry import register_installed
from fredlib.runtime import limits
from fredlib.runtime.checkpoint import under
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.files import PathLike, read_tensors
from fredlib.runtime.settings import Json

#: For each built-in form, the tensor that has one row per class.
_BY_CLASS = {"pixels": "pixels", "frequency": "masks", "idc": "tiles", "pca": "coordinates"}
_BY_CLASS |= {"haba": "bases", "addressing": "addresses"}
_CHOICES = {"optimizer": ("sgd", "adam"), "labels": ("soft", "hard", "means")}

logger = logging.getLogger(__name__)


class _WithinLimit(TorchFunctionMode):
    """Refuses any step of a decoding whose result is too large."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if isinstance(result, Tensor):
            limits.check_decoded(result.numel())
        return result


def load_distilled(path: PathLike) -> Distilled:
    """Read a file written by `Distilled.save`. It needs no data set and runs no code."""
    if not isinstance(path, str | os.PathLike):
        raise FredlibError(
            f"a distilled set is a Distilled or its file's path, not a {type(path).__name__}; to "
            "score your own tensors, write them with torch.save and use import_distilled"
        )
    register_installed()
    header, tensors = read_tensors(path, HEADER_KEY)
    with reading(path):
        if header["format"] > FORMAT_VERSION:
            raise FredlibError(f"{path} was written by a newer fredlib; upgrade to read it")
        classes = tuple(header["classes"])
        mean, std = (torch.tensor(header[name], dtype=torch.float32) for name in ("mean", "std"))
        normalisation = Normalisation(mean, std, tensors.pop("whitening", None))
        layout = Layout(tuple(torch.Size(header["shape"])), len(classes))
        fit = Fit.from_file(header["fit"], under("fit", tensors)) if "fit" in header else None
        tensors = {name: tensor for name, tensor in tensors.items() if not name.startswith("fit/")}
        limits.check_example(layout.shape)
        with _WithinLimit():  # on the meta device, which allocates nothing
            shapes = {n: t.to("meta") if t.is_floating_point() else t for n, t in tensors.items()}
            forms.restore(header, layout, shapes).examples()
        stored = forms.restore(header, layout, tensors)
        recipe, settings, versions = header["recipe"], header["settings"], header["versions"]
        distilled = Distilled(stored, classes, normalisation, recipe, settings, [], versions, fit)
        for fault, is_sound in _conditions(distilled, header):
            if not is_sound:
                raise FredlibError(f"{path} is damaged: {fault}")
    if distilled.privacy == "unverified":
        logger.warning(
            "The privacy guarantee of %s is unverified: one private example may have changed how "
            "the others were read. Distil it again before you share it.",
            path,
        )
    return distilled


def as_distilled(small: Distilled | PathLike) -> Distilled:
    """A set itself, or the one in a file."""
    return small if isinstance(small, Distilled) else load_distilled(small)


def _conditions(small: Distilled, header: Json) -> Iterator[tuple[str, Any]]:
    """Each way in which a file can contradict itself, and whether it is free of that."""
    shape, count, recipe, fit = small.shape, len(small.classes), small.recipe, small.fit
    columns = list(zip(small.schema.columns, small.schema.categories, strict=True))
    names = [*small.classes, *(text for title, known in columns for text in (title, *known))]
    names += small.settings.get("train_sample", [])
    yield "a name is no text", names == list(map(str, names)) and type(header["classes"]) is list
    yield "its checksum is no text", isinstance(small.settings.get("train_checksum", ""), str)
    yield "its size is no number", isinstance(small.settings.get("size") or 0, int)
    fewest = 1 if small.settings.get("classes") else 2
    yield "it has too few classes", count == 1 if small.is_regression else count >= fewest
    mean, std, whitening = vars(small.normalisation).values()
    yield "mean and std do not fit its channels", mean.shape == std.shape in (shape[:1], (1,))
    yield "its std is not above 0", (std > 0).all()
    yield "its whitening matrix is missing", whitening is not None or not small.settings.get("zca")
    (x, y), labels = small.decode(normalised=True), small.labels
    yield "it has no examples of the stated shape", len(x) and x.shape[1:] == shape
    values = [small.normalisation.invert(x), y, *(fit.tensors.values() if fit else [])]
    yield "it holds NaN or infinity", all(tensor.isfinite().all() for tensor in values)
    yield "its examples are not float32", x.itemsize == 4
    if labels is None:
        rows = small.parameterization.stored.get(_BY_CLASS.get(header["form"], ""), small.classes)
        # A loss that chooses its own start keeps all in one row. A cut leaves one class's share.
        in_one_row = len(rows) == 1 and len(x) != small.parameterization.settings.ipc
        yield "its examples do not match its classes", len(rows) == count or in_one_row
        yield "its classes differ in size", len(x) % count == 0 or header["form"] == "merged"
        has_own = small.settings.get("loss") == "elbo" or small.settings.get("learn_labels")
        yield "its labels are missing", not (has_own or small.is_regression)
    elif fit:
        yield "its labels do not match its examples", labels.shape == (len(x), count)
        scales = [fit.temperature, *(fit.target_scale or ())[1:]]
        yield "its labels have no scale", all(0 < scale < math.inf for scale in scales)
    width = sum(len(known) or 1 for _, known in columns)
    yield "its columns do not match its examples", not columns or (width,) == shape
    # These two refuse what they do not know. A user's own network is no part of the file.
    Augmentation.parse(recipe["augment"].strip(), shape)
    Architecture.from_options({} if recipe["network"].startswith("module:") else recipe)
    numbers = [recipe["lr"], recipe.get("width") or 1, recipe.get("depth") or 1]
    yield "its lr, width or depth is out of range", all(0 < number < 2**31 for number in numbers)
    for name in recipe.keys() - {"augment", "lr", *Architecture.names()}:
        yield f"its recipe has {name}={recipe[name]!r}", recipe[name] in _CHOICES.get(name, ())

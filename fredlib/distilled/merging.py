"""`merge`: several distilled sets as one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from fredlib.distilled.forms import Merged, MergedSettings, describe
from fredlib.distilled.loading import as_distilled
from fredlib.distilled.small import Distilled
from fredlib.problem import Layout
from fredlib.runtime.checkpoint import prefixed
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.settings import Json


def merge(sets: Sequence[Distilled | PathLike]) -> Distilled:
    """One set with every example of these. Classes of the same name become one class.

    The normalisation and the recipe are those of the first. Classes of one source keep its order;
    any others are in the order in which they first appear.

    Args:
        sets: Two or more distilled sets, or the paths of their files.
    """
    if not isinstance(sets, list | tuple) or len(sets) < 2:
        raise FredlibError("merge takes a list of at least two sets")
    parts = [as_distilled(each) for each in sets]
    _check_mergeable(parts)
    first = parts[0]
    settings = _shared_settings(parts) | training_marks([part.settings for part in parts])

    classes = list(dict.fromkeys(name for part in parts for name in part.classes))
    places: dict[str, int] = {}
    for part in parts:
        places |= _places_in_source(part)
    have_one_source = "data" in settings and len(set(places.values())) == len(classes)
    if have_one_source:
        classes.sort(key=lambda name: places[name])
    if any("class_numbers" in part.settings for part in parts):
        settings["class_numbers"] = [places[name] for name in classes]

    stored = {"affine": torch.stack([_scale_and_shift(part, first) for part in parts])}
    described = []
    for number, part in enumerate(parts):
        stored |= prefixed(str(number), part.parameterization.stored)
        labels = [classes.index(name) for name in part.classes]
        described.append(describe(part.parameterization) | {"classes": labels})
    whole = Merged(MergedSettings(parts=described), Layout(first.shape, len(classes)), stored)
    return Distilled(whole, tuple(classes), first.normalisation, first.recipe, settings)


def _check_mergeable(parts: list[Distilled]) -> None:
    first = parts[0]
    for number, part in enumerate(parts, 1):
        if part.fit is not None or part.normalisation.whitening is not None:
            raise FredlibError(f"set {number} has fitted labels or whitening, so it cannot merge")
        if part.shape != first.shape or part.schema != first.schema:
            raise FredlibError(
                f"set {number} has other columns or another shape than the first: {part.shape} "
                f"against {first.shape}"
            )


def _shared_settings(parts: list[Distilled]) -> Json:
    return {
        name: value
        for name, value in parts[0].settings.items()
        if all(part.settings.get(name) == value for part in parts)
    }


def _places_in_source(part: Distilled) -> dict[str, int]:
    """The number that each of its classes has in the data that it was distilled from."""
    numbers = part.settings.get("class_numbers") or range(len(part.classes))
    return dict(zip(part.classes, numbers, strict=True))


def _scale_and_shift(part: Distilled, first: Distilled) -> Tensor:
    """(2, C): scale * x + shift takes the part's normalised examples to the first set's space."""
    std = first.normalisation.std.expand(first.shape[0])
    scale = part.normalisation.std / std
    shift = (part.normalisation.mean - first.normalisation.mean) / std
    return torch.stack([scale, shift])


def training_marks(each: list[Json]) -> Json:
    """The digests of training data in these sets' settings, joined, for a set made from them.

    By these, `evaluate` notices that it is given the training data as the test data.
    """
    marks: Json = {}
    for name in ("train_checksum", "train_signature"):  # each is words with spaces between
        words = [word for settings in each for word in settings.get(name, "").split()]
        marks[name] = " ".join(dict.fromkeys(words))
    digests = [digest for settings in each for digest in settings.get("train_sample", [])]
    marks["train_sample"] = list(dict.fromkeys(digests))
    return {name: value for name, value in marks.items() if value}

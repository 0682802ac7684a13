"""`merge`: several distilled sets as one."""

from collections.abc import Sequence

import torch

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
    parts = list(map(as_distilled, sets))
    first = parts[0]
    for number, part in enumerate(parts, 1):
        if part.fit is not None or part.normalisation.whitening is not None:
            raise FredlibError(f"set {number} has fitted labels or whitening, so it cannot merge")
        if (part.shape, part.schema) != (first.shape, first.schema):
            raise FredlibError(
                f"set {number} has other columns or another shape than the first: {part.shape} "
                f"against {first.shape}"
            )
    each = [part.settings for part in parts]
    settings = {n: value for n, value in each[0].items() if all(s.get(n) == value for s in each)}
    settings |= training_marks(each)
    classes = list(dict.fromkeys(name for part in parts for name in part.classes))
    places = {name: at for part in parts for name, at in _places(part).items()}
    if "data" in settings and len(set(places.values())) == len(classes):  # one source
        classes.sort(key=places.__getitem__)
    if any("class_numbers" in s for s in each):
        settings["class_numbers"] = [places[name] for name in classes]
    mean, std = first.normalisation.mean, first.normalisation.std.expand(first.shape[0])
    affine = [(p.normalisation.std / std, (p.normalisation.mean - mean) / std) for p in parts]
    stored, described = {"affine": torch.stack(list(map(torch.stack, affine)))}, []
    for number, part in enumerate(parts):
        stored |= prefixed(str(number), part.parameterization.stored)
        labels = {"classes": list(map(classes.index, part.classes))}
        described.append(describe(part.parameterization) | labels)
    whole = Merged(MergedSettings(parts=described), Layout(first.shape, len(classes)), stored)
    return Distilled(whole, tuple(classes), first.normalisation, first.recipe, settings)


def _places(part: Distilled) -> dict[str, int]:
    """Where its classes are in its source."""
    numbers = part.settings.get("class_numbers") or range(len(part.classes))
    return dict(zip(part.classes, numbers, strict=True))


def training_marks(each: list[Json]) -> Json:
    """From several sets' settings, all by which `evaluate` knows their training data again."""
    checksums = dict.fromkeys(c for s in each for c in s.get("train_checksum", "").split())
    sample = dict.fromkeys(digest for s in each for digest in s.get("train_sample", []))
    known = {"train_checksum": " ".join(checksums), "train_sample": list(sample)}
    return {name: value for name, value in known.items() if value}

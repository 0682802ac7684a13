"""Checks that real data belong to a set, and gives them the set's classes."""

import dataclasses
import logging

import torch

from fredlib.data import Dataset, Split
from fredlib.data.matching import match
from fredlib.data.schema import TableSchema
from fredlib.distilled import Distilled
from fredlib.runtime.errors import FredlibError

#: By Chebyshev's inequality, at most 1% of the training values lie this many deviations out.
FAR = 10
#: Most pixels may be black on either scale, so for them a few values that are very far suffice.
VERY_FAR, VERY_FAR_SHARE = 50, 0.05
#: Test examples that vary by less than this share of the training deviation look blank.
FLAT = 0.01

logger = logging.getLogger(__name__)


def as_task_of(distilled: Distilled, data: Dataset) -> Dataset:
    """The data with the set's class numbers and channels, in every split."""
    data = without_other_classes(distilled, data)
    is_grey_for_colour = len(data.shape) == 3 and data.shape[0] == 1 and distilled.shape[0] == 3
    shape = (3, *data.shape[1:]) if is_grey_for_colour else data.shape
    if shape != distilled.shape:
        raise _mismatch(distilled, data)
    numbers = _class_numbers(distilled, data)
    _check_columns(distilled.schema, data)
    data = data.in_units_of(distilled.schema)

    if is_grey_for_colour:
        data = data.map_splits(lambda split: Split(split.x.expand(-1, *shape), split.y))
    if numbers is not None:
        data = data.map_splits(lambda split: Split(split.x, numbers[split.y]))
    data = dataclasses.replace(
        data, classes=distilled.classes, published_normalisation=distilled.normalisation
    )
    _check_scale(data)
    return data


def without_other_classes(distilled: Distilled, data: Dataset) -> Dataset:
    """If the set was made for chosen classes, the data of those classes only."""
    if "class_numbers" not in distilled.settings:
        return data
    shared = [data.classes[n] for n in match(distilled.classes, data.classes) if n >= 0]
    return data.with_classes(shared) if 0 < len(shared) < len(data.classes) else data


def _class_numbers(distilled: Distilled, data: Dataset) -> torch.Tensor | None:
    """The set's number for each class of the data, or `None` if they keep their numbers."""
    if data.is_regression != distilled.is_regression:
        raise _mismatch(distilled, data)
    if data.is_regression or data.classes == distilled.classes:
        return None
    numbers = match(data.classes, distilled.classes)
    unknown = [name for name, number in zip(data.classes, numbers, strict=True) if number < 0]
    if not unknown:
        return torch.tensor(numbers)
    known_ones_in_place = all(number in (-1, place) for place, number in enumerate(numbers))
    if len(data.classes) != len(distilled.classes) or not known_ones_in_place:
        raise _mismatch(distilled, data, f", such as {unknown[:5]}")
    if not (_are_numbers(data.classes) or _are_numbers(distilled.classes)):
        raise FredlibError(
            f"{data.name} has the classes {unknown[:5]}, which the set lacks; if they are among "
            f"its {list(distilled.classes[:10])}, give them those names"
        )
    logger.warning("%s has other classes, such as %s; all go by number.", data.name, unknown[:5])
    return None


def _are_numbers(classes: tuple[str, ...]) -> bool:
    """Whether the classes have no names of their own."""
    return all(name.removeprefix("-").isdecimal() for name in classes)


def _mismatch(distilled: Distilled, data: Dataset, detail: str = "") -> FredlibError:
    return FredlibError(
        f"the set has {len(distilled.classes)} classes of shape {distilled.shape}, but {data.name} "
        f"has {len(data.classes)} of shape {data.shape}{detail}"
    )


def _check_columns(schema: TableSchema, data: Dataset) -> None:
    """A table that was loaded by itself has its own columns and categories."""
    places = match(data.columns, schema.columns)
    for place, (ours, theirs) in enumerate(zip(schema.columns, data.columns, strict=False)):
        if ours != theirs and places[place] != place:
            raise FredlibError(f"{data.name} has the column {theirs!r} where the set has {ours!r}")
    for name, known, own in zip(schema.columns, schema.categories, data.categories, strict=False):
        if match(own, known) != list(range(len(known))):
            raise FredlibError(f"column {name!r} of {data.name} has other categories than the set")


def _check_scale(data: Dataset) -> None:
    """Refuse test examples in other units than the set's, since their score would mean nothing."""
    sample = data.normalisation(data.test.x[:256])
    is_table = len(data.shape) == 1
    is_mostly_far = sample.abs().median() > FAR
    is_partly_very_far = (sample.abs() > VERY_FAR).float().mean() > VERY_FAR_SHARE
    is_flat = 0 < sample.std() < FLAT
    # One outlier or one constant column can make an honest table flat, or partly far.
    if is_mostly_far or (not is_table and (is_partly_very_far or is_flat)):
        raise FredlibError(
            f"{data.name} is not on the scale of the data that the set was distilled from; "
            "give both the same units (is one 0-1 and the other 0-255?)"
        )
    if is_flat:
        logger.warning("%s varies far less than the set's source. Are its units equal?", data.name)

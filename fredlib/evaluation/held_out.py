"""Chooses the examples that a set is scored on, and gives them the set's columns and classes."""

import logging
import os
from pathlib import Path
from typing import Any

import torch

from fredlib.data import Dataset, Split, is_named, load_dataset, tables
from fredlib.distilled import Distilled
from fredlib.runtime.errors import FredlibError

#: How far normalised test examples may stray from mean 0 and deviation 1 without a warning.
USUAL_SCALE = 10

logger = logging.getLogger(__name__)


def load_test_data(
    distilled: Distilled, source: Any, size: int | None, label_column: str | int | None
) -> Dataset:
    """A source's test split. Without one: what `distill` held out of it, or else all of it."""
    settings, is_path = distilled.settings, isinstance(source, str | os.PathLike)
    size = size or settings.get("size") or folder_size(source, distilled.shape)
    if label_column is None and tables.is_table(source):
        label_column = distilled.schema.label_column
    regression = distilled.is_regression

    def load() -> Dataset:
        return load_dataset(source, size=size, label_column=label_column, regression=regression)

    if isinstance(source, Dataset) or (isinstance(source, str) and is_named(source)):
        return load()
    same_name = is_path and settings.get("data") in (Path(source).stem, Path(source).resolve().name)
    try:
        data = None if is_path and tables.is_table(source) and not same_name else load()
    except FredlibError:
        if same_name or not tables.is_table(source):
            raise
        data = None  # a test table need not be fit for training
    if data and data.held_out in (None, settings.get("train_checksum")):
        return data
    if data and same_name:
        logger.warning(
            "%s may have changed since it was distilled. If so, its held-out fifth now includes "
            "training examples, and the score is too high.",
            data.name,
        )
        return data
    logger.warning("This is not the source that was distilled, so all of it is the test split.")
    if data is None or tables.is_table(source):
        gaps = distilled.normalisation.mean
        return tables.as_test_table(source, label_column, regression, settings, gaps)
    whole = Split(torch.cat([data.train.x, data.test.x]), torch.cat([data.train.y, data.test.y]))
    return Dataset.test_only(data.name, whole, data.classes)


def folder_size(source: Any, shape: tuple[int, ...]) -> int | None:
    """The `size` at which a user's folder matches square images of this shape."""
    is_folder = isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir()
    is_square = len(shape) == 3 and shape[1] == shape[2]
    return shape[1] if is_folder and is_square and not is_named(str(source)) else None


def as_task_of(distilled: Distilled, data: Dataset) -> Dataset:
    """The data with the set's own class numbers, after checking that the two belong together."""
    x, ours, theirs = data.test.x, distilled.classes, data.classes
    if distilled.shape == (3, *data.shape[1:]) and data.shape[0] == 1 and x.dim() == 4:
        x = x.expand(-1, 3, -1, -1)  # grey pictures, for a set in colour
    by_name = not data.is_regression and set(theirs) <= set(ours)
    if distilled.shape != x.shape[1:] or not (by_name or len(ours) == len(theirs)):
        raise FredlibError(
            f"the set has {len(ours)} classes of shape {distilled.shape}, "
            f"but {data.name} has {len(theirs)} of shape {data.shape}"
        )
    _check_columns(distilled, data)
    y = data.test.y
    if by_name:
        y = torch.tensor([ours.index(name) for name in theirs])[y]
    elif any(name in ours and ours.index(name) != n for n, name in enumerate(theirs)):
        raise FredlibError(f"the set has the classes {ours}, but {data.name} has {theirs}")
    elif not data.is_regression:
        logger.warning("%s names its classes differently; they are matched by number.", data.name)
    sample = distilled.normalisation(x[:256])
    if sample.abs().median() > USUAL_SCALE or 0 < sample.std() < 1 / USUAL_SCALE**2:
        logger.warning("%s is not on the set's scale. Is one 0-1 and the other 0-255?", data.name)
    return Dataset.test_only(data.name, Split(x, y), ours)


def _check_columns(distilled: Distilled, data: Dataset) -> None:
    names, categories = distilled.schema.columns, distilled.schema.categories
    for ours, theirs in zip(names, data.columns, strict=False):
        if ours.casefold() != theirs.casefold():
            raise FredlibError(f"{data.name} has the column {theirs!r} where the set has {ours!r}")
    for name, known, found in zip(names, categories, data.categories, strict=False):
        if any(categories) and known != found:
            raise FredlibError(f"column {name!r} of {data.name} has other categories than the set")

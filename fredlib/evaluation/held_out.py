"""Chooses the examples that a set is scored on."""

import logging
import os
from pathlib import Path
from typing import Any

import torch

from fredlib.data import Dataset, Split, is_named, load_dataset, tables
from fredlib.data.folders import from_folder
from fredlib.data.holding_out import recognise
from fredlib.data.loading import has_named_columns, holds_table
from fredlib.distilled import Distilled
from fredlib.evaluation.task import as_task_of

logger = logging.getLogger(__name__)


def load_test_data(
    distilled: Distilled, source: Any, size: int | None, label_column: str | int | None
) -> Dataset:
    """A source's test split. Without one: what `distill` held out of it, or else all of it."""
    settings, regression = distilled.settings, distilled.is_regression
    size = size or settings.get("size") or folder_size(source, distilled.shape)
    checksum, sample = settings.get("train_checksum"), settings.get("train_sample")
    checksums = (checksum or "").split()  # a merged set has those of its parts
    if len(checksums) > 1:
        logger.warning(
            "The set comes from several sources without a test split. If one grew from another, "
            "it was split anew, and the score is too high; give test examples of their own."
        )
    if holds_table(source):
        gaps = torch.full((distilled.shape[0],), torch.nan)
        data = tables.as_test_table(source, label_column, regression, distilled.schema, gaps)
        rows = data if "class_numbers" in settings else as_task_of(distilled, data)
        as_distilled = recognise(rows, checksums)
        if as_distilled:
            return as_distilled
        x, y = data.test.x, data.test.y
        if missing := int(x.isnan().sum()):
            logger.warning("%s has %d missing values; each gets the mean.", data.name, missing)
        whole = Split(x.where(~x.isnan(), distilled.normalisation.mean), y)
    else:
        data = _load_examples(distilled, source, size, label_column)
        if isinstance(source, Dataset) or data.held_out is None:
            return data
        as_distilled = _recognise_examples(distilled, source, data, size)
        if as_distilled:
            return as_distilled
        whole = data.all_examples()
    # A file without a sample of its training examples leaves only the name to raise a doubt.
    if set(sample).intersection(whole.digests()) if sample else data.name == settings.get("data"):
        logger.warning(
            "All of %s is the test split, but it looks like the training data, which may have "
            "changed since they were distilled. If so, the score is too high.",
            data.name,
        )
    else:
        logger.warning("This is not the source that was distilled, so all of it is the test split.")
    return Dataset.test_only(data.name, whole, data.classes).with_schema(data.schema)


def _load_examples(
    distilled: Distilled, source: Any, size: int | None, label_column: str | int | None
) -> Dataset:
    """A source that is no table, in the set's units."""
    if label_column is None and has_named_columns(source):
        label_column = distilled.schema.label_column
    regression = distilled.is_regression
    data = load_dataset(source, size=size, label_column=label_column, regression=regression)
    return data.in_units_of(distilled.schema)


def _recognise_examples(
    distilled: Distilled, source: Any, data: Dataset, size: int | None
) -> Dataset | None:
    """`data` as it was split for the set, if it is the set's source."""
    checksums = distilled.settings.get("train_checksum", "").split()
    found = recognise(data, checksums)
    # Files without a signature are older, and may have been made from other pixels.
    may_be_legacy = checksums and "train_signature" not in distilled.settings
    if found is None and may_be_legacy and _is_folder(source) and not has_named_columns(source):
        return recognise(from_folder(Path(source).expanduser(), size, legacy=True), checksums)
    return found


def _is_folder(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike) and not is_named(str(source))
    return is_path and Path(source).expanduser().is_dir()


def folder_size(source: Any, shape: tuple[int, ...]) -> int | None:
    """The `size` at which a user's folder matches square images of this shape."""
    return shape[1] if _is_folder(source) and len(shape) == 3 and shape[1] == shape[2] else None


def load_both_splits(distilled: Distilled, source: Any, label_column: str | int | None) -> Dataset:
    """The source as `distill` read it, for a report."""
    if holds_table(source):
        regression = distilled.is_regression
        width = distilled.shape[0]
        checksums = distilled.settings.get("train_checksum", "").split()
        return tables.load_table_like(
            source, label_column, regression, distilled.schema, width, checksums
        )
    data = _load_examples(distilled, source, distilled.settings.get("size"), label_column)
    if isinstance(source, Dataset) or data.held_out is None:
        return data
    return _recognise_examples(distilled, source, data, distilled.settings.get("size")) or data

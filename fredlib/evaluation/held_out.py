"""Chooses the examples that a set is scored on, and keeps its training examples out of them.

A file knows its source by two marks. `train_checksum` recognises the very same source, whose
held-out fifth is then found again. `train_signature` notices a source that has grown, shrunk or
been reordered since. Its training examples can no longer be told from the rest, so it is refused.
"""

import logging
import os
from pathlib import Path
from typing import Any

import torch

from fredlib.data import Dataset, Split, is_named, load_dataset, overlap, tables
from fredlib.data.folders import from_folder
from fredlib.data.holding_out import recognise, with_medians
from fredlib.data.loading import has_named_columns, holds_table
from fredlib.distilled import Distilled
from fredlib.evaluation.task import as_task_of, without_other_classes
from fredlib.runtime.errors import FredlibError

logger = logging.getLogger(__name__)


def load_test_data(
    distilled: Distilled,
    source: Any,
    size: int | None,
    label_column: str | int | None,
    allow_overlap: bool = False,
) -> Dataset:
    """A source's test split. Without one: what `distill` held out of it, or else all of it."""
    if holds_table(source):
        data = _load_table(distilled, source, label_column)
        has_no_split = len(data.train) == 0
    else:
        size = size or distilled.settings.get("size") or folder_size(source, distilled.shape)
        data = _load_examples(distilled, source, size, label_column)
        has_no_split = data.held_out is not None and not _is_source(distilled, data)
    _check_overlap(distilled, data, allow_overlap)
    if isinstance(source, Dataset) or not has_no_split:
        return data
    return _all_as_test(distilled, data)


def load_both_splits(
    distilled: Distilled, source: Any, label_column: str | int | None, allow_overlap: bool = False
) -> Dataset:
    """The source with a training split too, as a report's rivals need."""
    if holds_table(source):
        like = distilled.is_regression, distilled.schema, distilled.shape[0]
        data = tables.load_table_like(source, label_column, *like, _checksums(distilled))
    else:
        size = distilled.settings.get("size") or folder_size(source, distilled.shape)
        data = _load_examples(distilled, source, size, label_column)
    _check_overlap(distilled, data, allow_overlap)
    return data


def folder_size(source: Any, shape: tuple[int, ...]) -> int | None:
    """The `size` at which a user's folder matches square images of this shape."""
    is_square = len(shape) == 3 and shape[1] == shape[2]
    return shape[1] if is_square and _is_folder(source) else None


def _load_table(distilled: Distilled, source: Any, label_column: str | int | None) -> Dataset:
    """A table with the set's features. If it has no splits, its gaps are still NaN."""
    gaps = torch.full((distilled.shape[0],), torch.nan)
    regression = distilled.is_regression
    data = tables.as_test_table(source, label_column, regression, distilled.schema, gaps)
    if len(data.train):
        return data
    # The checksum covers the labels, as they were numbered before any classes were chosen.
    rows = data if "class_numbers" in distilled.settings else as_task_of(distilled, data)
    return recognise(rows, _checksums(distilled)) or data


def _load_examples(
    distilled: Distilled, source: Any, size: int | None, label_column: str | int | None
) -> Dataset:
    """A source that is no table, in the set's units. The set's own source is split as it was."""
    if label_column is None and has_named_columns(source):
        label_column = distilled.schema.label_column
    regression = distilled.is_regression
    data = load_dataset(source, size=size, label_column=label_column, regression=regression)
    data = data.in_units_of(distilled.schema)
    if data.held_out is None:
        return data
    checksums = _checksums(distilled)
    found = recognise(data, checksums)
    # Files without a signature are older, and may have been made from other pixels.
    may_be_legacy = checksums and not _signatures(distilled) and not has_named_columns(source)
    if found is None and may_be_legacy and _is_folder(source):
        found = recognise(from_folder(Path(source).expanduser(), size, legacy=True), checksums)
    return found or data


def _all_as_test(distilled: Distilled, data: Dataset) -> Dataset:
    """Every example as the test split. A table's gaps get the means of the set's source."""
    whole = data.all_examples()
    if whole.x.dim() == 2 and whole.x.isnan().any():
        is_gap = whole.x.isnan()
        logger.warning("%s has %d missing values; each gets the mean.", data.name, is_gap.sum())
        whole = Split(whole.x.where(~is_gap, distilled.normalisation.mean), whole.y)
    if _older_file_suspects(distilled, whole, data.name):
        logger.warning(
            "All of %s is the test split, but it looks like the training data, which may have "
            "changed since they were distilled. If so, the score is too high.",
            data.name,
        )
    elif not all(map(overlap.is_telling, _signatures(distilled))):
        logger.warning(
            "This is not the source that was distilled, so all of it is the test split. That "
            "source was too small to notice its examples here; any would make the score too high."
        )
    else:
        logger.warning("This is not the source that was distilled, so all of it is the test split.")
    return Dataset.test_only(data.name, whole, data.classes).with_schema(data.schema)


def _check_overlap(distilled: Distilled, data: Dataset, allow_overlap: bool) -> None:
    """Refuse data whose test examples may be among those that the set was distilled from."""
    has_several_sources = len(_checksums(distilled)) > 1
    if has_several_sources and not _signatures(distilled):
        logger.warning(
            "The set comes from several sources without a test split. If one grew from another, "
            "it was split anew, and the score is too high; give test examples of their own."
        )
    if not _overlaps(distilled, without_other_classes(distilled, data)):
        return
    if not allow_overlap:
        raise FredlibError(
            f"{data.name} shares many examples with the data that this set was distilled from, and "
            "they cannot be told from the rest, so a score would be too high. Give the source as "
            "it was then, or test examples of their own; allow_overlap scores it all the same"
        )
    logger.warning("%s holds many training examples, so the score is too high.", data.name)


def _overlaps(distilled: Distilled, data: Dataset) -> bool:
    signatures = _signatures(distilled)
    if not signatures:
        return False

    def matches(examples: Split) -> int:
        (examples,) = with_medians(examples)
        return sum(overlap.resembles(examples, signature) for signature in signatures)

    if _is_source(distilled, data):
        # Its own hold-out is clean, unless another part of a merged set came from these examples.
        return len(_checksums(distilled)) > 1 and matches(data.all_examples()) > 1
    if data.held_out is not None:
        return matches(data.all_examples()) > 0
    # Copies of the very training split are counted exactly, and stated with the score.
    is_counted = len(data.train) > 0 and overlap.signature(data.train) in signatures
    return not is_counted and matches(data.test) > 0


def _older_file_suspects(distilled: Distilled, whole: Split, name: str) -> bool:
    """Files without a signature have digests of a few training examples, or only a name."""
    digests = distilled.settings.get("train_sample")
    if digests:
        return not set(digests).isdisjoint(whole.digests())
    return not _signatures(distilled) and name == distilled.settings.get("data")


def _is_source(distilled: Distilled, data: Dataset) -> bool:
    """Whether the data are split just as they were for the set."""
    checksums = _checksums(distilled)
    if not checksums or len(data.train) == 0:
        return False
    return data.held_out in checksums or data.train.checksum in checksums


def _checksums(distilled: Distilled) -> list[str]:
    """A merged set has those of its parts."""
    return str(distilled.settings.get("train_checksum", "")).split()


def _signatures(distilled: Distilled) -> list[str]:
    return str(distilled.settings.get("train_signature", "")).split()


def _is_folder(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike) and not is_named(str(source))
    return is_path and Path(source).expanduser().is_dir()

"""Holds rows out of a table, and finds again what was held out when a set was distilled."""

import dataclasses
import logging
from collections.abc import Collection, Sequence

import torch

from fredlib.data.copies import first_copies
from fredlib.data.dataset import TEST_SHARE, Dataset, Split

logger = logging.getLogger(__name__)


def hold_out_rows(
    name: str, rows: Split, classes: tuple[str, ...], widths: Sequence[int] = ()
) -> Dataset:
    """`Dataset.holding_out` for a table, whose gaps (NaN) get the training split's medians."""
    data = filled(Dataset.holding_out(name, rows, classes, widths))
    return dataclasses.replace(data, held_out=data.train.checksum)


def filled(data: Dataset) -> Dataset:
    """A table with the training split's median in place of each NaN, which a warning counts."""
    splits = [split for split in (data.train, data.test, data.validation) if split is not None]
    gaps = sum(int(split.x.isnan().count_nonzero()) for split in splits)
    if not gaps:
        return data
    logger.warning("%s has %d missing values; each gets its column's median.", data.name, gaps)
    train, test, *validation = with_medians(*splits)
    return dataclasses.replace(
        data, train=train, test=test, validation=next(iter(validation), None)
    )


def recognise(data: Dataset, checksums: Collection[str]) -> Dataset | None:
    """`data`, split so that its training part has one of the `checksums`; `None` if none does.

    `data` is a source without a test split of its own: as `load_dataset` split it, or whole as a
    test-only set, which may have NaN for gaps. Older files were made from a split that ignored
    copies, so that one is tried too.
    """
    if not checksums:
        return None
    if data.held_out in checksums:
        return data
    examples = data.all_examples()
    if data.held_out_ignoring_copies in checksums:  # taken before any resizing
        return _split(data, *examples.hold_out(TEST_SHARE), data.held_out_ignoring_copies)
    for firsts in (None, first_copies(examples.x)):
        train, test = with_medians(*examples.hold_out(TEST_SHARE, firsts))
        if train.checksum in checksums:
            return _split(data, train, test, train.checksum)
    return None


def _split(data: Dataset, train: Split, test: Split, checksum: str | None) -> Dataset:
    return dataclasses.replace(data, train=train, test=test, held_out=checksum, is_held_out=None)


def with_medians(train: Split, *others: Split) -> list[Split]:
    """The splits, with the training split's median in place of each NaN of a table."""
    splits = [train, *others]
    if train.x.dim() != 2 or not any(split.x.isnan().any() for split in splits):
        return splits
    medians = torch.stack([column.nanmedian() for column in train.x.T]).nan_to_num()
    return [Split(split.x.where(~split.x.isnan(), medians), split.y) for split in splits]

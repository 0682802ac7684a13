"""Tables as data sets: to distil from, or to score a distilled set on."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from fredlib.data import sources
from fredlib.data.arrays import from_splits
from fredlib.data.arrow import ArrowSource
from fredlib.data.dataset import Dataset, Split
from fredlib.data.holding_out import filled, hold_out_rows, recognise
from fredlib.data.labels import class_numbers
from fredlib.data.matching import match
from fredlib.data.schema import TableSchema
from fredlib.data.tables.encoding import encode, encode_like
from fredlib.data.tables.layout import read_table_file
from fredlib.data.tables.table import Table
from fredlib.runtime.errors import FredlibError

LabelColumn = str | int | None


def is_table(source: Any) -> bool:
    """Whether `source` is a single table: the path of one, or a DataFrame."""
    if not sources.is_table_file(source):
        return isinstance(source, pd.DataFrame)
    return not (sources.parquet_splits(source) and ArrowSource.of(source).holds_examples())


def load_table(
    source: Any, label_column: LabelColumn, regression: bool, keep_rare_categories: bool = False
) -> Dataset:
    """The training table alone decides the features. Without a test table, a fifth is held out."""
    tables, label_column = _tables_of(source, label_column)
    first = _first_split(tables)
    name = tables[first].name
    # The table is let go once it is encoded, since its text takes more memory than its features.
    rows, classes, schema = encode(
        tables.pop(first), label_column, regression, keep_rare_categories
    )
    if regression and len(rows) < 3:
        raise FredlibError("a regression needs at least three rows")
    return _with_other_tables(name, first, rows, classes, schema, tables)


def load_table_like(
    source: Any,
    label_column: LabelColumn,
    regression: bool,
    schema: TableSchema,
    width: int,
    checksums: Collection[str] = (),
) -> Dataset:
    """`load_table`, with the `width` features of the table that `schema` describes.

    If a set with one of these `checksums` was made from the source, it is split as it was then.
    """
    tables, _ = _tables_of(source, schema.label_column if label_column is None else label_column)
    return _read_like(tables, label_column, regression, schema, width, checksums)


def _read_like(
    tables: dict[str, Table],
    label_column: LabelColumn,
    regression: bool,
    schema: TableSchema,
    width: int,
    checksums: Collection[str] = (),
) -> Dataset:
    first = _first_split(tables)
    table = tables.pop(first)
    rows, classes = encode_like(table, label_column, regression, schema, width)
    as_distilled = recognise(Dataset.test_only(table.name, rows, classes), checksums)
    if as_distilled and not tables:
        return as_distilled.with_schema(schema)
    if label_column is not None:
        schema = replace(schema, label_column=str(label_column))
    return _with_other_tables(table.name, first, rows, classes, schema, tables)


def _first_split(tables: Mapping[str, Table]) -> str:
    return next(split for split in sources.SPLIT_NAMES if split in tables)


def _with_other_tables(
    name: str,
    first: str,
    rows: Split,
    classes: tuple[str, ...],
    schema: TableSchema,
    others: Mapping[str, Table],
) -> Dataset:
    """A set from the encoded `rows` of its `first` split, and the tables of any others."""
    if first == "train" and not others:
        return hold_out_rows(name, rows, classes, schema.widths).with_schema(schema)
    regression = rows.y.is_floating_point()
    splits = {first: rows}
    for split, table in others.items():
        table = replace(table, name=f"the {split} table")
        other, own_classes = encode_like(table, None, regression, schema, rows.x.shape[1])
        splits[split] = other if regression else _renumbered(other, own_classes, classes, split)
    data = from_splits(
        name, classes, splits.get("train"), splits.get("test"), splits.get("validation")
    )
    return filled(data).with_schema(schema)


def _renumbered(
    rows: Split, own_classes: tuple[str, ...], classes: tuple[str, ...], split: str
) -> Split:
    """The rows with the training table's numbers for their classes."""
    found = match(own_classes, classes)
    names = [classes[at] if at >= 0 else own for own, at in zip(own_classes, found, strict=True)]
    return Split(rows.x, torch.from_numpy(class_numbers(names, classes, split))[rows.y])


def as_test_table(
    source: Any,
    label_column: LabelColumn,
    regression: bool,
    schema: TableSchema,
    gaps: torch.Tensor,
) -> Dataset:
    """Every row of a table as a test split, or a source's own splits, with `schema`'s features.

    A category that it lacks becomes all zeros, and a missing number that feature's value in `gaps`.
    """
    tables, _ = _tables_of(source, schema.label_column if label_column is None else label_column)
    if "train" in tables and len(tables) > 1:
        return _read_like(tables, label_column, regression, schema, len(gaps))
    table = next(tables[split] for split in ("test", "validation", "train") if split in tables)
    rows, classes = encode_like(table, label_column, regression, schema, len(gaps))
    rows = Split(rows.x.where(~rows.x.isnan(), gaps), rows.y)
    data = Dataset.test_only(table.name, rows, classes)
    return replace(data, offsets=schema.offsets, label_offset=schema.label_offset)


def _tables_of(source: Any, label_column: LabelColumn) -> tuple[dict[str, Table], LabelColumn]:
    """The source's tables by split, and `label_column` or else the one that the source names."""
    if sources.parquet_splits(source) or sources.hugging_face_splits(source):
        arrow = ArrowSource.of(source)
        frames, label_column = arrow.read_frames(label_column)
        tables = {split: Table.of_frame(arrow.name, frame) for split, frame in frames.items()}
        return tables, label_column
    if sources.is_table_file(source):
        return {"train": read_table_file(Path(source).expanduser())}, label_column
    parts = zip(("train", "test"), _frames_and_labels(source), strict=False)
    return {split: Table.of_frame("table", *part) for split, part in parts}, label_column


def _frames_and_labels(source: Any) -> list[tuple[pd.DataFrame, Any]]:
    """Each split's DataFrame, with its labels if they came beside it."""
    match source:
        case pd.DataFrame():
            return [(source, None)]
        case (pd.DataFrame() as train, pd.DataFrame() as test) if test.shape[1] > 1:
            return [(train, None), (test, None)]
        case (pd.DataFrame() as x, y):
            return [(x, y)]
        case ((x, y), (x_test, y_test)) | (x, y, x_test, y_test) if sources.is_frame(x_test):
            return [(x, y), (x_test, y_test)]
    raise FredlibError(
        "give DataFrames as (x, y), as (train, test), or as (x_train, y_train, x_test, y_test)"
    )

"""Turns a table into features and labels: by what its own columns hold, or as another table's."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from pandas.io.common import dedup_names
from torch import Tensor

from fredlib.data.column_types import BOOLEAN, CATEGORY, REAL, WHOLE, ColumnType, TableTypes
from fredlib.data.copies import find_copies, originals
from fredlib.data.dataset import Split
from fredlib.data.matching import match
from fredlib.data.offsets import offset_of
from fredlib.data.schema import TableSchema
from fredlib.data.tables import categories, identifiers, labels, numbers
from fredlib.data.tables.table import MISSING, Column, Table
from fredlib.runtime.errors import FredlibError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Feature:
    """A column that is kept. `values` (N,) are numbers, or positions among its `categories`."""

    position: int
    column: Column
    values: np.ndarray
    categories: tuple[str, ...] = ()


def encode(
    table: Table,
    label_column: str | int | None,
    regression: bool = False,
    keep_rare_categories: bool = False,
) -> tuple[Split, tuple[str, ...], TableSchema]:
    """(rows with NaN for gaps, classes, schema). Every column but the labels' may be a feature."""
    label_at = labels.label_position(table, label_column)
    label = table.columns[label_at]
    label_offset = 0.0
    if regression:
        targets = labels.read_targets(table, label)
        label_offset = offset_of(targets)
        y = torch.from_numpy(targets - label_offset).float()
        classes: tuple[str, ...] = (str(label.name),)
        label_type = _type_of_numbers(label, targets)
    else:
        found = labels.read_classes(table, label)
        was_chosen = label_column is not None or table.label_position is not None
        labels.check_classes(table, label, found, was_chosen)
        y = torch.from_numpy(found.y)
        classes = found.names
        label_type = _type_of_classes(label, found)

    features = _features(table, label_at, keep_rare_categories)
    schema = _schema(table, features, label_at, label_type)
    schema = replace(schema, label_offset=label_offset)
    return Split(_matrix(features, schema), y), classes, schema


def _features(table: Table, label_at: int, keep_rare_categories: bool) -> list[_Feature]:
    others = [position for position in range(len(table.columns)) if position != label_at]
    read = {position: _read_feature(table, position) for position in others}
    features = [feature for feature in read.values() if feature is not None]
    left_out = [table.columns[position].name for position in others if read[position] is None]
    if left_out:
        logger.warning(
            "Left out of %s, as empty, identifiers, dates or free text: %s.", table.name, left_out
        )
    if not features:
        raise FredlibError(
            f"{table.name} has no features beside its labels; left out were {left_out}"
        )
    if keep_rare_categories or not any(feature.categories for feature in features):
        return features
    return _without_rare_categories(table, features)


def _read_feature(table: Table, position: int) -> _Feature | None:
    """Numbers if most cells are, else categories. `None` if it is empty or identifies its rows."""
    column = table.columns[position]
    if position == 0 and identifiers.counts_rows(column):
        return None
    if identifiers.is_named_as_identifier(column):
        return None
    values = None if column.is_categorical else numbers.plain_numbers(table, column)
    if values is not None:
        if np.isnan(values).all() and column.distinct[1] == [""]:
            return None
        return _Feature(position, column, numbers.checked(table, column, values))

    if column.distinct[1] == [""] or identifiers.holds_codes(column):
        return None
    if not column.is_categorical and _is_mostly_numbers(column):
        return _Feature(position, column, numbers.read_numbers(table, column))
    if identifiers.has_many_values(column) or identifiers.holds_dates(column):
        return None
    texts = column.distinct[1]
    categories.refuse_two_spellings(f"column {column.name!r} of {table.name}", texts)
    return _with_categories(position, column, categories.in_order(column, texts))


def _with_categories(position: int, column: Column, names: tuple[str, ...]) -> _Feature:
    return _Feature(position, column, categories.category_numbers(column, names), names)


def _is_mostly_numbers(column: Column) -> bool:
    """Among the first cells that are not gaps."""
    codes, texts = column.distinct
    is_given = np.array([text.lower() not in MISSING for text in texts])
    given = [texts[code] for code in codes[is_given[codes]][: identifiers.SAMPLE]]
    return not given or numbers.mostly_numbers(given)


def _without_rare_categories(table: Table, features: list[_Feature]) -> list[_Feature]:
    """Drop what few rows have, and columns of people's names. Copies of a row count once."""
    rows = torch.from_numpy(np.column_stack([feature.values for feature in features]))
    firsts = find_copies(rows, rows_per_possible_row=1)
    counted_rows = np.arange(len(table)) if firsts is None else originals(firsts).numpy()

    kept = []
    dropped = {}  # column -> how many of its categories
    for feature in features:
        if not feature.categories:
            kept.append(feature)
            continue
        column = feature.column
        common = categories.common_categories(column, counted_rows)
        if identifiers.names_people(column):
            common = ()
        if common != feature.categories:
            count = len(feature.categories)
            dropped[column.name] = f"{count - len(common)} of {count}"
        if common:
            kept.append(_with_categories(feature.position, column, common))

    listed = ", ".join(f"{share} in {name!r}" for name, share in dropped.items())
    cure = "load_dataset(..., keep_rare_categories=True) keeps them"
    if not kept:
        raise FredlibError(
            f"{table.name} has no features but categories that could single people out "
            f"({listed}); {cure}"
        )
    if dropped:
        logger.warning(
            "Left out of %s, as categories that could single people out: %s; %s.",
            table.name,
            listed,
            cure,
        )
    return kept


def _schema(
    table: Table, features: list[_Feature], label_at: int, label_type: ColumnType
) -> TableSchema:
    types = []
    offsets = []
    start = 0
    for feature in features:
        if feature.categories:
            types.append(ColumnType(CATEGORY, feature.column.dtype or "str"))
        else:
            types.append(_type_of_numbers(feature.column, feature.values))
            offsets.append((start, offset_of(feature.values)))
        start += len(feature.categories) or 1

    titles = table.titles
    before_label = sum(feature.position < label_at for feature in features)
    schema = TableSchema(
        label_column=titles[label_at] if titles.count(titles[label_at]) == 1 else str(label_at),
        types=TableTypes(tuple(types), label_type, before_label, table.is_numbered),
        offsets=tuple((at, offset) for at, offset in offsets if offset),
    )
    is_whole = len(features) == len(titles) - 1
    has_categories = any(feature.categories for feature in features)
    if is_whole and not has_categories and titles == [str(n) for n in range(len(titles))]:
        return schema  # the names would say nothing
    return replace(
        schema,
        columns=tuple(titles[feature.position] for feature in features),
        categories=tuple(feature.categories for feature in features),
    )


def _type_of_numbers(column: Column, values: np.ndarray) -> ColumnType:
    given = values[~np.isnan(values)]
    if ((given == 0) | (given == 1)).all():
        kind = BOOLEAN
    elif (given == given.round()).all():
        kind = WHOLE
    else:
        kind = REAL
    if column.dtype is not None and not column.is_text:
        return ColumnType(kind, column.dtype)
    if kind == BOOLEAN and not _spells_truth_values(column.distinct[1]):
        return ColumnType(BOOLEAN, "int64")
    if kind == WHOLE and np.abs(given).max() >= 2**63:
        return ColumnType(WHOLE, "float64")
    return ColumnType.usual(kind)


def _type_of_classes(column: Column, classes: labels.Classes) -> ColumnType:
    if _spells_truth_values(classes.names):
        kind = BOOLEAN
    elif classes.are_numbers and all(len(name) < 19 for name in classes.names):  # int64 holds them
        kind = WHOLE
    else:
        kind = CATEGORY
    return ColumnType(kind, column.dtype) if column.dtype else ColumnType.usual(kind)


def _spells_truth_values(texts: Sequence[str]) -> bool:
    return {text.lower() for text in texts} - set(MISSING) <= {"true", "false"}


def _matrix(features: list[_Feature], schema: TableSchema) -> Tensor:
    """float32 (N, d): numbers less their offsets, and a 1 in the feature of each row's category."""
    width = sum(len(feature.categories) or 1 for feature in features)
    offsets = schema.offset_row(width)
    x = np.zeros((len(features[0].values), width), dtype=np.float32)
    start = 0
    for feature in features:
        if feature.categories:
            rows = np.flatnonzero(feature.values >= 0)
            x[rows, start + feature.values[rows]] = 1
        else:
            x[:, start] = feature.values - offsets[start]
        start += len(feature.categories) or 1
    return torch.from_numpy(x)


def encode_like(
    table: Table, label_column: str | int | None, regression: bool, schema: TableSchema, width: int
) -> tuple[Split, tuple[str, ...]]:
    """(rows, their own classes), with the `width` features of the table that `schema` describes."""
    label_at = labels.label_position(table, _label_like(table, label_column, schema))
    positions = _positions_like(table, label_at, schema)
    known = schema.categories or [()] * len(positions)
    own_width = sum(len(names) or 1 for names in known)
    if own_width != width:
        raise FredlibError(f"the set has {width} features, but {table.name} has {own_width}")

    features = []
    for position, names in zip(positions, known, strict=True):
        column = table.columns[position]
        if names:
            features.append(_with_categories(position, column, names))
            _warn_of_unknown_categories(table, features[-1])
        else:
            features.append(_Feature(position, column, numbers.read_numbers(table, column)))
    x = _matrix(features, schema)

    label = table.columns[label_at]
    if regression:
        targets = labels.read_targets(table, label) - schema.label_offset
        return Split(x, torch.from_numpy(targets).float()), (str(label.name),)
    classes = labels.read_classes(table, label)
    return Split(x, torch.from_numpy(classes.y)), classes.names


def _warn_of_unknown_categories(table: Table, feature: _Feature) -> None:
    codes, texts = feature.column.distinct
    unknown = [texts[code] for code in np.unique(codes[feature.values < 0])]
    if unknown:
        logger.warning(
            "Column %r of %s has unknown categories: %s. They are new or rare, and count as none.",
            feature.column.name,
            table.name,
            unknown[:9],
        )


def _spare_titles(table: Table, schema: TableSchema) -> list[str]:
    """The table's columns that are not among the schema's features."""
    found = match(table.titles, schema.columns)
    return [title for title, at in zip(table.titles, found, strict=True) if at < 0]


def _label_like(
    table: Table, label_column: str | int | None, schema: TableSchema
) -> str | int | None:
    if label_column is not None:
        return label_column
    spare = _spare_titles(table, schema)
    # Labels that came beside a frame may have had no name of their own.
    if schema.label_column == "label" and len(spare) == 1:
        return spare[0]
    return schema.label_column


def _positions_like(table: Table, label_at: int, schema: TableSchema) -> list[int]:
    """Where each of the schema's columns is: by name or, if one side has no names, in order."""
    others = [position for position in range(len(table.columns)) if position != label_at]
    if not schema.columns:
        return others
    lacks_names = table.is_numbered or all(title.isdecimal() for title in schema.columns)
    names_differ = len(_spare_titles(table, schema)) > 1
    if lacks_names and names_differ and len(others) == len(schema.columns):
        return others

    # Equal names count in order, and no column stands for two.
    titles = table.titles
    wanted = dedup_names(list(schema.columns), False)
    present = dedup_names([titles[position] for position in others], False)
    found = match(wanted, present)
    uses = Counter(found)
    for title, at in zip(wanted, found, strict=True):
        if at < 0 or (uses[at] > 1 and present[at] != title):
            raise FredlibError(
                f"the training table has a column {title!r}, but {table.name} has none"
            )
    return [others[at] for at in found]

"""Tables as data: a file or a DataFrame, with one column of labels."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.io.common import dedup_names

from fredlib.data.arrays import from_arrays
from fredlib.data.column_types import BOOLEAN, CATEGORY, REAL, WHOLE, ColumnType, TableTypes
from fredlib.data.dataset import Dataset, Split
from fredlib.data.schema import TableSchema, match
from fredlib.data.tables import columns
from fredlib.data.tables.cells import SUFFIXES, read_cells
from fredlib.runtime.errors import FredlibError, reading, unknown

CURE = "name the column of classes with label_column, or pass regression=True"

logger = logging.getLogger(__name__)


def is_table(source: Any) -> bool:
    """Whether `source` is the path of a table, or a DataFrame."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source).lower().endswith(SUFFIXES) and not Path(source).is_dir()
    return isinstance(source, pd.DataFrame)


def frames_of(source: Any) -> tuple[str, list[pd.DataFrame], int | None]:
    """(name, a table or a training and a test table or none, the labels' position if known)."""
    match source:
        case (pd.DataFrame() as train, pd.DataFrame() as test) if test.shape[1] > 1:
            return "table", [train, test], None
        case ((pd.DataFrame() as x, y), (pd.DataFrame() as x_test, y_test)):
            return "table", [_labelled(x, y), _labelled(x_test, y_test)], -1
        case (pd.DataFrame() as x, y):
            return "table", [_labelled(x, y)], -1
        case str() | os.PathLike() if is_table(source):
            return Path(source).stem, [read_cells(Path(source).expanduser())], None
    return "table", [source] if is_table(source) else [], None


def _labelled(x: pd.DataFrame, y: Any) -> pd.DataFrame:
    if len(x) != len(labels := np.ravel(y)):
        raise FredlibError(f"the table has {len(x)} rows but {len(labels)} labels")
    frame = x.copy()
    frame.insert(x.shape[1], "label", labels, allow_duplicates=True)
    return frame


def load_table(source: Any, label_column: str | int | None, regression: bool) -> Dataset | None:
    """The data set if `source` is a table, else `None`. A table's options refuse other sources."""
    name, frames, label = frames_of(source)
    if len(frames) == 2:
        train, test = frames
        test = test.iloc[:, _find(train.columns, test.columns, "the test table")]
        both = pd.concat([train, test.set_axis(train.columns, axis=1)])
        return from_frame(name, both, label or label_column, regression, len(train))
    if frames:
        data = from_frame(name, frames[0], label or label_column, regression)
        logger.warning("%s has no test split, so a fifth of its rows are held out.", data.name)
        return replace(data, held_out=data.train.checksum)
    if label_column is not None:
        raise FredlibError("label_column applies to a CSV file or a DataFrame")
    if not regression or (isinstance(source, Dataset) and source.is_regression):
        return None
    with reading("a regression's source", "neither a table nor (x, y) arrays of numbers"):
        x, y = (np.asarray(part, dtype=np.float32) for part in source)
    return from_rows("arrays", x, y, "target")


def from_frame(
    name: str,
    frame: pd.DataFrame,
    label_column: str | int | None,
    regression: bool = False,
    training_rows: int | None = None,
) -> Dataset:
    """Every other column is a feature. Rows after `training_rows`, or a fifth, are for testing.

    A missing feature is filled with its column's median over the training split.
    """
    label, marks = _position(frame, label_column), columns.decimal_marks(frame)
    labels, kept, left_out = frame.iloc[:, label], [], []
    types = []
    before_label = 0
    y = _labels(name, labels, marks, regression)
    if not regression:
        _check_classes(f"column {labels.name!r} of {name}", y)
    for position, (title, column) in enumerate(frame.items()):
        if position == label:
            continue
        row_numbers = position == 0 and columns.counts_rows(column)
        if feature := not row_numbers and columns.as_feature(name, column, marks):
            kept.append((str(title), feature))
            types.append(_type_of(column, None if feature.categories else feature.values))
            before_label += position < label
        else:
            left_out.append(title)
    if not kept:
        raise FredlibError(f"{name} has no features beside its labels; left out were {left_out}")
    if left_out:
        logger.warning(
            "Left out of %s, as empty, identifiers, dates or free text: %s.", name, left_out
        )
    x = np.concatenate([feature.values for _, feature in kept], axis=1, dtype=np.float32)
    data = from_rows(name, x, y, str(labels.name) if regression else None, training_rows)
    categories = tuple(feature.categories for _, feature in kept)
    if any(categories) or left_out or not isinstance(labels.name, int):
        data = replace(data, columns=tuple(title for title, _ in kept), categories=categories)
    unique = list(frame.columns).count(labels.name) == 1
    label_type = _type_of(labels, y if y.dtype.kind in "if" else None)
    numbered = isinstance(frame.columns[0], int | np.integer)
    data = replace(data, types=TableTypes(tuple(types), label_type, before_label, numbered))
    return replace(data, label_column=str(labels.name if unique else label))


def _type_of(column: pd.Series, numbers: np.ndarray | None) -> ColumnType:
    """The type of a column that was read as `numbers`, or else as categories."""
    kind = CATEGORY
    if numbers is not None:
        given = numbers[~np.isnan(numbers)]
        kind = WHOLE if (given == given.round()).all() else REAL
        if np.isin(given, (0, 1)).all():
            kind = BOOLEAN
    if column.dtype.kind in "buif":
        return ColumnType(kind, str(column.dtype))
    return ColumnType(kind, "int64") if kind == BOOLEAN else ColumnType.usual(kind)


def as_test_table(
    source: Any,
    label_column: str | int | None,
    regression: bool,
    like: TableSchema | Mapping[str, Any],
    gaps: torch.Tensor,
) -> Dataset:
    """Every row of a table, or of the second of two, with the columns and categories of `like`.

    A category that it lacks becomes all zeros, and a missing number that feature's value in `gaps`.
    """
    schema = like if isinstance(like, TableSchema) else TableSchema.from_json(dict(like))
    name, (*_, frame), label = frames_of(source)
    wanted, titles = schema.columns, list(map(str, frame.columns))
    spare = [title for title, n in zip(titles, match(titles, wanted), strict=True) if n < 0]
    if label_column is None:  # labels that came beside a frame had no name of their own
        is_unnamed = schema.label_column == "label" and len(spare) == 1
        label_column = spare[0] if is_unnamed else schema.label_column
    label = _position(frame, label or label_column)
    others = [n for n in range(len(titles)) if n != label]
    nameless = all(map(str.isdecimal, wanted)) or all(isinstance(t, int) for t in frame.columns)
    if wanted and not (nameless and len(spare) > 1 and len(others) == len(wanted)):
        others = [others[n] for n in _find(wanted, [titles[n] for n in others], name)]
    marks, labels = columns.decimal_marks(frame), frame.iloc[:, label]
    blocks = [
        columns.as_known_feature(name, frame.iloc[:, n], known, marks)
        for n, known in zip(others, schema.categories or [()] * len(others), strict=True)
    ]
    if (width := sum(block.shape[1] for block in blocks)) != len(gaps):
        raise FredlibError(f"the set has {len(gaps)} features, but {name} has {width}")
    x = torch.tensor(np.hstack(blocks, dtype=np.float32))
    y = _labels(name, labels, marks, regression)
    classes, y = ([labels.name], y) if regression else np.unique(y, return_inverse=True)
    rows = Split(x.where(~x.isnan(), gaps), torch.from_numpy(y))
    return Dataset.test_only(name, rows, tuple(map(str, classes)))


def _find(wanted: Iterable[Any], titles: Iterable[Any], name: str) -> list[int]:
    """Where each wanted column is. Equal names count in order, and no column stands for two."""
    ours, theirs = (dedup_names(list(map(str, each)), False) for each in (wanted, titles))
    uses = Counter(positions := match(ours, theirs))
    for title, n in zip(ours, positions, strict=True):
        if n < 0 or (uses[n] > 1 and theirs[n] != title):
            raise FredlibError(f"the training table has a column {title!r}, but {name} has none")
    return positions


def _labels(name: str, column: pd.Series, marks: set[str], regression: bool) -> np.ndarray:
    """Quantities; or classes, as whole numbers if all are, so that they sort as such, else text."""
    text = columns.as_text(column)
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(float)
    missing = text.str.lower().isin(columns.MISSING).to_numpy()
    numbered = regression or (np.isfinite(numbers[~missing]).all() and not missing.all())
    if (blank := missing if numbered else (text == "").to_numpy()).any():  # "NA" can be a name
        raise FredlibError(f"{columns.place(name, column, int(blank.argmax()))} has no label")
    if regression:
        return columns.as_numbers(name, column, marks).astype(np.float32)
    if not numbered or text.str.match(r"0\d").any():  # "1.0" is 1, but "01" is a code of its own
        return text.to_numpy(str)
    if (numbers != numbers.round()).any():
        raise FredlibError(f"column {column.name!r} of {name} has fractions as labels; {CURE}")
    return numbers.astype(np.int64)


def _check_classes(where: str, y: np.ndarray) -> None:
    different, counts = np.unique(y, return_counts=True)
    if len(different) < 2:
        raise FredlibError(f"{where} has one class; {CURE}")
    if len(y) >= 20 and len(different) > len(y) / 2:
        raise FredlibError(
            f"{where} has {len(different)} different labels in {len(y)} rows; {CURE}"
        )
    columns.refuse_two_spellings(where, list(map(str, different)))
    if single := different[counts == 1].tolist():
        logger.warning("In %s, these labels occur only once: %s.", where, single)


def from_rows(
    name: str, x: Any, y: Any, target: str | None = None, training_rows: int | None = None
) -> Dataset:
    """Rows (N, d), with NaN for what is missing. With a `target` name, `y` is a quantity."""
    x = np.asarray(x, dtype=np.float32)
    if target is None:
        values, classes = np.unique(y, return_inverse=True)
        labels = torch.from_numpy(classes.astype(np.int64))
    else:
        labels = torch.from_numpy(np.array(y, dtype=np.float32))
        if x.ndim != 2 or labels.shape != x.shape[:1] or len(x) < 3:
            raise FredlibError("a regression needs at least three rows (N, d) and targets (N,)")
        if not labels.isfinite().all() or np.isinf(x).any():
            raise FredlibError(f"{name} has a missing or infinite target, or an infinite feature")
    rows = Split(torch.tensor(x), labels)
    if training_rows is None:
        train, test = rows.hold_out(1 / 5)
    else:
        train, test = map(rows.take, torch.arange(len(rows)).tensor_split([training_rows]))
    if gaps := int(np.isnan(x).sum()):
        logger.warning("%s has %d missing values; each gets its column's median.", name, gaps)
        train, test = with_medians(train, test)
    if target is not None:
        return Dataset(name, train, test, (target,))
    if not len(test):
        raise FredlibError(f"{name} has one row of each class, which leaves none to test on")
    return from_arrays(name, *((s.x, values[s.y.numpy()]) for s in (train, test)))


def with_medians(train: Split, test: Split) -> list[Split]:
    """Both splits, with the training split's median for each missing value."""
    medians = train.x.nanmedian(0).values.nan_to_num()
    return [Split(each.x.where(~each.x.isnan(), medians), each.y) for each in (train, test)]


def _position(frame: pd.DataFrame, label_column: str | int | None) -> int:
    """A column by its name or else its position, counted from 0; the last by default."""
    names = [str(name) for name in frame.columns]
    wanted = "-1" if label_column is None else str(label_column).strip()
    if label_column not in (None, -1) and (found := match([wanted], names)[0]) >= 0:
        if names.count(wanted) > 1:
            raise FredlibError(f"several columns are called {wanted!r}; give a position instead")
        return found
    if not wanted.removeprefix("-").isdecimal() or not -len(names) <= int(wanted) < len(names):
        raise unknown("label_column", label_column, names)
    if label_column is None:
        logger.warning("No label_column was given, so the last one, %r, is used.", names[-1])
    return int(wanted) % len(names)


def breast_cancer(_: Path) -> Dataset:
    """Wisconsin diagnostic breast cancer, from scikit-learn."""
    from sklearn.datasets import load_breast_cancer

    table = load_breast_cancer()
    return from_rows("breast-cancer", table.data, table.target_names[table.target])


def ionosphere(root: Path) -> Dataset:
    """UCI's `ionosphere.data`."""
    return from_frame("ionosphere", read_cells(_uci_file(root, "ionosphere.data")), -1)


def heart_disease(root: Path) -> Dataset:
    """UCI's `processed.cleveland.data`. Any grade above 0 counts as disease."""
    frame = read_cells(_uci_file(root, "processed.cleveland.data"))
    frame[13] = np.where(columns.as_numbers("heart-disease", frame[13]) > 0, "present", "absent")
    return from_frame("heart-disease", frame, 13)


def _uci_file(root: Path, name: str) -> Path:
    if not (root / name).is_file():
        raise FileNotFoundError(f"it is the file {name} of the UCI Machine Learning Repository")
    return root / name

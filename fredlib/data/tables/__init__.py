"""Tables as data: a file or a DataFrame, with one column of labels."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from fredlib.data.arrays import from_arrays, from_test_arrays
from fredlib.data.dataset import Dataset, Split
from fredlib.data.tables import columns
from fredlib.data.tables.cells import SUFFIXES, read_cells
from fredlib.runtime.errors import FredlibError, unknown

if TYPE_CHECKING:
    import pandas as pd

CURE = "name the column of classes with label_column, or pass regression=True"

logger = logging.getLogger(__name__)


def is_table(source: Any) -> bool:
    """Whether `source` is the path of a table, or a DataFrame."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in SUFFIXES
    return _is_frame(source)


def _is_frame(source: Any) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "columns")


def _named_frame(source: Any) -> tuple[str, "pd.DataFrame"]:
    if _is_frame(source):
        return "table", source
    return Path(source).stem, read_cells(Path(source).expanduser())


def _labelled(x: "pd.DataFrame", y: Any) -> "pd.DataFrame":
    if len(x) != len(labels := np.ravel(y)):
        raise FredlibError(f"the table has {len(x)} rows but {len(labels)} labels")
    frame = x.copy()
    frame.insert(x.shape[1], "label", labels, allow_duplicates=True)
    return frame


def _from_two_frames(
    train: "pd.DataFrame", test: "pd.DataFrame", label_column: str | int | None, regression: bool
) -> Dataset:
    import pandas as pd

    if set(train.columns) != set(test.columns) or not train.columns.is_unique:
        raise FredlibError("the training and the test table need the same, distinct column names")
    return from_frame("table", pd.concat([train, test]), label_column, regression, len(train))


def load_table(source: Any, label_column: str | int | None, regression: bool) -> Dataset | None:
    """The data set if `source` is a table, else `None`. A table's options refuse other sources."""
    match source:
        case (train, test) if _is_frame(train) and _is_frame(test) and test.shape[1] > 1:
            return _from_two_frames(train, test, label_column, regression)
        case ((x, y), (x_test, y_test)) if _is_frame(x) and _is_frame(x_test):
            return _from_two_frames(_labelled(x, y), _labelled(x_test, y_test), -1, regression)
        case (x, y) if _is_frame(x):
            source, label_column = _labelled(x, y), -1
    if is_table(source):
        data = from_frame(*_named_frame(source), label_column, regression)
        logger.warning("%s has no test split, so a fifth of its rows are held out.", data.name)
        return replace(data, held_out=data.train.checksum)
    if label_column is not None:
        raise FredlibError("label_column applies to a CSV file or a DataFrame")
    if not regression or (isinstance(source, Dataset) and source.is_regression):
        return None
    if isinstance(source, tuple | list) and len(source) == 2:
        try:
            x, y = (np.asarray(part, dtype=np.float32) for part in source)
        except (TypeError, ValueError) as error:
            raise FredlibError(f"a regression needs (x, y) arrays of numbers: {error}") from error
        return from_rows("arrays", x, y, "target")
    raise FredlibError("regression applies to a CSV file, a DataFrame or (x, y) arrays")


def from_frame(
    name: str,
    frame: "pd.DataFrame",
    label_column: str | int | None,
    regression: bool = False,
    training_rows: int | None = None,
) -> Dataset:
    """Every other column is a feature. Rows after `training_rows`, or a fifth, are for testing.

    A missing feature is filled with its column's median over the training split.
    """
    if frame.shape[1] < 2:
        raise FredlibError(
            f"{name} needs a column of labels and at least one of features, "
            "separated by commas, semicolons, tabs or bars"
        )
    label = _position(frame, label_column)
    every = [frame.iloc[:, i] for i in range(frame.shape[1])]
    marks, labels = columns.decimal_marks(frame), every[label]
    y = columns.as_numbers(name, labels, marks) if regression else _classes(name, labels)
    if not regression:
        _check_classes(f"column {labels.name!r} of {name}", y)

    kept, left_out = [], []
    for position, column in enumerate(every):
        row_numbers = position == 0 and columns.counts_rows(column)
        if position != label:
            feature = None if row_numbers else columns.as_feature(name, column, marks)
            if feature is None:
                left_out.append(column.name)
            else:
                kept.append((str(column.name), feature))
    if not kept:
        raise FredlibError(f"{name} has no features, only identifiers or free text: {left_out}")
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
    return replace(data, label_column=str(labels.name if unique else label))


def as_test_table(
    source: Any,
    label_column: str | int | None,
    regression: bool,
    like: Mapping[str, Any],
    gaps: torch.Tensor,
) -> Dataset:
    """Every row, read with another table's `columns` and `categories`, which `like` holds.

    A category that it lacks becomes all zeros, and a missing number that feature's value in `gaps`.
    """
    name, frame = _named_frame(source)
    label, marks = _position(frame, label_column), columns.decimal_marks(frame)
    have = [(str(frame.columns[i]), frame.iloc[:, i]) for i in range(frame.shape[1]) if i != label]
    by_name = {title.casefold(): column for title, column in have}
    titles, blocks = like.get("columns") or [title for title, _ in have], []
    for title, known in zip(titles, like.get("categories") or [()] * len(titles), strict=True):
        if (column := by_name.get(title.casefold())) is None:
            raise FredlibError(f"the set has a column {title!r}, but {name} has none")
        blocks.append(
            columns.as_text(column).to_numpy(str)[:, None] == np.array(known)
            if known
            else columns.as_numbers(name, column, marks)[:, None]
        )
    x, labels = torch.tensor(np.hstack(blocks, dtype=np.float32)), frame.iloc[:, label]
    if x.shape[1] != len(gaps):
        raise FredlibError(f"the set has {len(gaps)} features, but {name} has {x.shape[1]}")
    x = x.where(~x.isnan(), gaps)
    if not regression:
        return from_test_arrays(name, (x, _classes(name, labels)))
    y = torch.tensor(columns.as_numbers(name, labels, marks)).float()
    if y.isnan().any():
        raise FredlibError(f"{columns.place(name, labels, int(y.argmax()))} has no label")
    return Dataset.test_only(name, Split(x, y), (str(labels.name),))


def _classes(name: str, column: "pd.Series") -> np.ndarray:
    """Whole numbers if all labels are, so that they sort as such; else text."""
    import pandas as pd

    text = columns.as_text(column)
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(float)
    missing = text.str.lower().isin(columns.MISSING).to_numpy()
    numbered = np.isfinite(numbers[~missing]).all() and not missing.all()
    if (blank := missing if numbered else (text == "").to_numpy()).any():  # "NA" can be a name
        raise FredlibError(f"{columns.place(name, column, int(blank.argmax()))} has no label")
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
        medians = train.x.nanmedian(0).values.nan_to_num()
        train, test = (Split(s.x.where(~s.x.isnan(), medians), s.y) for s in (train, test))
    if target is not None:
        return Dataset(name, train, test, (target,))
    if not len(test):
        raise FredlibError(f"{name} has one row of each class, which leaves none to test on")
    return from_arrays(name, *((s.x, values[s.y.numpy()]) for s in (train, test)))


def _position(frame: "pd.DataFrame", label_column: str | int | None) -> int:
    """A column by its name or else its position, counted from 0; the last by default."""
    names = [str(name) for name in frame.columns]
    wanted = "-1" if label_column is None else str(label_column).strip()
    if wanted not in names:
        wanted = next((name for name in names if name.casefold() == wanted.casefold()), wanted)
    if label_column is not None and wanted in names:
        if names.count(wanted) > 1:
            raise FredlibError(f"several columns are called {wanted!r}; give a position instead")
        return names.index(wanted)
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

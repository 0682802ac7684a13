"""A table's column of labels: which it is, and the classes or quantities in it."""

import logging
import re
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from fredlib.data.labels import LARGEST_EXACT_FLOAT
from fredlib.data.matching import match
from fredlib.data.tables import categories, identifiers
from fredlib.data.tables.numbers import read_numbers
from fredlib.data.tables.table import MISSING, Column, Table
from fredlib.runtime.errors import FredlibError, unknown

CURE = "name the column of classes with label_column, or pass regression=True"
#: What programs write into a file for a missing label. "None" and "-" are often real classes.
_WRITTEN_FOR_MISSING = ("na", "n/a", "#n/a", "nan", "null", "<na>")
#: An exponent counts only after a decimal point, as NumPy writes it: "2E3" is a code.
_NUMBER = re.compile(r"[-+]?([0-9]+|([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?)")

logger = logging.getLogger(__name__)


class Classes(NamedTuple):
    """Row i is of the class `names[y[i]]`."""

    y: np.ndarray
    names: tuple[str, ...]
    are_numbers: bool


def label_position(table: Table, label_column: str | int | None) -> int:
    """The column with this name, or else at this position from 0; the last by default."""
    if table.label_position is not None:
        return table.label_position
    titles = table.titles
    if label_column is None:
        logger.warning("No label_column was given, so the last one, %r, is used.", titles[-1])
    if label_column in (None, -1):
        return len(titles) - 1
    wanted = str(label_column).strip()
    if titles.count(wanted) > 1:
        raise FredlibError(f"several columns are called {wanted!r}; give a position instead")
    (found,) = match([wanted], titles)
    if found >= 0:
        return found
    if wanted.removeprefix("-").isdecimal() and -len(titles) <= int(wanted) < len(titles):
        return int(wanted) % len(titles)
    raise unknown("label_column", label_column, titles)


def read_targets(table: Table, column: Column) -> np.ndarray:
    """The quantities of a regression, float64 (N,)."""
    targets = read_numbers(table, column)
    if np.isnan(targets).any():
        raise FredlibError(f"{table.place(column, int(np.isnan(targets).argmax()))} has no label")
    return targets


def read_classes(table: Table, column: Column) -> Classes:
    """The labels as written, sorted. If all are whole numbers they sort as such, and 1.0 is 1."""
    codes, texts = column.distinct
    given = [text for text in texts if text.lower() not in MISSING]
    are_numbers = bool(given) and all(map(_NUMBER.fullmatch, given))
    for text in texts:
        if text == "" or (are_numbers and text.lower() in MISSING):
            raise FredlibError(f"{table.place(column, column.first_row_with(text))} has no label")
        if _stands_for_missing(text, texts, table):
            raise FredlibError(
                f"{table.place(column, column.first_row_with(text))} has no label, but {text!r}; "
                "remove such rows or, if that is a class, give it another name"
            )

    are_numbers = are_numbers and not any(
        re.match(r"0\d", text) for text in texts
    )  # "01" is a code
    if column.dtype is not None and not column.is_text and column.cells.dtype.kind == "f":
        if np.abs(column.cells.astype(np.float64)).max() > LARGEST_EXACT_FLOAT:
            raise FredlibError(f"the labels in {column.name!r} are too long for floats; give text")
        are_numbers = True
    if are_numbers:
        numbers = _whole_numbers(table, column)
        texts = [str(number) for number in numbers]
        names = tuple(str(number) for number in sorted(set(numbers)))
    else:
        names = categories.in_order(column, texts)
    number_of = {name: number for number, name in enumerate(names)}
    return Classes(np.array([number_of[text] for text in texts])[codes], names, are_numbers)


def _stands_for_missing(text: str, texts: list[str], table: Table) -> bool:
    if not table.is_from_text:  # a DataFrame has real gaps, which `astype(str)` spells out
        return text in ("nan", "<NA>")
    capitals = {other for other in texts if re.fullmatch("[A-Z]{2}", other)}
    if all(other.upper() in capitals for other in texts if other):  # NA beside EU is a region
        return False
    return text.lower() in _WRITTEN_FOR_MISSING


def _whole_numbers(table: Table, column: Column) -> list[int]:
    """Exactly, however many digits they have."""
    numbers = [Decimal(text) for text in column.distinct[1]]
    if any(number != int(number) for number in numbers):
        raise FredlibError(
            f"column {column.name!r} of {table.name} has fractions as labels; {CURE}"
        )
    return [int(number) for number in numbers]


def check_classes(table: Table, column: Column, classes: Classes, was_chosen: bool) -> None:
    """Refuse training labels that are no classes, or that would publish names unasked."""
    where = f"column {column.name!r} of {table.name}"
    counts = np.bincount(classes.y)
    if len(counts) < 2:
        raise FredlibError(f"{where} has one class; {CURE}")
    if len(table) >= 20 and len(counts) > len(table) / 2:
        raise FredlibError(
            f"{where} has {len(counts)} different labels in {len(table)} rows; {CURE}"
        )
    categories.refuse_two_spellings(where, classes.names)

    if not was_chosen and not classes.are_numbers:
        in_rare_classes = counts[categories.is_rare(counts)].sum()
        mostly_rare = len(counts) > 10 and in_rare_classes > len(table) / 2
        if mostly_rare or identifiers.names_people(column):
            raise FredlibError(
                f"the last {where} may hold people's names, and a distilled file lists its "
                "classes; name the column of classes with label_column, even if it is this one"
            )
    single = [name for name, count in zip(classes.names, counts, strict=True) if count == 1]
    if single:
        logger.warning("In %s, these labels occur only once: %s.", where, single)

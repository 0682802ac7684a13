"""Numbers as people write them: with decimal commas, marks between thousands, or a currency."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fredlib.data.tables.table import MISSING, Column, Table
from fredlib.runtime.errors import FredlibError

#: How many rows are looked at to tell how a column or a table writes its numbers.
SAMPLE = 200
#: Each decimal mark, and the mark between thousands that goes with it.
THOUSANDS_MARK = {".": ",", ",": "."}
_TIDYING = str.maketrans({"−": "-"} | dict.fromkeys("$€£¥%"))
_PLAIN = re.compile(r"-?\d+(\.\d*)?")  # most cells, which need no tidying
_SPACE_BETWEEN_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_WRITTEN_WITH = {
    mark: re.compile(
        rf"""[-+]?
        ( (\d+ | [1-9]\d{{0,2}} ([{group}]\d{{3}})+) ([{mark}]\d*)?  # 1234, 1,234 or 1,234.5
        | [{mark}]\d+ )                                              # .5
        (e[-+]?\d+)?""",
        re.VERBOSE,
    )
    for mark, group in THOUSANDS_MARK.items()
}


def is_number(cell: str) -> bool:
    """Whether the text is a number, with either decimal mark."""
    return bool(_PLAIN.fullmatch(cell) or _possible_marks(_tidy(cell)))


def mostly_numbers(cells: Sequence[str]) -> bool:
    """Whether more than half of the cells are numbers."""
    return sum(map(is_number, cells)) > len(cells) / 2


def read_numbers(table: Table, column: Column) -> np.ndarray:
    """float64 (N,), with NaN for gaps. A cell that is no number is refused."""
    numbers = plain_numbers(table, column)
    return checked(table, column, _parse(table, column) if numbers is None else numbers)


def checked(table: Table, column: Column, numbers: np.ndarray) -> np.ndarray:
    """The column's `numbers`, unless one is infinite in float32."""
    is_wrong = np.abs(numbers) > np.finfo(np.float32).max
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise FredlibError(
            f"{table.place(column, row)} has {column.head(row + 1)[-1]!r}, which is not a finite "
            "number such as -1234.5; correct or empty the cell, remove the column, or make it "
            "label_column"
        )
    return numbers


def plain_numbers(table: Table, column: Column) -> np.ndarray | None:
    """The numbers, if each cell is a gap or has only digits, a sign, a mark and an exponent.

    Arrow reads such a column at once. All others are left to `_parse`, cell by cell.
    """
    if not column.is_text:
        return column.cells.astype(np.float64)
    for mark in THOUSANDS_MARK:
        if len(column) > SAMPLE and _cast(column.cells[:SAMPLE], mark) is None:
            continue
        numbers = _cast(column.cells, mark)
        if numbers is not None and _is_decimal_mark(mark, table, column):
            return numbers
    return None


def _cast(cells: pa.Array, mark: str) -> np.ndarray | None:
    if mark == ",":
        if _contains(cells, "."):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        is_gap = pc.is_in(pc.utf8_lower(cells), pa.array(MISSING, cells.type))
    try:
        return pc.if_else(is_gap, None, cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _contains(cells: pa.Array, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _is_decimal_mark(mark: str, table: Table, column: Column) -> bool:
    """Whether the only mark in a column is surely not one between thousands, as in 1.234."""
    if any(_possible_marks(cell.as_py().lower()) == [mark] for cell in column.cells[:20]):
        return True
    if not _contains(column.cells, mark):
        return True
    return (_marks_of_table(table) or {"."}) == {mark}


def _marks_of_table(table: Table) -> set[str]:
    """The decimal marks that some number in the first rows can only be read with.

    Semicolons between cells suggest decimal commas, so without such a number both are possible.
    """
    if "marks" not in table.findings:
        heads = (column.head(SAMPLE) for column in table.columns if column.is_text)
        cells = {cell for head in heads if mostly_numbers(head) for cell in head}
        marks = _certain_marks([_possible_marks(_tidy(cell)) for cell in cells])
        if not marks and table.delimiter == ";":
            marks = set(THOUSANDS_MARK)
        table.findings["marks"] = marks
    return table.findings["marks"]


def _certain_marks(readings: list[list[str]]) -> set[str]:
    return {possible[0] for possible in readings if len(possible) == 1}


def _parse(table: Table, column: Column) -> np.ndarray:
    """Each cell's number: NaN if it is missing, and infinite if it is no number."""
    codes, cells = column.distinct
    tidied = [_tidy(cell) for cell in cells]
    readings = [_possible_marks(cell) for cell in tidied]
    marks = _certain_marks(readings) or _marks_of_table(table)
    if len(marks) != 1:
        _refuse_ambiguous(table, column, readings, doubtful=marks or {","})
    mark = "," if marks == {","} else "."

    numbers = np.full(len(cells), np.inf)
    for code, (cell, plain, possible) in enumerate(zip(cells, tidied, readings, strict=True)):
        if mark in possible:
            numbers[code] = float(plain.replace(THOUSANDS_MARK[mark], "").replace(mark, "."))
        elif cell.lower() in MISSING:
            numbers[code] = np.nan
    _refuse_some_in_per_cent(table, column, numbers)
    return numbers[codes]


def _refuse_ambiguous(
    table: Table, column: Column, readings: list[list[str]], doubtful: set[str]
) -> None:
    for cell, possible in zip(column.distinct[1], readings, strict=True):
        if len(possible) == 2 and any(mark in cell for mark in doubtful):
            raise FredlibError(
                f"{table.place(column, column.first_row_with(cell))} has {cell!r}, and the table "
                "does not show whether its mark is for decimals or thousands; write numbers like "
                "1234.5"
            )


def _refuse_some_in_per_cent(table: Table, column: Column, numbers: np.ndarray) -> None:
    """5% is read as 5, so a 0.05 in the same column may be meant to equal it."""
    cells = column.distinct[1]
    if not any("%" in cell for cell in cells):
        return
    for cell, number in zip(cells, numbers, strict=True):
        if "%" not in cell and 0 < abs(number) <= 1:
            raise FredlibError(
                f"{table.place(column, column.first_row_with(cell))} has {cell!r}, but other "
                "cells are in per cent; write all of them alike"
            )


def _tidy(cell: str) -> str:
    """The cell in lower case, without a currency, a per cent sign or spaces between thousands."""
    plain = _SPACE_BETWEEN_THOUSANDS.sub("", cell.lower().translate(_TIDYING).strip())
    if plain.startswith("(") and plain.endswith(")"):  # an accountant's minus
        return f"-{plain[1:-1]}"
    return {"true": "1", "false": "0"}.get(plain, plain)


def _possible_marks(plain: str) -> list[str]:
    """The decimal marks under which the text is a number."""
    return [mark for mark, written in _WRITTEN_WITH.items() if written.fullmatch(plain)]

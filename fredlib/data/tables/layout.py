"""Finds the table among a file's lines: where it starts and ends, and whether it has a header."""

import logging
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fredlib.data.tables.lines import SAMPLE, Lines, read_lines
from fredlib.data.tables.numbers import is_number, mostly_numbers
from fredlib.data.tables.table import MISSING, Column, Table
from fredlib.runtime.errors import FredlibError

_SUMMARY = re.compile(r"(grand )?(totals?|sum|average|mean)\W*(\(.*\))?", re.IGNORECASE)

logger = logging.getLogger(__name__)


def read_table_file(path: Path) -> Table:
    """The table in a text file or a workbook, without empty lines and columns."""
    lines = read_lines(path)
    lines = _without_notes(path, lines.take(lines.filled > 0))
    if len(lines) < 2:
        raise FredlibError(f"{path} has no rows of data")
    width = lines.usual_length()
    _check_lengths(path, lines, width)
    columns = [lines.column(position) for position in range(width)]
    columns = [cells for cells in columns if _has_text(cells)]
    numbers = lines.numbers
    if any(map(_ends_in_summary, columns)):
        raise FredlibError(f"line {numbers[-1]} of {path} looks like a sum; remove it")

    names: list[str] | range = range(len(columns))
    first_line = [cells[0].as_py() for cells in columns]
    if _is_header(first_line, columns):
        if first_line.count("") > 1:
            raise FredlibError(
                f"line {numbers[0]} of {path} names only some of the columns; "
                "remove titles and notes, so that one header line comes first"
            )
        names = first_line
        rows = np.setdiff1d(np.arange(len(numbers)), _lines_like_the_first(columns), True)
        if len(rows) == 0:
            raise FredlibError(f"{path} has no rows of data")
        numbers = numbers[rows]
        is_unbroken = len(rows) == len(lines) - 1
        columns = [cells[1:] if is_unbroken else cells.take(rows) for cells in columns]
    named = [Column(name, cells) for name, cells in zip(names, columns, strict=True)]
    return Table(path.stem, named, numbers, is_from_text=True, delimiter=lines.delimiter)


def _has_text(cells: pa.Array) -> bool:
    return bool(cells[0].as_py() or pc.max(pc.binary_length(cells)).as_py())


def _without_notes(path: Path, lines: Lines) -> Lines:
    """A title above the table, or a note below it, is text in a single cell or a `#` comment."""
    if len(lines) == 0:
        return lines
    width = lines.usual_length()

    def is_note(line: int) -> bool:
        cells = lines.row(line)
        stands_alone = lines.filled[line] == 1 and not any(map(is_number, cells))
        return stands_alone or (cells[0].startswith("# ") and len(cells) != width)

    first = next((line for line in range(len(lines)) if not is_note(line)), None)
    if first is None or width == 1:
        raise FredlibError(
            f"{path} has one column; separate its cells by commas, semicolons, tabs or bars"
        )
    last = next(line for line in reversed(range(len(lines))) if not is_note(line))
    notes = [*lines.numbers[:first].tolist(), *lines.numbers[last + 1 :].tolist()]
    if notes:
        logger.warning("Left out of %s, as titles or notes: lines %s.", path, notes)
    return lines.take(slice(first, last + 1))


def _check_lengths(path: Path, lines: Lines, width: int) -> None:
    """Every line needs `width` cells. Any further ones must be empty."""
    for line in np.flatnonzero(lines.lengths != width).tolist():
        cells = lines.row(line)
        if len(cells) < width or any(cells[width:]):
            raise FredlibError(
                f"line {lines.numbers[line]} of {path} has {len(cells)} cells, but most lines "
                f"have {width}; remove titles and notes, so that the file holds the table alone"
            )


def _ends_in_summary(cells: pa.Array) -> bool:
    """Whether the last cell is a word such as "Total" that no other row has."""
    last = cells[-1].as_py()
    return bool(_SUMMARY.fullmatch(last)) and pc.sum(pc.equal(cells, last)).as_py() == 1


def _lines_like_the_first(columns: list[pa.Array]) -> np.ndarray:
    """The header, and its repeats in files that were joined."""
    lines = np.arange(len(columns[0]))
    for cells in columns:
        lines = lines[pc.equal(cells.take(lines), cells[0]).to_numpy(zero_copy_only=False)]
        if len(lines) == 1:
            break
    return lines


def _is_header(first_line: list[str], columns: list[pa.Array]) -> bool:
    """Whether the first line counts 0, 1, 2, ..., has text above numbers, or has no like below."""
    if _counts_columns(first_line):
        return True
    recurs = []  # for each column of repeating values, whether its first cell is among them
    has_repeating_text = False
    for name, cells in zip(first_line, columns, strict=True):
        below = cells[1:SAMPLE].to_pylist()
        is_numeric = mostly_numbers(below)
        if is_numeric and not is_number(name) and name.lower() not in MISSING:
            return True
        if len(set(below)) <= len(below) / 2:
            recurs.append(name in below)
            has_repeating_text = has_repeating_text or not is_numeric
    # Names that are numbers, such as wavelengths or years, leave only the other columns to go by.
    return has_repeating_text and sum(recurs) < len(recurs) / 2


def _counts_columns(first_line: list[str]) -> bool:
    """As pandas writes a frame without names: perhaps after an index, or before a named label."""
    names = first_line[1:] if first_line[0] == "" else first_line
    counting = [str(position) for position in range(len(names))]
    if names == counting:
        return len(names) > 2
    return names[:-1] == counting[:-1] and len(names) > 3

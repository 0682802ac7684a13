"""Reads the cells of a text file or a workbook, line by line."""

import csv
import io
import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.io.common import get_handle

from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.files import check_archive
from fredlib.runtime.spreadsheets import unescape

DELIMITERS = ",;\t|"
#: How many lines are looked at to find the delimiter and the header.
SAMPLE = 200
#: A file is read this many characters at a time, and its cells are packed this many at a time.
BLOCK = 2**18

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lines:
    """Line i has the number `numbers[i]`, and `lengths[i]` of the `cells` from `starts[i]` on.

    All cells are in one Arrow array, where a million lines take a fraction of Python's memory.
    """

    cells: pa.Array
    numbers: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    #: How many cells of each line are not empty.
    filled: np.ndarray
    delimiter: str | None

    @classmethod
    def of_rows(cls, rows: Iterable[tuple[int, list[str]]], delimiter: str | None) -> "Lines":
        """From (line number, cells). The cells are stripped."""
        numbers = []
        lengths = []
        blocks = []
        waiting: list[str] = []
        for number, row in rows:
            if not row:
                continue
            numbers.append(number)
            lengths.append(len(row))
            waiting += row
            if len(waiting) > BLOCK:
                blocks.append(_packed(waiting, is_text_file=delimiter is not None))
                waiting = []
        blocks.append(_packed(waiting, is_text_file=delimiter is not None))

        cells = pa.concat_arrays(blocks)
        counts = np.array(lengths, dtype=int)
        starts = counts.cumsum() - counts
        is_filled = pc.not_equal(cells, "").to_numpy(zero_copy_only=False)
        filled = np.add.reduceat(is_filled, starts, dtype=np.int32)
        return cls(cells, np.array(numbers), starts, counts, filled, delimiter)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, index: np.ndarray | slice) -> "Lines":
        """Some of the lines."""
        parts = (self.numbers, self.starts, self.lengths, self.filled)
        numbers, starts, lengths, filled = (part[index] for part in parts)
        return Lines(self.cells, numbers, starts, lengths, filled, self.delimiter)

    def row(self, line: int) -> list[str]:
        """One line's cells."""
        return self.cells.slice(self.starts[line], self.lengths[line]).to_pylist()

    def column(self, position: int) -> pa.Array:
        """Each line's cell at a `position` that all of them have."""
        return self.cells.take(self.starts + position)

    def usual_length(self) -> int:
        """The commonest number of cells; between equals, the one that comes first."""
        counts = np.bincount(self.lengths)
        return int(self.lengths[counts[self.lengths].argmax()])


def _packed(cells: list[str], is_text_file: bool) -> pa.Array:
    if is_text_file and "'" in "".join(cells):  # it may guard text that could pass for a formula
        cells = [unescape(cell) if "'" in cell else cell for cell in cells]
    return pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))


def read_lines(path: Path) -> Lines:
    """The lines of a workbook, or of a text file that may be compressed."""
    with reading(path, f"damaged, or no {path.suffix} file"):
        if path.suffix.lower() == ".xlsx":
            return _workbook_lines(path)
        try:
            with get_handle(path, "r", encoding="utf-8-sig", compression="infer") as opened:
                return _text_lines(path, opened.handle)
        except UnicodeError as error:
            raise FredlibError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error


def _text_lines(path: Path, file: IO[str]) -> Lines:
    lines = itertools.chain.from_iterable(_blocks(path, file))
    sample = list(itertools.islice(lines, SAMPLE))
    delimiter = _delimiter(sample)
    return Lines.of_rows(_rows(path, itertools.chain(sample, lines), delimiter), delimiter)


def _blocks(path: Path, file: IO[str]) -> Iterator[io.StringIO]:
    """Whole lines, a block at a time, up to the limit on what a file may unpack to."""
    total = 0
    while True:
        block = file.read(BLOCK)
        if not block:
            return
        block += file.readline(limits.ARCHIVE_BYTES)
        total += len(block)
        limits.check(total, limits.ARCHIVE_BYTES, f"{path} unpacks to at least {{}} bytes")
        yield io.StringIO(block, newline=None)


def _delimiter(lines: list[str]) -> str:
    """The one that most lines contain; between equals, a comma may be a decimal one and loses."""
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]

    def merit(delimiter: str) -> tuple[int, bool]:
        return sum(delimiter in line for line in unquoted), delimiter != ","

    return max(DELIMITERS, key=merit)


def _rows(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """(the number of its first line, its cells) for each row."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    first_line = 1
    for row in reader:
        further_lines = reader.line_num - first_line
        if further_lines:  # a cell may have line breaks, but hardly a row's delimiters with each
            quoted_delimiters = sum(cell.count(delimiter) for cell in row)
            if quoted_delimiters >= max(1, len(row) - 1) * further_lines:
                raise FredlibError(
                    f"a quote in line {first_line} of {path} takes in the rows below it"
                )
        yield first_line, row
        first_line = reader.line_num + 1


def _workbook_lines(path: Path) -> Lines:
    """The first visible sheet with ten rows of several cells, or else the longest."""
    check_archive(path)
    with pd.ExcelFile(path, engine="openpyxl") as workbook:
        visible = [each.title for each in workbook.book.worksheets if each.sheet_state == "visible"]
        sheets = pd.read_excel(workbook, visible, header=None, dtype=str, keep_default_na=False)
        sheet_count = len(workbook.sheet_names)

    def rows_of_a_table(name: str) -> int:
        filled = (sheets[name] > "").sum(axis=1)
        return min(10, (filled > 1).sum())

    name = max(sheets, key=rows_of_a_table)
    if sheet_count > 1:
        logger.warning("Of the sheets of %s, only %r is read.", path, name)
    return Lines.of_rows(enumerate(sheets[name].fillna("").to_numpy().tolist(), 1), None)

"""Reads the cells of a text file or a workbook, line by line."""

import csv
import io
import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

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
#: A file is read this many characters at a time.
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
    def of_blocks(cls, blocks: Iterable["_Block"], delimiter: str | None) -> "Lines":
        """All lines of the blocks, with their cells stripped."""
        stripped = [block._replace(cells=pc.utf8_trim_whitespace(block.cells)) for block in blocks]
        cells = pa.concat_arrays([block.cells for block in stripped])
        numbers = np.concatenate([block.numbers for block in stripped])
        lengths = np.concatenate([block.lengths for block in stripped])
        starts = lengths.cumsum() - lengths
        is_filled = pc.not_equal(cells, "").to_numpy(zero_copy_only=False)
        filled = np.add.reduceat(is_filled, starts, dtype=np.int32)
        return cls(cells, numbers, starts, lengths, filled, delimiter)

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


class _Block(NamedTuple):
    """The `cells` of some lines in one array, and each line's number and count of cells."""

    cells: pa.Array
    numbers: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of_rows(cls, rows: dict[int, list[str]]) -> "_Block":
        """From line number -> cells."""
        rows = {number: row for number, row in rows.items() if row}
        cells = pa.array(list(itertools.chain.from_iterable(rows.values())), pa.large_string())
        lengths = [len(row) for row in rows.values()]
        return cls(cells, np.array(list(rows), dtype=int), np.array(lengths, dtype=int))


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
    sample = list(itertools.islice(_further_lines(file), SAMPLE))
    delimiter = _delimiter(sample)
    return Lines.of_blocks(_blocks(path, file, "".join(sample), delimiter), delimiter)


def _further_lines(file: IO[str]) -> Iterator[str]:
    """The lines that have not been read yet, one at a time."""
    lines = iter(lambda: file.readline(limits.ARCHIVE_BYTES), "")
    return map(_with_plain_line_breaks, lines)


def _with_plain_line_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _blocks(path: Path, file: IO[str], text: str, delimiter: str) -> Iterator[_Block]:
    """The whole lines in `text` and then those of the file, up to the limit on its size."""
    lines_before = 0
    characters = 0
    while True:
        characters += len(text)
        limits.check(characters, limits.ARCHIVE_BYTES, f"{path} unpacks to at least {{}} bytes")
        if '"' in text or "'" in text:
            block, lines_before = _parse_quoted(path, text, file, delimiter, lines_before)
        else:
            block, lines_before = _split(text, delimiter, lines_before)
        yield block
        text = _with_plain_line_breaks(file.read(BLOCK) + file.readline(limits.ARCHIVE_BYTES))
        if not text:
            return


def _split(text: str, delimiter: str, lines_before: int) -> tuple[_Block, int]:
    """(block, the number of its last line). Without quotes, Arrow can cut all lines at once."""
    lines = pa.array(text.removesuffix("\n").split("\n"), pa.large_string())
    rows = pc.split_pattern(lines, delimiter)
    numbers = lines_before + 1 + np.arange(len(lines))
    return _Block(rows.flatten(), numbers, rows.value_lengths().to_numpy()), int(numbers[-1])


def _parse_quoted(
    path: Path, text: str, file: IO[str], delimiter: str, lines_before: int
) -> tuple[_Block, int]:
    """(block, the number of its last line). A quote that `text` leaves open goes on in the file."""
    lines = io.StringIO(text).readlines()
    all_lines = itertools.chain(lines, _further_lines(file))
    reader = csv.reader(all_lines, delimiter=delimiter, skipinitialspace=True)
    has_apostrophes = "'" in text  # they may guard text that could pass for a formula
    rows = {}
    while reader.line_num < len(lines):
        number = lines_before + reader.line_num + 1
        row = next(reader)
        line_breaks = lines_before + reader.line_num - number
        if line_breaks:  # a cell may have some, but hardly with a row's delimiters between them
            quoted_delimiters = sum(cell.count(delimiter) for cell in row)
            if quoted_delimiters >= max(1, len(row) - 1) * line_breaks:
                raise FredlibError(f"a quote in line {number} of {path} takes in the rows below it")
        if has_apostrophes or line_breaks:
            row = [unescape(cell) if "'" in cell else cell for cell in row]
        rows[number] = row
    return _Block.of_rows(rows), lines_before + reader.line_num


def _delimiter(lines: list[str]) -> str:
    """The one that most lines contain; between equals, a comma may be a decimal one and loses."""
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]

    def merit(delimiter: str) -> tuple[int, bool]:
        return sum(delimiter in line for line in unquoted), delimiter != ","

    return max(DELIMITERS, key=merit)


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
    rows = dict(enumerate(sheets[name].fillna("").to_numpy().tolist(), 1))
    return Lines.of_blocks([_Block.of_rows(rows)], None)

"""Finds the table in a text file or a workbook: its cells, and whether it has a header."""

import csv
import io
import logging
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd
from pandas.io.common import get_handle

from fredlib.data.tables.columns import MISSING, is_number
from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.files import check_archive

_TEXT, _PACKED = (".csv", ".tsv", ".data", ".txt"), ("", ".gz", ".bz2", ".xz", ".zip")
SUFFIXES = (*(text + packed for text in _TEXT for packed in _PACKED), ".xlsx", ".parquet")
DELIMITERS = ",;\t|"
#: How many lines are looked at to find the delimiter and the header.
SAMPLE = 200
SUMMARY = r"(grand )?(totals?|sum|average|mean)\W*(\(.*\))?"
#: line number -> its cells
Lines = dict[int, list[str]]

logger = logging.getLogger(__name__)


def read_cells(path: Path) -> pd.DataFrame:
    """A file's cells as stripped text, indexed by line number, without empty lines and columns.

    A Parquet file keeps its own types and index.
    """
    with reading(path, f"damaged, or no {path.suffix} file"):
        if path.suffix.lower() == ".parquet":
            return pd.read_parquet(path)
        is_workbook = path.suffix.lower() == ".xlsx"
        lines, delimiter = (_workbook_lines(path), None) if is_workbook else _text_lines(path)
    lines = _without_notes(path, {n: cells for n, cells in lines.items() if any(cells)})
    if len(lines) < 2:
        raise FredlibError(f"{path} has no rows of data")
    width = Counter(map(len, lines.values())).most_common(1)[0][0]
    for number, cells in lines.items():
        if any(cells[width:]) or len(cells) < width:
            raise FredlibError(
                f"line {number} of {path} has {len(cells)} cells, but most lines have {width}; "
                "remove titles and notes, so that the file holds the table alone"
            )
    frame = pd.DataFrame([cells[:width] for cells in lines.values()], list(lines), dtype=object)
    frame = frame.loc[:, (frame != "").any()]
    frame.columns = range(frame.shape[1])
    frame.index.name = "line"
    frame.attrs["delimiter"] = delimiter
    last = frame.iloc[-1]
    if (last.str.lower().str.fullmatch(SUMMARY) & ((frame == last).sum() == 1)).any():
        raise FredlibError(f"line {frame.index[-1]} of {path} looks like a sum; remove it")
    if not _starts_with_header(frame.iloc[:SAMPLE]):
        return frame
    if (frame.iloc[0] == "").sum() > 1:
        raise FredlibError(
            f"line {frame.index[0]} of {path} names only some of the columns; "
            "remove titles and notes, so that one header line comes first"
        )
    repeated = (frame == frame.iloc[0]).all(axis=1)  # as in files that were joined
    return frame[~repeated].set_axis(list(frame.iloc[0]), axis=1)


def _text_lines(path: Path) -> tuple[Lines, str]:
    try:
        with get_handle(path, "r", encoding="utf-8-sig", compression="infer") as opened:
            text = opened.handle.read(limits.ARCHIVE_BYTES + 1)
    except UnicodeError as error:
        raise FredlibError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    limits.check(len(text), limits.ARCHIVE_BYTES, f"{path} unpacks to at least {{}} bytes")
    delimiter, lines, first = _delimiter(text), {}, 1
    reader = csv.reader(io.StringIO(text, None), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        spanned = reader.line_num - first
        if spanned and sum(cell.count(delimiter) for cell in row) >= max(1, len(row) - 1) * spanned:
            raise FredlibError(f"a quote in line {first} of {path} takes in the rows below it")
        lines[first], first = [cell.strip() for cell in row], reader.line_num + 1
    return lines, delimiter


def _workbook_lines(path: Path) -> Lines:
    """The first sheet with ten rows of several cells, which passes over a cover, or the longest."""
    check_archive(path)
    sheets = pd.read_excel(path, None, header=None, dtype=str, keep_default_na=False)
    name = max(sheets, key=lambda name: min(10, ((sheets[name] > "").sum(axis=1) > 1).sum()))
    if len(sheets) > 1:
        logger.warning("Of the sheets of %s, only %r is read.", path, name)
    rows = enumerate(sheets[name].fillna("").to_numpy(), 1)
    return {n: [cell.strip() for cell in row] for n, row in rows}


def _delimiter(text: str) -> str:
    """The one that most lines contain; between equals, a comma may be a decimal one and loses."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in islice(io.StringIO(text, None), SAMPLE)]
    return max(DELIMITERS, key=lambda d: (sum(d in line for line in lines), d != ","))


def _without_notes(path: Path, lines: Lines) -> Lines:
    """A title above the table, or a note below it, is text in a single cell or a `#` comment."""

    def is_note(cells: list[str]) -> bool:
        alone = sum(map(bool, cells)) == 1 and not any(map(is_number, cells))
        return alone or (cells[0].startswith("# ") and len(cells) != width)

    width = Counter(map(len, lines.values())).most_common(1)[0][0] if lines else 0
    table = [number for number, cells in lines.items() if not is_note(cells)]
    if lines and not table:
        raise FredlibError(
            f"{path} has one column; separate its cells by commas, semicolons, tabs or bars"
        )
    notes = [number for number in lines if not table[0] <= number <= table[-1]]
    if notes:
        logger.warning("Left out of %s, as titles or notes: lines %s.", path, notes)
    return {number: cells for number, cells in lines.items() if table[0] <= number <= table[-1]}


def _starts_with_header(frame: pd.DataFrame) -> bool:
    """Whether the first line has text above numbers, counts 0, 1, 2, ..., or has no like below."""
    first, rest = frame.iloc[0], frame.iloc[1:]
    names = list(first)[1 if first.iloc[0] == "" else 0 :]  # pandas leaves its index nameless
    counting = [str(i) for i in range(len(names))]
    if (names == counting and len(names) > 2) or (names[:-1] == counting[:-1] and len(names) > 3):
        return True
    text = ~first.map(is_number) & ~first.str.lower().isin(MISSING)
    numeric = rest.map(is_number).mean() > 0.5
    if (text & numeric).any():
        return True
    # Names that are numbers, such as wavelengths or years, leave only the other columns to go by.
    repeating = rest.nunique() <= len(rest) / 2
    return bool((repeating & ~numeric).any() and (rest == first).any()[repeating].mean() < 0.5)

"""The rows of a private table, each read by itself."""

import csv
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.io.common import get_handle
from torch import Tensor

from fredlib.data.declared.declaration import Declaration, meaning, positions
from fredlib.runtime.errors import FredlibError, reading

#: A cell is wholly in quotes, with inner quotes doubled, or else has no quote (RFC 4180).
_CELL = r'(?:"(?:[^"]|"")*+"|[^",]*+)'
_WHOLE_ROW = re.compile(rf"{_CELL}(?:,{_CELL})*+")

logger = logging.getLogger(__name__)


def table_rows(source: Any, schema: Declaration) -> tuple[Tensor, list[Any]]:
    """The features (N, d) and the N labels of a DataFrame, or of a CSV file's path."""
    if schema.label_column is None or not schema.columns:
        raise FredlibError(
            "the columns cannot be read from a private table; give label_column='diagnosis' and "
            "columns={'age': None, 'sex': ['f', 'm']}, with None for numbers"
        )
    frame = source if isinstance(source, pd.DataFrame) else _read_lines(Path(source).expanduser())
    return features(frame, schema), _column(frame, schema.label_column).tolist()


def features(frame: pd.DataFrame, schema: Declaration) -> Tensor:
    """(N, d). A category takes a feature of its own, which is 1 where the row has it."""
    if not schema.columns:
        raise FredlibError("the columns cannot be read from a private table; give columns=[...]")
    blocks = []
    for name, categories in schema.categories().items():
        cells = _column(frame, name)
        if categories:
            found = positions(cells, categories, f"categories of {name}")
            blocks.append(found[:, None] == np.arange(len(categories)))
        else:
            blocks.append(_numbers(cells)[:, None])
    return torch.from_numpy(np.hstack(blocks)).float()


def _numbers(cells: pd.Series) -> np.ndarray:
    """(N,), with NaN for each cell that is no number."""
    values = map(meaning, cells)
    numbers = np.array([value if isinstance(value, float) else np.nan for value in values])
    if gaps := int(np.isnan(numbers).sum()):
        logger.warning("%d cells of %s are no numbers, and count as missing.", gaps, cells.name)
    return numbers


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    titles = list(map(str, frame.columns))
    if titles.count(str(name)) != 1:
        raise FredlibError(f"the table needs exactly one column called {name!r}")
    return frame.iloc[:, titles.index(str(name))]


def _read_lines(path: Path) -> pd.DataFrame:
    """A CSV file's cells as text, where each line is one whole row.

    A parser that lets a quote run over lines lets one row swallow the others. Merely dropping the
    broken lines is not safe either, since one cell could then spell out any number of rows.
    """
    rows: list[list[str]] = []
    with (
        reading(path, "no UTF-8 text with commas, so give a DataFrame"),
        get_handle(path, "r", encoding="utf-8-sig", compression="infer") as opened,
    ):
        for number, line in enumerate(opened.handle, 1):
            line = line.rstrip("\r\n")
            if not line.strip():
                continue
            if not _WHOLE_ROW.fullmatch(line):
                raise FredlibError(
                    f"line {number} of {path} has a stray quote, or a line break within a cell, "
                    "so it could change how other rows are read; give each row one whole line"
                )
            cells = next(csv.reader([line]))
            if rows and len(cells) != len(rows[0]):
                raise FredlibError(
                    f"line {number} of {path} has {len(cells)} cells, but the header has "
                    f"{len(rows[0])}; give each row one whole line"
                )
            rows.append(cells)
    return pd.DataFrame(rows[1:], columns=rows[0] if rows else [], dtype=object)

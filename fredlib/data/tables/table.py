"""A table whose cells have been read, from a file or a DataFrame, but not yet interpreted."""

import functools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fredlib.data.sources import is_instance
from fredlib.runtime.errors import FredlibError, reading

#: What stands for a missing number. Among text only `BLANK` does, so "NA" can be a category.
BLANK = ("", "?")
MISSING = (*BLANK, "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none")


@dataclass(frozen=True, eq=False)
class Column:
    """One column. Its `name` is its position if the table has no header."""

    name: Any
    #: A NumPy array of numbers, with NaN for gaps, or an Arrow array of text, with "" for gaps.
    cells: Any
    #: A DataFrame's dtype, as `ColumnType` writes it. The cells of a text file have none.
    dtype: str | None = None
    #: The values of an ordered categorical, from first to last.
    order: tuple[str, ...] = ()

    @classmethod
    def of_text(cls, name: Any, cells: Sequence[str]) -> "Column":
        """A column as a text file would give it."""
        return cls(name, pa.array(cells, pa.large_string()))

    @classmethod
    def of_series(cls, name: Any, series: pd.Series) -> "Column":
        """A DataFrame's column. Whatever is no number becomes text."""
        dtype = series.dtype
        if isinstance(dtype, pd.SparseDtype):
            return cls.of_series(name, series.sparse.to_dense())
        if isinstance(dtype, pd.CategoricalDtype):
            names = [_clean(str(category)) for category in dtype.categories]
            cells = np.array([*names, ""], dtype=object)[series.cat.codes]  # a gap's code is -1
            values = dtype.categories.dtype if dtype.categories.dtype.kind in "buif" else "str"
            text = pa.array(cells, pa.large_string())
            if dtype.ordered:
                return cls(name, text, f"ordered[{values}]", tuple(names))
            return cls(name, text, f"category[{values}]")
        if dtype.kind in "buif":
            if isinstance(dtype, np.dtype) or not series.hasnans:
                return cls(name, series.to_numpy(), str(dtype))
            return cls(name, series.to_numpy(float, na_value=np.nan), str(dtype))

        if isinstance(dtype, pd.StringDtype):  # most often held in Arrow already
            chunks = pa.table({"text": series.fillna("")})["text"]
            return cls(name, chunks.cast(pa.large_string()).combine_chunks(), str(dtype))

        _refuse_pictures(name, series)
        with reading(f"column {name!r}", "no text"):
            cells = np.where(series.isna(), "", series.astype(str).to_numpy(object))
            text = pa.array(cells, pa.large_string())
        return cls(name, text, "object" if str(dtype) == "object" else "str")

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def is_text(self) -> bool:
        """Whether the cells are text, which may still spell numbers."""
        return not isinstance(self.cells, np.ndarray)

    @property
    def is_categorical(self) -> bool:
        """Whether a DataFrame declared it to hold categories."""
        return (self.dtype or "").startswith(("category[", "ordered["))

    @functools.cached_property
    def distinct(self) -> tuple[np.ndarray, list[str]]:
        """(codes (N,), texts): row i has `texts[codes[i]]`, stripped, or "" for a gap."""
        if self.is_text:
            encoded = self.cells.dictionary_encode()
            codes = encoded.indices.to_numpy()
            texts = [_clean(text) for text in encoded.dictionary.to_pylist()]
        else:
            codes, values = pd.factorize(self.cells, use_na_sentinel=False)
            texts = ["" if value != value else str(value) for value in values.tolist()]
        # Cells that differed only in spaces or in their Unicode form are now one text.
        code_of: dict[str, int] = {}
        merged = np.array([code_of.setdefault(text, len(code_of)) for text in texts], dtype=int)
        return merged[codes], list(code_of)

    def head(self, count: int) -> list[str]:
        """The first cells, as `distinct` writes them."""
        codes, texts = Column(self.name, self.cells[:count]).distinct
        return [texts[code] for code in codes.tolist()]

    def first_row_with(self, text: str) -> int:
        """Where one of the `distinct` texts first stands."""
        codes, texts = self.distinct
        return int((codes == texts.index(text)).argmax())


def _clean(text: str) -> str:
    text = unicodedata.normalize("NFC", text.strip())
    return "" if text in BLANK else text


def _refuse_pictures(name: Any, series: pd.Series) -> None:
    for cell in series.head(10):
        if is_instance(cell, "PIL.Image", "Image") or (isinstance(cell, dict) and "bytes" in cell):
            raise FredlibError(
                f"column {name!r} holds pictures; give their Parquet file or Hugging Face set "
                "itself, or a folder of them"
            )


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length. `row_names` are a file's line numbers, or a DataFrame's index."""

    name: str
    columns: list[Column]
    row_names: Any
    is_from_text: bool = False
    delimiter: str | None = None
    #: The position of the labels, if they came beside the table.
    label_position: int | None = None
    #: Answers that take a look at every column, and are therefore kept.
    findings: dict[str, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of_frame(cls, name: str, frame: pd.DataFrame, labels: Any = None) -> "Table":
        """A DataFrame, with any `labels` as a last column. The frame is left as it was."""
        if frame.empty:
            raise FredlibError(f"{name} has no rows of data")
        columns = [Column.of_series(title, series) for title, series in frame.items()]
        if labels is None:
            return cls(name, columns, frame.index)

        if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
            labels = labels.iloc[:, 0]
        if not isinstance(labels, pd.Series | pd.Categorical | list | tuple):
            labels = np.ravel(labels)
        series = pd.Series(labels)
        if len(series) != len(frame):
            raise FredlibError(f"the table has {len(frame)} rows but {len(series)} labels")
        has_own_name = isinstance(series.name, str) and series.name not in frame.columns
        label = Column.of_series(series.name if has_own_name else "label", series)
        return cls(name, [*columns, label], frame.index, label_position=len(columns))

    def __len__(self) -> int:
        return len(self.row_names)

    @property
    def titles(self) -> list[str]:
        """The columns' names, as text."""
        return [str(column.name) for column in self.columns]

    @property
    def is_numbered(self) -> bool:
        """Whether the columns have numbers for names, as those of a file without a header do."""
        own = self.columns[: self.label_position]
        return all(isinstance(column.name, int | np.integer) for column in own)

    def place(self, column: Column, row: int) -> str:
        """Where a cell is, for a message."""
        unit = "line" if self.is_from_text else "row"
        return f"{unit} {self.row_names[row]} of {self.name}, in column {column.name!r},"

"""Parquet files and Hugging Face sets. Both are Arrow tables, of images or of plain columns."""

import json
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fredlib.data.dataset import Dataset
from fredlib.data.items import Items, from_items
from fredlib.data.labels import distinct_names
from fredlib.data.pictures import Encoded, Picture
from fredlib.data.sources import (
    EXAMPLE_KEYS,
    LABEL_KEYS,
    example_key,
    hugging_face_splits,
    label_key,
    parquet_splits,
)
from fredlib.runtime.errors import FredlibError, reading

if TYPE_CHECKING:
    import pandas as pd

#: What Hugging Face writes for an example whose class is withheld.
NO_LABEL = -1
_DAMAGED = "damaged, or no .parquet file"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ArrowSource:
    """A source's splits, each a list of Parquet files or a `datasets.Dataset`."""

    name: str
    splits: Mapping[str, Any]

    @classmethod
    def of(cls, source: Any) -> "ArrowSource":
        """The splits of a source that has any."""
        if isinstance(source, str | os.PathLike):
            return cls(Path(source).expanduser().resolve().stem, parquet_splits(source))
        splits = hugging_face_splits(source)
        return cls(next(iter(splits.values())).info.dataset_name or "dataset", splits)

    def holds_examples(self) -> bool:
        """Whether one column holds whole examples, where a table has a column for each value."""
        split = next(iter(self.splits.values()))
        with suppress(FredlibError):  # reading it as a table will name what is wrong
            return bool(_example_columns(_schema(split)))
        return False

    def read_examples(self, size: int | None, label_column: str | int | None) -> Dataset:
        """The set of images or arrays. Other columns than theirs and the labels' are not read."""
        splits = {}
        for name, split in self.splits.items():
            schema = _schema(split)
            names = _class_names(schema)
            label = label_key(schema.names, label_column, names)
            example = example_key([key for key in _example_columns(schema) if key != label])
            table = _table(split, [example, label])
            labels = table[label].to_pylist()
            if self._is_labelled(name, labels, label in names):
                examples = _examples(table[example], split, f"the {name} split of {self.name}")
                splits[name] = Items(examples, labels, names.get(label, {}))
        return from_items(self.name, splits, size)

    def read_frames(self, label_column: str | int | None) -> tuple[dict[str, "pd.DataFrame"], Any]:
        """Each labelled split as a DataFrame, and `label_column` or else the column of classes."""
        import pandas as pd

        frames = {}
        for name, split in self.splits.items():
            schema = _schema(split)
            names = _class_names(schema)
            if label_column is None and names:
                label_column = label_key(list(names), None, names)
            with reading(self.name, "no table that pandas can hold"):
                frame = _table(split).to_pandas()
            labels = frame[label_column].tolist() if label_column in names else None
            if labels is not None and not self._is_labelled(name, labels, has_names=True):
                continue
            for column, name_of in names.items():
                categories = pd.CategoricalDtype(list(name_of.values()), ordered=True)
                frame[column] = frame[column].map(name_of).astype(categories)
            frames[name] = frame
        if not frames:
            raise FredlibError(f"{self.name} has no labelled examples")
        return frames, label_column

    def _is_labelled(self, split: str, labels: list[Any], has_names: bool) -> bool:
        """Many published sets withhold their test labels. Single missing labels are refused."""
        missing = [label is None or (has_names and label == NO_LABEL) for label in labels]
        if all(missing):
            logger.warning("The %s split of %s has no labels, and is left out.", split, self.name)
            return False
        if any(missing):
            row = missing.index(True)
            raise FredlibError(f"row {row} of the {split} split of {self.name} has no label")
        return True


def _schema(split: Any) -> pa.Schema:
    if not isinstance(split, list):
        return split.features.arrow_schema
    with reading(split[0], _DAMAGED), split[0].open("rb") as file:
        return pq.read_schema(file)


def _table(split: Any, columns: list[str] | None = None) -> pa.Table:
    if not isinstance(split, list):
        return split.with_format("arrow", columns)[:]  # a view, which leaves the set's own format
    tables = []
    for path in split:
        with reading(path, _DAMAGED), pq.ParquetFile(path) as file:
            tables.append(file.read(columns))
    with reading(split[0].parent, "a set of files with different columns"):
        return pa.concat_tables(tables)


def _class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    """column -> label -> name, for each column that Hugging Face describes as a `ClassLabel`."""
    names = {}
    with reading("the description of the columns"):
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        for column, feature in described.get("info", {}).get("features", {}).items():
            if column in schema.names and isinstance(feature, dict) and feature.get("names"):
                names[column] = distinct_names([str(name) for name in feature["names"]])
    return names


def _example_columns(schema: pa.Schema) -> list[str]:
    """The columns of pictures, and of lists of numbers that are named or placed like examples."""
    found = []
    for field in schema:
        is_likely = field.name in EXAMPLE_KEYS or (
            len(schema) == 2 and field.name not in LABEL_KEYS
        )
        holds_bytes = pa.types.is_binary(field.type) or pa.types.is_large_binary(field.type)
        if _is_picture(field.type) or (is_likely and (holds_bytes or _is_array(field.type))):
            found.append(field.name)
    return found


def _is_picture(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and "bytes" in (field.name for field in kind)


def _is_array(kind: pa.DataType) -> bool:
    kind = getattr(kind, "storage_type", kind)
    inner = _innermost(kind)
    return inner != kind and (pa.types.is_integer(inner) or pa.types.is_floating(inner))


def _innermost(kind: pa.DataType) -> pa.DataType:
    """The type of the values within any nested lists."""
    kind = getattr(kind, "storage_type", kind)
    while pa.types.is_nested(kind) and hasattr(kind, "value_type"):
        kind = kind.value_type
    return kind


def _examples(column: pa.ChunkedArray, split: Any, where: str) -> list[Any]:
    """A column's arrays, or its pictures, which are not decoded yet."""
    if column.null_count:
        raise FredlibError(f"row {column.is_null().index(True)} of {where} has no example")
    if _is_array(column.type):
        dtype = _innermost(column.type).to_pandas_dtype()
        with reading(where, "no set of arrays of numbers"):
            chunks = (getattr(chunk, "storage", chunk) for chunk in column.chunks)
            return [np.array(cell.as_py(), dtype) for chunk in chunks for cell in chunk]
    folder = split[0].parent if isinstance(split, list) else Path()
    cells = enumerate(column.to_pylist())
    return [_picture(cell, f"row {row} of {where}", folder) for row, cell in cells]


def _picture(cell: bytes | dict[str, Any], place: str, folder: Path) -> Picture:
    """A cell holds a file's content, or {"bytes": its content, "path": where it is}."""
    if isinstance(cell, bytes):
        return Encoded(place, cell)
    if cell["bytes"] is not None:
        return Encoded(place, cell["bytes"])
    if not cell.get("path"):
        raise FredlibError(f"{place} has no example")
    return folder / cell["path"]

"""Chooses the reader for a private source, and keeps the examples of the declared classes."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch.utils.data import Dataset as TorchDataset

from fredlib.data import SOURCES, Dataset, Split, is_named, load_dataset
from fredlib.data.arrays import KEY_SCHEMES, open_npz
from fredlib.data.declared.declaration import Declaration, positions
from fredlib.data.declared.examples import Rows, array_rows, folder_rows, item_rows
from fredlib.data.declared.tables import table_rows
from fredlib.data.named import data_root
from fredlib.data.tables import is_table
from fredlib.runtime.errors import FredlibError

logger = logging.getLogger(__name__)


def load_declared(source: Any, schema: Declaration) -> Dataset:
    """Every training example of `source` whose class is declared. A missing value is NaN."""
    if isinstance(source, str) and is_named(source):
        return _load_named(source, schema)
    if isinstance(source, Dataset):
        return _unless_inferred(source)
    if isinstance(schema.classes, str) or schema.classes is None or len(schema.classes) < 2:
        raise FredlibError(
            "the classes cannot be read from private data; list at least two, as in classes=[0, 1]"
        )
    x, labels = _training_rows(source, schema)
    if len(x) != len(labels):
        raise FredlibError(f"the data have {len(x)} examples but {len(labels)} labels")
    y = torch.from_numpy(positions(labels, schema.classes, "classes"))
    if strays := int((y < 0).sum()):
        logger.warning("Left out %d rows whose label is not one of the classes.", strays)
    columns = schema.categories()
    return Dataset(
        name=Path(source).stem if isinstance(source, str | os.PathLike) else "private",
        train=Split(x, y).take(y >= 0),
        test=Split(x[:0], y[:0]),
        classes=tuple(map(str, schema.classes)),
        label_column=schema.label_column,
        columns=tuple(columns),
        categories=tuple(columns.values()),
    )


def _load_named(name: str, schema: Declaration) -> Dataset:
    """A published set. A `.npz` file in its place may hold anything, so it is read as private."""
    file = data_root() / f"{name}.npz"
    if not file.exists():
        return _unless_inferred(load_dataset(name))
    names = SOURCES[name.partition(":")[0]].classes
    data = load_declared(file, replace(schema, classes=range(len(names)) or schema.classes))
    return replace(data, classes=names or data.classes)


def _unless_inferred(data: Dataset) -> Dataset:
    if data.inferred or data.held_out:
        raise FredlibError(
            f"the classes, scale or split of {data.name} were inferred from its rows, which is "
            "not private; pass the source itself, or its arrays, with classes=[...]"
        )
    return data


def _training_rows(source: Any, schema: Declaration) -> Rows:
    """A test split is not read."""
    if is_table(source):
        return table_rows(source, schema)
    match source:
        case str() | os.PathLike() if Path(source).expanduser().is_dir():
            return folder_rows(Path(source).expanduser(), schema)
        case str() | os.PathLike():
            with open_npz(Path(source).expanduser()) as arrays:
                return _training_rows(arrays, schema)
        case Mapping():
            for (x, y), _ in KEY_SCHEMES:
                if x in source and y in source:
                    return array_rows(source[x], source[y], schema)
        case TorchDataset():
            return item_rows(source, schema)
        case (pd.DataFrame(), pd.DataFrame()) | (TorchDataset(), TorchDataset()):
            return _training_rows(source[0], schema)
        case ((x, y), (_, _)) | (x, y, _, _) | (x, y):
            return array_rows(x, y, schema)
    raise FredlibError(
        "give private data as (x, y) arrays, a dict or .npz file with x and y, a torch Dataset, a "
        "folder of classes, a CSV file or a DataFrame"
    )

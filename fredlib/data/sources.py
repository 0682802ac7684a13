"""Tells the kinds of source apart, without importing the libraries that read them."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fredlib.runtime.errors import FredlibError, unknown

_TEXT = (".csv", ".tsv", ".data", ".txt")
_COMPRESSED = ("", ".gz", ".bz2", ".xz", ".zip")
TABLE_SUFFIXES = (*(text + ending for text in _TEXT for ending in _COMPRESSED), ".xlsx", ".parquet")
SPLIT_NAMES = {
    "train": ("train", "training"),
    "test": ("test", "testing"),
    "validation": ("val", "valid", "validation"),
}
#: What the parts of an item or the columns of a set are usually called, the likeliest first.
LABEL_KEYS = ("label", "labels", "target", "targets", "y", "class", "fine_label")
EXAMPLE_KEYS = ("pixel_values", "image", "img", "images", "x", "input", "inputs", "features")


def is_instance(source: Any, module: str, *classes: str) -> bool:
    """`isinstance`, without an import: nothing is an instance of a class that was never loaded."""
    loaded = sys.modules.get(module)
    return isinstance(source, tuple(getattr(loaded, name, ()) for name in classes))


def is_frame(source: Any) -> bool:
    """Whether `source` is a pandas DataFrame."""
    return is_instance(source, "pandas", "DataFrame")


def is_table_file(source: Any) -> bool:
    """Whether `source` is a path with the ending of a table. A Parquet file may hold images."""
    if not isinstance(source, str | os.PathLike):
        return False
    return os.fspath(source).lower().endswith(TABLE_SUFFIXES) and not Path(source).is_dir()


def has_frames(source: Any) -> bool:
    """Whether `source` is a DataFrame, or a tuple of splits or labels that begins with one."""
    if isinstance(source, tuple | list) and len(source) in (2, 4):
        first = source[0]
        is_pair = isinstance(first, tuple | list) and len(first) == 2
        return is_frame(first[0] if is_pair else first)
    return is_frame(source)


def hugging_face_splits(source: Any) -> dict[str, Any]:
    """The splits of a set from the `datasets` library, by their keys in `SPLIT_NAMES`, or none."""

    def is_set(value: Any) -> bool:
        return is_instance(value, "datasets", "Dataset", "IterableDataset")

    if is_set(source):
        return {"train": source}
    if isinstance(source, tuple | list) and len(source) == 2 and all(map(is_set, source)):
        return {"train": source[0], "test": source[1]}
    if not isinstance(source, dict) or not source or not all(map(is_set, source.values())):
        return {}
    splits = {split_called(str(name)): value for name, value in source.items()}
    splits.pop(None, None)
    if not splits:
        raise FredlibError(f"the splits are called {list(source)}; give one, or call one train")
    return {str(split): value for split, value in splits.items()}


def parquet_splits(source: Any) -> dict[str, list[Path]]:
    """The Parquet files of each split, or none.

    A single file is the training split. In a folder, or its `data` folder, each file's name
    begins with its split's, as in `train-00000-of-00002.parquet`.
    """
    if not isinstance(source, str | os.PathLike):
        return {}
    path = Path(source).expanduser()
    if not path.is_dir():
        return {"train": [path]} if path.suffix.lower() == ".parquet" else {}
    if any(each.is_dir() and each.name != "data" for each in path.glob("[!.]*")):
        return {}  # a folder of pictures, which may have notes on them in Parquet
    splits: dict[str, list[Path]] = {}
    for file in sorted([*path.glob("*.parquet"), *path.glob("data/*.parquet")]):
        split = split_called(re.sub(r"(-\d+.*)?\.parquet$", "", file.name))
        if split:
            splits.setdefault(split, []).append(file)
    return splits


def split_called(name: str) -> str | None:
    """The key in `SPLIT_NAMES` of the split with this name, if there is one."""
    return next((split for split, names in SPLIT_NAMES.items() if name.lower() in names), None)


def label_key(keys: Sequence[str], label_column: str | int | None, named: Mapping[str, Any]) -> str:
    """Which of an item's `keys` holds its label. Those in `named` have names for their values."""
    if label_column is not None:
        if str(label_column) not in keys:
            raise unknown("label_column", label_column, keys)
        return str(label_column)
    usual = [key for key in LABEL_KEYS if key in keys]
    candidates = usual[:1] or [key for key in keys if key in named]
    if len(candidates) != 1:
        raise FredlibError(f"name the labels with label_column; the choice is {', '.join(keys)}")
    return candidates[0]


def example_key(keys: Sequence[str]) -> str:
    """Which of these `keys`, none of which is the label's, holds the example."""
    candidates = [key for key in EXAMPLE_KEYS if key in keys][:1] or keys
    if len(candidates) != 1:
        raise FredlibError(f"cannot tell which of {list(keys)} is the example; call it image or x")
    return candidates[0]

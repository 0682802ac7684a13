"""Loading data: by name, from a file, or from memory."""

import dataclasses
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch

from fredlib.data import tables
from fredlib.data.arrays import from_arrays, from_mapping, from_npz, from_torch
from fredlib.data.dataset import Dataset
from fredlib.data.folders import from_folder
from fredlib.data.named import SOURCES, data_root, is_named, load_named
from fredlib.data.resizing import resized
from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError, unknown

logger = logging.getLogger(__name__)

#: Files that people bring, and what to do about them.
OTHER_FILES = {
    ".npy": "it has no labels; save both with np.savez('data.npz', x=x, y=y)",
    ".pt": "import a distilled set with fredlib import, or save arrays with np.savez",
    ".zip": "unpack it, and give the folder",
    **dict.fromkeys((".xls", ".ods", ".numbers"), "save it as .xlsx or as 'CSV UTF-8'"),
}


def load_dataset(
    source: Any,
    *,
    size: int | None = None,
    label_column: str | int | None = None,
    regression: bool = False,
) -> Dataset:
    """Load a labelled data set.

    Args:
        source: A name such as `"fashion-mnist"`; a folder with a folder of images per class; the
            path of a `.npz` file with Keras or MedMNIST keys, or a dict with those keys; `(x, y)`,
            `((x_train, y_train), (x_test, y_test))` or those four arrays in a row; a torch
            Dataset, or a (train, test) pair of them; a table's file or a DataFrame.
            Without a test split, a fifth of each class is held out.
        size: Resize the central square of each image to this side.
        label_column: The name or position of a table's labels; the last column by default.
        regression: Whether the labels of a table, or of `(x, y)`, are quantities, not classes.
    """
    is_users = not (isinstance(source, Dataset) or (isinstance(source, str) and is_named(source)))
    source = tables.load_table(source, label_column, regression) or source
    if size is not None:
        if type(size) is not int or size < 1:
            raise FredlibError(f"size must be a whole number of at least 1, not {size!r}")
        limits.check_example((3, size, size))
    data = resized(_read(source, size), size)
    return dataclasses.replace(data, inferred=True) if is_users else data


def _read(source: Any, size: int | None) -> Dataset:
    """Readers of image files take `size`, so that no image is held at its full size."""
    match source:
        case Dataset():
            return source
        case str() if is_named(source):
            if Path(source).exists():
                logger.warning("Using the named set %s. For your own, write ./%s.", source, source)
            return load_named(source, size)
        case str() | os.PathLike():
            return _from_path(os.fspath(source), size)
        case Mapping():
            return from_mapping("arrays", source)
        case torch.utils.data.Dataset():
            return from_torch([source], size)
        case (torch.utils.data.Dataset(), torch.utils.data.Dataset()):
            return from_torch(source, size)
        case ((x_train, y_train), (x_test, y_test)) | (x_train, y_train, x_test, y_test):
            return from_arrays("arrays", (x_train, y_train), (x_test, y_test))
        case (x, y):
            return from_arrays("arrays", (x, y))
    raise FredlibError(
        f"cannot load a {type(source).__name__}; give a name, a path, (x, y) arrays, a DataFrame "
        "or a torch Dataset"
    )


def _from_path(source: str, size: int | None) -> Dataset:
    path = Path(source).expanduser()
    if path.is_dir():
        return from_folder(path, size)
    ending = path.suffix.lower()
    if path.is_file() and ending != ".npz" and (ending in OTHER_FILES or not is_zipfile(path)):
        cure = "give a folder of images, or a .npz, .csv, .tsv, .xlsx or .parquet file"
        raise FredlibError(f"cannot use {source}: {OTHER_FILES.get(ending, cure)}")
    for candidate in (path, data_root() / f"{source}.npz"):
        if candidate.is_file():
            return from_npz(candidate)
    if path.suffix or len(path.parts) > 1:
        raise FredlibError(f"no such file: {source}")
    raise unknown("data set", source, SOURCES)

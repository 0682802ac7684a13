"""`load_dataset`, which hands each kind of source to its reader.

Readers that need pandas, Arrow or Pillow are imported where they are called.
"""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from torch.utils.data import Dataset as TorchDataset

from fredlib.data import sources
from fredlib.data.arrays import from_arrays, from_mapping, from_npz, from_regression_arrays
from fredlib.data.dataset import Dataset
from fredlib.data.named import SOURCES, data_root, is_named, load_named
from fredlib.data.resizing import resized
from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError, unknown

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
    keep_rare_categories: bool = False,
) -> Dataset:
    """Load a labelled data set. Without a test split, a fifth of each class is held out.

    Args:
        source: One of these:
            a name such as `"fashion-mnist"`;
            a folder with a folder of images per class;
            a `.npz` file with Keras or MedMNIST keys, or a dict with those keys;
            `(x, y)`, `((x_train, y_train), (x_test, y_test))` or those four arrays in a row;
            a torch Dataset, or a (train, test) pair of them;
            a Hugging Face `Dataset` or `DatasetDict`, or its Parquet files;
            a table's file or a DataFrame.
        size: Resize the central square of each image to this side.
        label_column: The name or position of a table's labels, by default its last column; or
            their key in items that are dicts.
        regression: Whether the labels of a table, or of `(x, y)`, are quantities, not classes.
        keep_rare_categories: Give a feature to each category of a table, even to those that few
            rows have and that may be people's names. A distilled file then holds all of them.
    """
    if size is not None:
        if type(size) is not int or size < 1:
            raise FredlibError(f"size must be a whole number of at least 1, not {size!r}")
        limits.check_example((3, size, size))

    if holds_table(source):
        from fredlib.data.tables.loading import load_table

        data = load_table(source, label_column, regression, keep_rare_categories)
    elif not regression and (has_named_columns(source) or _torch_splits(source)):
        data = _from_items(source, size, label_column)
    elif label_column is not None:
        raise FredlibError("label_column applies to a CSV file or a DataFrame")
    elif regression and not (isinstance(source, Dataset) or _is_name(source)):
        data = from_regression_arrays(source)
    else:
        data = _read(source, size)
        if regression and not data.is_regression:
            raise FredlibError(f"{data.name} has classes, so it is no regression")

    data = resized(data, size)
    if isinstance(source, Dataset) or _is_name(source):
        return data
    return dataclasses.replace(data, inferred=True)


def holds_table(source: Any) -> bool:
    """Whether `source` is one or more tables of the user's, in files or in memory."""
    if _is_arrow(source):
        from fredlib.data.arrow import ArrowSource

        return not ArrowSource.of(source).holds_examples()
    return sources.is_table_file(source) or sources.has_frames(source)


def has_named_columns(source: Any) -> bool:
    """Whether `source` is a Hugging Face set or Parquet, where a name can pick the labels."""
    if _is_name(source):
        return False
    return bool(sources.parquet_splits(source) or sources.hugging_face_splits(source))


def _is_arrow(source: Any) -> bool:
    """A Hugging Face set that streams, or that has a transform, can only be read item by item."""
    for split in sources.hugging_face_splits(source).values():
        if not sources.is_instance(split, "datasets", "Dataset"):
            return False
        if split.format["type"] == "custom":
            return False
    return has_named_columns(source)


def _is_name(source: Any) -> bool:
    return isinstance(source, str) and is_named(source)


def _torch_splits(source: Any) -> dict[str, TorchDataset]:
    match source:
        case TorchDataset():
            return {"train": source}
        case (TorchDataset() as train, TorchDataset() as test):
            return {"train": train, "test": test}
    return {}


def _from_items(source: Any, size: int | None, label_column: str | int | None) -> Dataset:
    if _is_arrow(source):
        from fredlib.data.arrow import ArrowSource

        data = ArrowSource.of(source).read_examples(size, label_column)
    else:
        from fredlib.data.items import from_torch

        splits = sources.hugging_face_splits(source) or _torch_splits(source)
        data = from_torch(splits, size, label_column)
    if label_column is None:
        return data
    return dataclasses.replace(data, label_column=str(label_column))


def _refuse_namesake(name: str) -> None:
    """A folder of class folders that is called like a named set could be what is meant."""
    folder = Path(name)
    if not folder.is_dir() or Path.cwd() == data_root().resolve():
        return
    if sum(each.is_dir() for each in folder.iterdir()) > 1:
        raise FredlibError(
            f"{name} is both a named set and a folder here; write ./{name} for the folder, or run "
            "from another folder for the named set"
        )


def _read(source: Any, size: int | None) -> Dataset:
    """Readers of image files take `size`, so that no image is held at its full size."""
    match source:
        case Dataset():
            return source
        case str() if is_named(source):
            _refuse_namesake(source)
            return load_named(source, size)
        case str() | os.PathLike():
            return _from_path(os.fspath(source), size)
        case Mapping():
            return from_mapping("arrays", source)
        case ((x_train, y_train), (x_test, y_test)) | (x_train, y_train, x_test, y_test):
            return from_arrays("arrays", (x_train, y_train), (x_test, y_test))
        case (x, y):
            return from_arrays("arrays", (x, y))
    raise FredlibError(
        f"cannot load a {type(source).__name__}; give a name, a path, (x, y) arrays, a DataFrame, "
        "a torch Dataset or a Hugging Face one"
    )


def _from_path(source: str, size: int | None) -> Dataset:
    path = Path(source).expanduser()
    if path.is_dir():
        from fredlib.data.folders import from_folder

        return from_folder(path, size)
    if path.is_file():
        ending = path.suffix.lower()
        if ending == ".npz" or (ending not in OTHER_FILES and is_zipfile(path)):
            return from_npz(path)
        cure = "give a folder of images, or a .npz, .csv, .tsv, .xlsx or .parquet file"
        raise FredlibError(f"cannot use {source}: {OTHER_FILES.get(ending, cure)}")
    in_data_folder = data_root() / f"{source}.npz"
    if in_data_folder.is_file():
        return from_npz(in_data_folder)
    if path.suffix or len(path.parts) > 1:
        raise FredlibError(f"no such file: {source}")
    raise unknown("data set", source, SOURCES)

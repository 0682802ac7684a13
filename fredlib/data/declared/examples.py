"""Private arrays, pictures and the items of a torch Dataset, each example read by itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import Dataset as TorchDataset

from fredlib.data.arrays import as_array, channels_first, pairs_of
from fredlib.data.declared import tables
from fredlib.data.declared.declaration import Declaration, positions
from fredlib.data.folders import images_under
from fredlib.data.normalisation import source_scale
from fredlib.data.pictures import Picture, decode_picture
from fredlib.runtime.errors import FredlibError

#: Examples (N, *shape) and their N labels
Rows = tuple[Tensor, list[Any]]


def array_rows(x: Any, y: Any, schema: Declaration) -> Rows:
    """The rows of an array or a DataFrame, with their labels."""
    examples = tables.features(x, schema) if isinstance(x, pd.DataFrame) else _examples(x)
    # As one array, a list would take its type from its oddest label.
    labels = y if isinstance(y, list | tuple) else np.atleast_1d(as_array(y))
    return examples, [_label(each, schema) for each in labels]


def item_rows(items: TorchDataset, schema: Declaration) -> Rows:
    """The (example, label) items of a torch Dataset."""
    from torchvision.datasets import DatasetFolder  # slow to import

    if any(isinstance(each, DatasetFolder) for each in _data_sets_within(items)):
        raise FredlibError(
            "an ImageFolder numbers the classes that it finds, so one picture can change every "
            "label; give its folder instead, with classes=[the folders' names] and a shape"
        )
    x, labels = _read_items(items, schema)
    again, labels_again = _read_items(items, schema)
    same_labels = list(map(str, labels)) == list(map(str, labels_again))
    if not (same_labels and x.nan_to_num().equal(again.nan_to_num())):
        raise FredlibError(
            "the Dataset gave other items when it was read again, so an item depends on those "
            "read before it; remove its random transforms and any shuffling"
        )
    return x, labels


def folder_rows(folder: Path, schema: Declaration) -> Rows:
    """The pictures in those folders of `folder` that are named after a class."""
    folders = sorted(each for each in folder.iterdir() if each.is_dir())
    classes = positions([each.name for each in folders], schema.classes or (), "classes")
    if not (classes >= 0).any():
        raise FredlibError(f"{folder} has no folder named after a class; give the one that has")
    files: dict[Path, Path] = {}  # where each picture really is -> where it was found
    labels = []
    for inner, number in zip(folders, classes, strict=True):
        for file in images_under(inner, []) if number >= 0 else []:
            first = files.setdefault(file.resolve(), file)
            if first != file:
                raise FredlibError(f"{first} and {file} are one picture, which would count twice")
            labels.append(inner.name)
    return _pictures(list(files.values()), schema), labels


def _read_items(items: TorchDataset, schema: Declaration) -> Rows:
    examples, labels = [], []
    for example, label in pairs_of(items):
        if isinstance(example, Image.Image):
            examples.append(_pictures([example], schema))
        else:
            examples.append(source_scale(_examples(as_array(example)[None])))
        labels.append(_label(label, schema))
    if len({example.shape for example in examples}) > 1:
        raise FredlibError("the examples differ in shape")
    return torch.cat(examples), labels


def _data_sets_within(items: TorchDataset) -> Iterator[TorchDataset]:
    """`items` and the Datasets that it wraps, as a `Subset` or a `ConcatDataset` does."""
    waiting, seen = [items], {id(items)}
    while waiting:
        yield (outer := waiting.pop())
        for held in vars(outer).values():
            for inner in held if isinstance(held, list | tuple) else [held]:
                if isinstance(inner, TorchDataset) and id(inner) not in seen:
                    seen.add(id(inner))
                    waiting.append(inner)


def _label(label: Any, schema: Declaration) -> Any:
    """One example's label as a plain value. A one-hot row stands for one of the classes."""
    values = as_array(label).ravel()
    if len(values) == 1:
        return values.item()
    if len(values) != len(schema.classes or ()) or values.dtype.kind not in "buif":
        raise FredlibError(f"a label must be one value, or one number per class, not {label!r}")
    return list(schema.classes or ())[values.argmax()]


def _examples(x: Any) -> Tensor:
    """The type alone decides the scale: uint8 images are 0-1, and all else keeps its units."""
    if not isinstance(x, np.ndarray | Tensor):  # a list would take its type from its values
        raise FredlibError(f"private examples must be an array or tensor, not a {type(x).__name__}")
    x = as_array(x)
    if x.dtype.kind not in "buif" or not 2 <= x.ndim <= 5:
        raise FredlibError(f"examples must be numbers with 2 to 5 axes, not {x.dtype} {x.shape}")
    if x.ndim > 2 and x.dtype.kind in "ui" and x.dtype != np.uint8:
        raise FredlibError(
            f"the scale of {x.dtype} images cannot be read from private data; give them as uint8, "
            "with limits=(0, 1), or as float32, with limits in their own units"
        )
    is_image = x.ndim > 2 and x.dtype == np.uint8
    with np.errstate(over="ignore"):  # infinity is clipped like any other large value
        return torch.from_numpy(channels_first(x).astype(x.dtype if is_image else np.float32))


def _pictures(pictures: Sequence[Picture], schema: Declaration) -> Tensor:
    """(N, *schema.shape), as floats from 0 to 1 whatever a picture's bits."""
    if schema.shape is None or len(schema.shape) != 3 or schema.shape[0] not in (1, 3):
        raise FredlibError(
            "the size and colour of private pictures cannot be read from them; give shape=(3, "
            "height, width), or (1, height, width) for grey"
        )
    channels, height, width = schema.shape
    x = torch.empty(len(pictures), channels, height, width)
    for row, picture in zip(x, pictures, strict=True):
        rgb = source_scale(torch.from_numpy(decode_picture(picture, (width, height))))
        row.copy_(rgb.movedim(-1, 0) if channels == 3 else rgb.mean(-1))
    return x

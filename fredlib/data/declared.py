"""Reads private data under a schema that the caller declares.

`load_dataset` works out the scale, the columns, the classes and the split from all rows together,
so one row can change how every other is read. Here each row is read by itself.
"""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import Dataset as TorchDataset

from fredlib.data import Dataset, Split, is_named, load_dataset, tables
from fredlib.data.arrays import KEY_SCHEMES, as_array, channels_first, open_npz, pairs_of
from fredlib.data.folders import images_under
from fredlib.data.normalisation import source_scale
from fredlib.data.pictures import Picture, decode_picture
from fredlib.runtime.errors import FredlibError, reading

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Declaration:
    """What is public about a data set. Which parts are needed depends on the kind of source."""

    classes: Sequence[Any] | None = None
    #: A table's features: their names, or each name with its categories (`None` for numbers).
    columns: Sequence[str] | Mapping[str, Sequence[Any] | None] | None = None
    label_column: str | None = None
    #: For pictures, (1 or 3, height, width).
    shape: Sequence[int] | None = None

    def categories(self) -> dict[str, tuple[str, ...]]:
        """Each column's categories; none for a column of numbers."""
        given = self.columns if isinstance(self.columns, Mapping) else {}
        return {str(n): tuple(map(str, given.get(n) or ())) for n in self.columns or ()}


def load_declared(source: Any, schema: Declaration) -> Dataset:
    """Every training row of `source` whose class is declared. A missing value is NaN."""
    if isinstance(source, str) and is_named(source):  # these are published
        return load_dataset(source)
    if isinstance(source, Dataset):
        if source.inferred:
            raise FredlibError(
                f"load_dataset inferred the classes, scale and split of {source.name} from its "
                "rows, which is not private; pass the source itself, with classes=[...]"
            )
        return source
    if isinstance(schema.classes, str) or schema.classes is None or len(schema.classes) < 2:
        raise FredlibError(
            "the classes cannot be read from private data; list at least two, as in classes=[0, 1]"
        )
    x, labels = _training_rows(source, schema)
    if len(x) != len(labels):
        raise FredlibError(f"the data have {len(x)} examples but {len(labels)} labels")
    y = _positions(labels, schema.classes, "classes")
    if strays := int((y < 0).sum()):
        logger.warning("Left out %d rows whose label is not one of the classes.", strays)
    train = Split(x, torch.from_numpy(y)).take(torch.from_numpy(y >= 0))
    name = Path(source).stem if isinstance(source, str | os.PathLike) else "private"
    data = Dataset(name, train, Split(x[:0], train.y[:0]), tuple(map(str, schema.classes)))
    columns = schema.categories()
    described = {"columns": tuple(columns), "categories": tuple(columns.values())}
    return replace(data, label_column=schema.label_column, **described)  # type: ignore[arg-type]


def _training_rows(source: Any, schema: Declaration) -> tuple[Tensor, Sequence[Any]]:
    """Examples (N, *shape) and their N labels. A test split is not read."""
    if tables.is_table(source):
        return _table_rows(source, schema)
    match source:
        case str() | os.PathLike() if Path(source).expanduser().is_dir():
            return _folder_rows(Path(source).expanduser(), schema)
        case str() | os.PathLike():
            with open_npz(Path(source).expanduser()) as arrays:
                return _training_rows(arrays, schema)
        case Mapping():
            for (x, y), _ in KEY_SCHEMES:
                if x in source and y in source:
                    return _array_rows(source[x], source[y], schema)
        case TorchDataset():
            return _item_rows(source, schema)
        case (pd.DataFrame(), pd.DataFrame()) | (TorchDataset(), TorchDataset()):
            return _training_rows(source[0], schema)
        case ((x, y), (_, _)) | (x, y, _, _) | (x, y):
            return _array_rows(x, y, schema)
    raise FredlibError(
        "give private data as (x, y) arrays, a dict or .npz file with x and y, a torch Dataset, a "
        "folder of classes, a CSV file or a DataFrame"
    )


def _array_rows(x: Any, y: Any, schema: Declaration) -> tuple[Tensor, Sequence[Any]]:
    labels = as_array(y)
    if labels.ndim == 2 and labels.shape[1] == len(schema.classes or ()):  # one-hot
        labels = np.array(schema.classes, object)[labels.argmax(1)]
    examples = _features(x, schema) if isinstance(x, pd.DataFrame) else _examples(x)
    return examples, labels.ravel().tolist()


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


def _item_rows(items: Any, schema: Declaration) -> tuple[Tensor, Sequence[Any]]:
    def read(example: Any) -> Tensor:
        if isinstance(example, Image.Image):
            return _pictures([example], schema)
        return source_scale(_examples(as_array(example)[None]))

    pairs = pairs_of(items)
    examples = [read(example) for example, _ in pairs]
    if len({example.shape for example in examples}) > 1:
        raise FredlibError("the examples differ in shape")
    return torch.cat(examples), [as_array(label).item() for _, label in pairs]


def _folder_rows(folder: Path, schema: Declaration) -> tuple[Tensor, Sequence[Any]]:
    present = [name for name in map(str, schema.classes or ()) if (folder / name).is_dir()]
    if not present:
        raise FredlibError(f"{folder} has no folder named after a class; give the one that has")
    files = [(file, name) for name in present for file in images_under(folder / name, [])]
    return _pictures([file for file, _ in files], schema), [name for _, name in files]


def _pictures(pictures: Sequence[Picture], schema: Declaration) -> Tensor:
    if schema.shape is None or len(schema.shape) != 3 or schema.shape[0] not in (1, 3):
        raise FredlibError(
            "the size and colour of private pictures cannot be read from them; give shape=(3, "
            "height, width), or (1, height, width) for grey"
        )
    channels, height, width = schema.shape
    x = torch.empty(len(pictures), channels, height, width)  # floats, whatever their bits
    for row, picture in zip(x, pictures, strict=True):
        rgb = source_scale(torch.from_numpy(decode_picture(picture, (width, height))))
        row.copy_(rgb.movedim(-1, 0) if channels == 3 else rgb.mean(-1))
    return x


def _table_rows(source: Any, schema: Declaration) -> tuple[Tensor, Sequence[Any]]:
    if schema.label_column is None or not schema.columns:
        raise FredlibError(
            "the columns cannot be read from a private table; give label_column='diagnosis' and "
            "columns={'age': None, 'sex': ['f', 'm']}, with None for numbers"
        )
    frame = source
    if not isinstance(source, pd.DataFrame):
        wanted = [*schema.categories(), schema.label_column]
        # A fixed dialect, since a guessed one could turn on a single row.
        with reading(source, "no UTF-8 text with commas and these columns, so give a DataFrame"):
            frame = pd.read_csv(source, dtype=str, na_filter=False, usecols=wanted, index_col=False)
    return _features(frame, schema), _column(frame, schema.label_column).tolist()


def _features(frame: pd.DataFrame, schema: Declaration) -> Tensor:
    """(N, features). A category takes a feature of its own, which is 1 where the row has it."""
    if not schema.columns:
        raise FredlibError("the columns cannot be read from a private table; give columns=[...]")
    blocks = []
    for name, categories in schema.categories().items():
        cells = _column(frame, name)
        if categories:
            found = _positions(cells, categories, f"categories of {name}")
            blocks.append(found[:, None] == np.arange(len(categories)))
        else:
            values = [_value(cell) for cell in cells]
            blocks.append(
                np.array([v if isinstance(v, float) else np.nan for v in values])[:, None]
            )
            if gaps := int(np.isnan(blocks[-1]).sum()):
                logger.warning("%d cells of %s are no numbers, and count as missing.", gaps, name)
    return torch.from_numpy(np.hstack(blocks)).float()


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    titles = list(map(str, frame.columns))
    if titles.count(str(name)) != 1:
        raise FredlibError(f"the table needs exactly one column called {name!r}")
    return frame.iloc[:, titles.index(str(name))]


def _positions(values: Iterable[Any], declared: Sequence[Any], what: str) -> np.ndarray:
    """Where each value is among the declared ones, or -1."""
    position = {_value(each): number for number, each in enumerate(declared)}
    if len(position) != len(declared):
        raise FredlibError(f"the {what} must differ from each other, also when read as numbers")
    return np.array([position.get(_value(each), -1) for each in values], np.int64)


def _value(cell: Any) -> float | str:
    """A number if the cell spells one, so that 1, "1.0" and True agree whatever their column is."""
    text = (cell.decode() if isinstance(cell, bytes) else str(cell)).strip()
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text

"""Writes a decoded set in the forms that other programs read."""

import csv
import io
import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from fredlib.distilled import pictures
from fredlib.runtime import spreadsheets
from fredlib.runtime.errors import FredlibError, reading, unknown
from fredlib.runtime.files import already_exists, creating, replacing_folder
from fredlib.runtime.settings import Json

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow

    from fredlib.distilled.small import Distilled

#: Describes an exported folder, and lists its files so that only such a folder is ever replaced.
MANIFEST = "fredlib.json"
#: The formats that are one file, and that an ending therefore names. The others are folders.
ENDINGS = (".npz", ".csv", ".parquet")

logger = logging.getLogger(__name__)


def export(small: "Distilled", path: Path, format: str | None, overwrite: bool) -> None:
    """Without a `format`, the ending decides; a path without one becomes a PNG folder."""
    if format is None:
        format = _format_of(path)
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    FORMATS[format](small, path, overwrite)


def _format_of(path: Path) -> str:
    ending = path.suffix.lower()
    if not ending:
        return "png"
    if ending not in ENDINGS:
        raise FredlibError(
            f"cannot tell a format from {path.name}; end it in one of {', '.join(ENDINGS)}, "
            "or name a folder and the format png or pt"
        )
    return ending.removeprefix(".")


def write_npz(small: "Distilled", path: Path, overwrite: bool) -> None:
    """`x`, `y`, the names `classes` and any `soft` labels."""
    x, y = small.decode()
    arrays: Json = {"x": x.numpy(), "y": y.numpy(), "classes": np.array(small.classes)}
    soft = small.soft_labels()
    if soft is not None:
        arrays["soft"] = soft.numpy()
    with creating(path, overwrite) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def write_csv(small: "Distilled", path: Path, overwrite: bool) -> None:
    """The columns of `to_frame`. Text is quoted, and no spreadsheet takes it for a formula."""
    if len(small.shape) != 1:
        raise FredlibError(f"csv is for tables, but these examples have shape {small.shape}")
    frame = small.to_frame(soft=True)
    columns = [[name, *_values(column)] for name, column in frame.items()]
    with (
        creating(path, overwrite) as temporary,
        temporary.open("w", encoding="utf-8-sig", newline="") as file,  # Excel needs the mark
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        for row in zip(*columns, strict=True):
            writer.writerow(spreadsheets.escape(v) if isinstance(v, str) else v for v in row)


def _values(column: "pd.Series") -> list[object]:
    """NumPy's own scalars, which print with no more digits than they have. A gap is empty."""
    pairs = zip(column.to_numpy(), column.isna(), strict=True)
    return ["" if is_gap else value for value, is_gap in pairs]


def write_parquet(small: "Distilled", path: Path, overwrite: bool) -> None:
    """A typed table, or images and labels as Hugging Face's `datasets` stores them."""
    import pyarrow.parquet

    if len(small.shape) == 1:
        frame = small.to_frame(soft=True)
        if not frame.columns.is_unique:
            raise FredlibError(
                "Parquet needs columns of different names; export this table as .csv"
            )
        table = pyarrow.Table.from_pandas(frame, preserve_index=False)
    elif pictures.holds_images(small):
        table = _image_table(small)
    else:
        raise FredlibError(
            f"parquet is for tables and for grey or RGB images, but these examples have shape "
            f"{small.shape}; export them as .npz"
        )
    with creating(path, overwrite) as temporary, temporary.open("wb") as file:
        pyarrow.parquet.write_table(table, file)


def _image_table(small: "Distilled") -> "pyarrow.Table":
    """The columns `image` (PNG files), any `soft` labels, and `label`."""
    import pyarrow

    x, y = small.decode()
    files = [{"bytes": pictures.png_bytes(image)} for image in pictures.as_images(small, x)]
    file_type = pyarrow.struct({"bytes": pyarrow.binary(), "path": pyarrow.string()})
    number = {"_type": "Value", "dtype": "float32"}
    columns = {"image": pyarrow.array(files, file_type)}
    features: Json = {"image": {"_type": "Image"}}
    soft = small.soft_labels()
    if soft is not None:
        columns["soft"] = pyarrow.array(soft.tolist(), pyarrow.list_(pyarrow.float32()))
        features["soft"] = {"_type": "Sequence", "feature": number}
    columns["label"] = pyarrow.array(y.numpy())
    classes = {"_type": "ClassLabel", "names": small.classes}
    features["label"] = number if small.is_regression else classes
    metadata = {
        "huggingface": json.dumps({"info": {"features": features}}),
        "fredlib": json.dumps(_description(small) | _black_and_white(small)),
    }
    return pyarrow.table(columns, metadata=metadata)


def write_png(small: "Distilled", path: Path, overwrite: bool) -> None:
    """`<number>_<class>/<index>.png`, clipped and rounded to 8 bits."""
    if not pictures.holds_images(small) or small.is_regression:
        raise FredlibError(
            f"png is for grey or RGB images in classes, but these have shape {small.shape}"
        )
    x, y = small.decode()
    folders = _class_folders(small.classes)
    digits = len(str(len(y)))
    files = [f"{folders[label]}/{index:0{digits}}.png" for index, label in enumerate(y.tolist())]
    described = {"folders": folders, **_black_and_white(small)}
    soft = small.soft_labels()
    if soft is not None:
        described["soft"] = dict(zip(files, soft.tolist(), strict=True))
    with _export_folder(small, path, overwrite, described) as folder:
        for name in folders:  # an empty one too, or ImageFolder would renumber those after it
            (folder / name).mkdir()
        for file, image in zip(files, pictures.as_images(small, x), strict=True):
            image.save(folder / file)
    if len(y.unique()) < len(folders):
        logger.warning("Some classes have no examples, so give ImageFolder allow_empty=True.")


def _class_folders(classes: tuple[str, ...]) -> list[str]:
    """The number keeps the order, and keeps names apart that differ only in what is replaced."""
    digits = len(str(len(classes) - 1))
    safe_names = [re.sub(r"[^\w-]+", "_", name)[:60] for name in classes]
    return [f"{label:0{digits}}_{name}" for label, name in enumerate(safe_names)]


def write_pt(small: "Distilled", path: Path, overwrite: bool) -> None:
    """`images_best.pt` and `labels_best.pt`: grouped by class, standardised, not whitened."""
    if small.is_regression:
        raise FredlibError("pt is for sets with classes; export a regression as .npz or .csv")
    x, y = small.decode(normalised=True)
    tensors = {"images": small.normalisation.unwhiten(x), "labels": y}
    soft = small.soft_labels()
    if soft is not None:
        tensors["soft_labels"] = soft.clamp(min=1e-30).log()  # DD-Ranking takes a softmax
    class_sizes = y.bincount(minlength=len(small.classes))
    if class_sizes.min() != class_sizes.max():
        logger.warning("The classes differ in size, but DD-Ranking takes them to be equal.")
    by_class = y.argsort(stable=True)
    with _export_folder(small, path, overwrite, {}) as folder:
        for name, tensor in tensors.items():
            content = io.BytesIO()  # torch's own writer hides a full disk in a RuntimeError
            torch.save(tensor[by_class], content)
            (folder / f"{name}_best.pt").write_bytes(content.getbuffer())


FORMATS: dict[str, Callable[["Distilled", Path, bool], None]] = {
    "npz": write_npz,
    "csv": write_csv,
    "parquet": write_parquet,
    "png": write_png,
    "pt": write_pt,
}


def _description(small: "Distilled") -> Json:
    """What another program needs in order to train on the examples as `evaluate` does."""
    return {
        "classes": small.classes,
        "mean": small.normalisation.mean.tolist(),
        "std": small.normalisation.std.tolist(),
        "zca": False,
        "lr": small.recipe["lr"],
    }


def _black_and_white(small: "Distilled") -> Json:
    """The values on the source's scale that the bytes 0 and 255 stand for."""
    black, white = small.normalisation.display_range()
    return {"black": black, "white": white}


@contextmanager
def _export_folder(small: "Distilled", path: Path, overwrite: bool, more: Json) -> Iterator[Path]:
    """A folder to fill, which gets a manifest with `more` in it and then becomes `path`."""
    _check_replaceable(path, overwrite)
    with replacing_folder(path, overwrite) as folder:
        yield folder
        manifest = _description(small) | more | {"files": _files(folder)}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))
        _check_replaceable(path, overwrite)  # files may have been put there in the meantime


def _check_replaceable(path: Path, overwrite: bool) -> None:
    """Only an empty folder is replaced, or with `overwrite` an earlier export."""
    is_empty_folder = path.is_dir() and not any(path.iterdir())
    if not path.exists() or is_empty_folder:
        return
    if not overwrite:
        raise already_exists(path)
    exported = {MANIFEST, *read_manifest(path).get("files", ())}
    others = [name for name in _files(path) if name not in exported]
    if not path.is_dir() or any(Path(name).name != ".DS_Store" for name in others):
        raise FredlibError(
            f"{path} holds more than an earlier export, so it is not replaced; name a new folder"
        )


def read_manifest(folder: Path) -> Json:
    """What an exported folder says of itself; nothing for any other path."""
    path = folder / MANIFEST
    with reading(path):
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)

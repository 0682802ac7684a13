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
from PIL import Image

from fredlib.runtime.errors import FredlibError, reading, unknown
from fredlib.runtime.files import already_exists, creating, replacing_folder
from fredlib.runtime.settings import Json

if TYPE_CHECKING:
    from fredlib.distilled.small import Distilled

#: Describes an exported folder, and lists its files so that only such a folder is ever replaced.
MANIFEST = "fredlib.json"

logger = logging.getLogger(__name__)


def write_npz(small: "Distilled", path: Path, overwrite: bool) -> None:
    """`x`, `y`, the names `classes` and any `soft` labels."""
    (x, y), soft = small.decode(), small.soft_labels()
    fitted: Json = {} if soft is None else {"soft": soft.numpy()}
    with creating(path, overwrite) as temporary, temporary.open("wb") as file:
        np.savez(file, x=x.numpy(), y=y.numpy(), classes=np.array(small.classes), **fitted)


def write_csv(small: "Distilled", path: Path, overwrite: bool) -> None:
    """The source's columns in their units, any class probabilities, and last the label."""
    if len(small.shape) != 1:
        raise FredlibError(f"csv is for tables, but these examples have shape {small.shape}")
    (x, y), soft, schema = small.decode(), small.soft_labels(), small.schema
    names = schema.columns or [f"x{i}" for i in range(x.shape[1])]
    categories = schema.categories or [() for _ in names]
    blocks = x.split([max(1, len(each)) for each in categories], dim=1)
    columns = [
        [name, *([each[i] for i in block.argmax(1)] if each else block[:, 0].numpy())]
        for name, each, block in zip(names, categories, blocks, strict=True)
    ]
    if soft is not None:
        columns += [[f"p({c})", *p] for c, p in zip(small.classes, soft.T.numpy(), strict=True)]
    labels = y.numpy() if small.is_regression else [small.classes[i] for i in y]
    columns.append(["label" if schema.label_column is None else schema.label_column, *labels])
    with (
        creating(path, overwrite) as temporary,
        temporary.open("w", encoding="utf-8-sig", newline="") as file,  # Excel needs the mark
    ):
        csv.writer(file).writerows(map(_cell, row) for row in zip(*columns, strict=True))


def write_png(small: "Distilled", path: Path, overwrite: bool) -> None:
    """`<number>_<class>/<index>.png`, clipped and rounded to 8 bits."""
    if len(small.shape) != 3 or small.shape[0] not in (1, 3) or small.is_regression:
        raise FredlibError(
            f"png is for grey or RGB images in classes, but these have shape {small.shape}"
        )
    (x, y), (black, white) = small.decode(), small.normalisation.display_range()
    pixels = ((x - black) / (white - black)).clamp(0, 1).mul(255).round().byte()
    digits = len(str(len(small.classes) - 1))
    # The number keeps the order, and keeps names apart that differ only in what is replaced.
    plain = (re.sub(r"[^\w-]+", "_", name)[:60] for name in small.classes)
    folders = [f"{label:0{digits}}_{name}" for label, name in enumerate(plain)]
    described = {"folders": folders, "black": black, "white": white}
    with _export_folder(small, path, overwrite, described) as folder:
        for name in folders:  # an empty one too, or ImageFolder would renumber those after it
            (folder / name).mkdir()
        for index, (image, label) in enumerate(zip(pixels, y.tolist(), strict=True)):
            file = folder / folders[label] / f"{index:0{len(str(len(y)))}}.png"
            Image.fromarray(image.movedim(0, -1).squeeze(-1).numpy()).save(file)
    if len(y.unique()) < len(folders):
        logger.warning("Some classes have no examples, so give ImageFolder allow_empty=True.")


def write_pt(small: "Distilled", path: Path, overwrite: bool) -> None:
    """`images_best.pt` and `labels_best.pt`: grouped by class, standardised, not whitened."""
    if small.is_regression:
        raise FredlibError("pt is for sets with classes; export a regression as .npz or .csv")
    (x, y), soft = small.decode(normalised=True), small.soft_labels()
    order, constants = y.argsort(stable=True), small.normalisation
    logits = None if soft is None else soft.clamp(min=1e-30).log()  # DD-Ranking takes a softmax
    tensors = {"images": constants.unwhiten(x), "labels": y, "soft_labels": logits}
    if len(y.bincount(minlength=len(small.classes)).unique()) > 1:
        logger.warning("The classes differ in size, but DD-Ranking takes them to be equal.")
    with _export_folder(small, path, overwrite, {}) as folder:
        for name, tensor in tensors.items():
            if tensor is not None:
                content = io.BytesIO()  # torch's own writer hides a full disk in a RuntimeError
                torch.save(tensor[order], content)
                (folder / f"{name}_best.pt").write_bytes(content.getbuffer())


FORMATS: dict[str, Callable[["Distilled", Path, bool], None]] = {
    "npz": write_npz,
    "csv": write_csv,
    "png": write_png,
    "pt": write_pt,
}


def export(small: "Distilled", path: Path, format: str | None, overwrite: bool) -> None:
    """Without a `format`, the ending decides; a path without one becomes a PNG folder."""
    ending = path.suffix.lower()
    if format is None and ending not in (".npz", ".csv", ""):
        raise FredlibError(
            f"cannot tell a format from {path.name}; end it in .npz or .csv, "
            "or name a folder and the format png or pt"
        )
    format = format or ending[1:] or "png"
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    FORMATS[format](small, path, overwrite)


def _cell(value: object) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    text = str(value)
    harmless = not isinstance(value, str) or re.fullmatch(r"[-+]?[\d.]*", text)
    return text if harmless or not re.match(r"\s*[=+@-]|[\t\r]", text) else f"'{text}"


@contextmanager
def _export_folder(small: "Distilled", path: Path, overwrite: bool, more: Json) -> Iterator[Path]:
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        if not overwrite:
            raise already_exists(path)
        listed = {MANIFEST, *read_manifest(path).get("files", ())}
        if path.is_file() or any(Path(n).name != ".DS_Store" for n in {*_files(path)} - listed):
            raise FredlibError(
                f"{path} holds more than an earlier export, so it is not replaced; "
                "name a new folder"
            )
    with replacing_folder(path) as folder:
        yield folder
        mean, std = small.normalisation.mean.tolist(), small.normalisation.std.tolist()
        stated = {"mean": mean, "std": std, "zca": False, "lr": small.recipe["lr"]}
        manifest = {"classes": small.classes, **stated, **more, "files": _files(folder)}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


def read_manifest(folder: Path) -> Json:
    """What an exported folder says of itself; nothing for any other path."""
    with reading(path := folder / MANIFEST):
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)

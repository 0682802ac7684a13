"""Reads the examples and labels out of the files that other code saves. No code in them is run."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fredlib.data.arrays import channels_first, open_npz
from fredlib.data.folders import images_under
from fredlib.data.pictures import decode_picture, stack_pictures
from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.files import PathLike, read_pt
from fredlib.runtime.settings import Json

#: The names under which a dict or an .npz may hold each part. The first that it has is taken.
IMAGE_KEYS = ("images", "x", "image_syn", "data")
LABEL_KEYS = ("soft", "soft_labels", "labels", "y", "label_syn", "targets")
#: A folder with one of these is read from it.
IMAGE_FILES = ("images_best.pt", "images.pt")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Foreign:
    """What a file holds."""

    #: float32 (N, C, *sides)
    x: Tensor
    #: Classes (N,), or soft labels (N, classes).
    y: Tensor
    #: Whether `x` is known to be on the source's scale, as pictures and 8-bit values are.
    is_raw: bool = False
    classes: tuple[str, ...] = ()
    #: A learnt step size.
    lr: float | None = None

    @property
    def class_count(self) -> int:
        """Those without an example count too."""
        return self.y.shape[1] if self.y.dim() == 2 else len(self.classes or self.y.unique())


def locate(path: Path) -> Path:
    """The file of images in a folder that has one; else the path itself."""
    return next((path / name for name in IMAGE_FILES if (path / name).is_file()), path)


def read_foreign(path: Path, manifest: Json, labels: PathLike | None, run: int | None) -> Foreign:
    """A `.pt` or `.npz` file, or a folder of pictures. Only our own exports have a `manifest`."""
    is_raw = path.is_dir()
    lr = None
    y: Any
    classes = manifest.get("classes", ())
    if "folders" in manifest:
        x, y = _exported_pictures(path, manifest)
    elif path.is_dir():
        x, y, classes = _pictures(path)
    elif path.suffix.lower() == ".npz":
        x, y, classes = _arrays(path)
    else:
        x, y = _tensors(path, labels is not None, run)
        lr = _step_size_beside(path)
    if labels is not None:
        y = read_pt(Path(labels).expanduser())

    _check_tensors(path, x, y)
    if x.dtype == torch.uint8:
        x, is_raw = x / 255, True
    x = _checked_examples(path, x)
    y = _checked_labels(path, y, len(x), len(classes))
    return Foreign(x, y, is_raw, tuple(map(str, classes)), lr)


def _exported_pictures(folder: Path, manifest: Json) -> tuple[Tensor, Tensor]:
    """An export's pictures on the source's scale, and their classes or soft labels."""
    with reading(folder):
        files = [Path(name) for name in manifest["files"]]
        x = torch.tensor(np.stack([decode_picture(folder / file, None) for file in files]))
        is_grey = bool((x == x[..., :1]).all())
        channels = len(manifest.get("mean", ())) or (1 if is_grey else 3)
        levels = x[..., :channels].movedim(-1, 1) / 255
        x = manifest["black"] + levels * (manifest["white"] - manifest["black"])
        if "soft" in manifest:
            return x, torch.tensor([manifest["soft"][name] for name in manifest["files"]])
        return x, torch.tensor([int(file.parts[0].split("_")[0]) for file in files])


def _pictures(folder: Path) -> tuple[Tensor, Tensor, list[str]]:
    """Anyone's pictures, in a folder for each class. They keep their size."""
    with reading(folder):
        visible = (each for each in folder.iterdir() if not each.name.startswith((".", "__")))
        listing = {each.name: list(images_under(each, [])) for each in visible if each.is_dir()}
    classes = sorted(name for name, files in listing.items() if files)
    if len(classes) < 2:
        raise FredlibError(
            f"{folder} has neither {' nor '.join(IMAGE_FILES)}, nor a folder of pictures for each "
            "of at least two classes"
        )
    if all(name.isdecimal() for name in classes):
        classes.sort(key=int)
    files = [file for name in classes for file in listing[name]]
    height, width, _ = decode_picture(files[0], None).shape
    x = stack_pictures(files, height if height == width else None, folder.name)
    counts = torch.tensor([len(listing[name]) for name in classes])
    return x, torch.repeat_interleave(counts), classes


def _arrays(path: Path) -> tuple[Tensor, Tensor, list[str]]:
    with open_npz(path) as arrays:
        x, y = _by_key(path, arrays)
        if x.ndim < 3 or x.dtype.kind not in "fu" or y.dtype.kind not in "fiub":
            raise FredlibError(f"{path} must hold images of floats or bytes, and numeric labels")
        classes = arrays["classes"].tolist() if "classes" in arrays else []
        return torch.tensor(channels_first(x)), torch.tensor(y), classes


def _tensors(path: Path, has_labels_elsewhere: bool, run: int | None) -> tuple[Any, Any]:
    match read_pt(path):
        case Tensor() as x:
            return x, None if has_labels_elsewhere else _labels_beside(path)
        case [Tensor() as x, y]:
            return x, y
        case {"data": [*runs]}:
            return _one_run(path, runs, run)
        case dict() as content:
            return _by_key(path, content)
    raise FredlibError(f"{path} holds neither images, nor a pair or dict of images and labels")


def _by_key(path: Path, content: Mapping[Any, Any]) -> tuple[Any, Any]:
    found = []
    for part, keys in (("images", IMAGE_KEYS), ("labels", LABEL_KEYS)):
        key = next((key for key in keys if key in content), None)
        if key is None:
            raise FredlibError(
                f"{path} must have its {part} under one of {', '.join(keys)}, but it has "
                f"{list(content)[:10]}"
            )
        found.append(content[key])
    return found[0], found[1]


def _labels_beside(path: Path) -> object:
    if "images" not in path.name:
        raise FredlibError(f"{path} holds one tensor; name the file of its labels too")
    if path.with_name("soft_labels_best.pt").exists():
        logger.warning("Taking hard labels. For the soft ones, give soft_labels_best.pt as labels.")
    return read_pt(_beside(path, "labels"))


def _step_size_beside(path: Path) -> float | None:
    """DATM saves `lr.pt` beside `images.pt`, and `lr_best.pt` beside `images_best.pt`."""
    beside = _beside(path, "lr")
    if beside == path or not beside.is_file():
        return None
    content: Any = read_pt(beside)
    with reading(beside, "not one number"):
        return float(content)


def _beside(path: Path, word: str) -> Path:
    return path.with_name(re.sub("images(_zca)?", word, path.name))


def _one_run(path: Path, runs: list[Any], run: int | None) -> tuple[Any, Any]:
    """A `res_*.pt` holds a list of runs."""
    if run is None and len(runs) > 1:
        logger.warning("%s holds %d runs; taking run 0.", path, len(runs))
    run = run or 0
    if run not in range(len(runs)):
        raise FredlibError(f"{path} has the runs 0 to {len(runs) - 1}, not {run}")
    match runs[run]:
        case [Tensor() as x, y] | [[x, y]]:  # as DC and DM save it, and as FreD does
            return x, y
    raise FredlibError(f"run {run} of {path} is not a pair of images and labels")


def _check_tensors(path: Path, *tensors: Any) -> None:
    for tensor in tensors:
        if not isinstance(tensor, Tensor) or tensor.layout != torch.strided or tensor.is_complex():
            raise FredlibError(f"the images and labels of {path} must be plain tensors")
        limits.check_decoded(tensor.numel())  # a small file can hold a vast expanded view
        if not tensor.float().isfinite().all():
            raise FredlibError(f"{path} or its labels hold NaN or infinite values")


def _checked_examples(path: Path, x: Tensor) -> Tensor:
    if not x.is_floating_point() or not 3 <= x.dim() <= 5 or x.numel() == 0:
        raise FredlibError(
            f"{path} must hold floats or bytes of shape (N, C, H, W), not {x.dtype} of "
            f"{tuple(x.shape)}"
        )
    limits.check_example(x.shape[1:])
    return x.detach().float().contiguous()


def _checked_labels(path: Path, y: Tensor, examples: int, classes: int) -> Tensor:
    """Labels (N,) or (N, classes). `classes` is 0 if the file does not name them."""
    if y.dim() not in (1, 2) or len(y) != examples:
        raise FredlibError(f"{path} has {examples} images, but labels of shape {tuple(y.shape)}")
    y = y.detach().float()
    if y.dim() == 2 and y.shape[1] > 1:
        if classes not in (0, y.shape[1]):
            raise FredlibError(f"{path} names {classes} classes, but has labels for {y.shape[1]}")
        return y
    classes = classes or len(y.unique())
    if classes < 2 or not torch.isin(y, torch.arange(classes)).all():
        raise FredlibError(f"the labels of {path} must be the classes 0, 1, ..., none left out")
    return y.flatten().long()

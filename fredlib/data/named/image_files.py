"""The image files of named sets, decoded once into a file that is then mapped."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import torch

from fredlib.data.dataset import Split
from fredlib.data.mapped import packed
from fredlib.runtime import progress
from fredlib.runtime.errors import reading

SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".webp")


def decode(file: Path | BinaryIO, name: object, size: int, squash: bool = False) -> np.ndarray:
    """RGB uint8 (size, size, 3): the central square, or with `squash` the whole image."""
    from PIL import Image, ImageOps

    with reading(name, "no image that can be decoded"), Image.open(file) as opened:
        image = opened.convert("RGB")
    resize = Image.Image.resize if squash else ImageOps.fit
    return np.asarray(resize(image, (size, size), Image.Resampling.BILINEAR))


def class_folders(folder: Path) -> list[str]:
    """The names of the visible subfolders, sorted."""
    return sorted(path.name for path in folder.iterdir() if path.is_dir() and path.name[0] != ".")


def list_images(folder: Path, classes: Sequence[str]) -> list[tuple[Path, int]]:
    """(file, class) for the images at any depth under `folder/<class>`."""
    samples = []
    for label, name in enumerate(classes):
        paths = sorted((folder / name).rglob("[!.]*"))
        images = [path for path in paths if path.suffix.lower() in SUFFIXES]
        if not images:
            raise FileNotFoundError(f"{folder / name} has no images")
        samples += [(path, label) for path in images]
    return samples


def read_images(
    root: Path, name: str, samples: Sequence[tuple[Path, int]], size: int, squash: bool = False
) -> Split:
    """Files under `root`, decoded once and mapped from then on."""
    paths = [path for path, _ in samples]
    files = [(path.relative_to(root).as_posix(), path.stat().st_size) for path in paths]
    images = progress.in_threads(f"decoding {name}", lambda p: decode(p, p, size, squash), paths)
    x = packed(root, name, {"files": files, "squash": squash}, (len(paths), 3, size, size), images)
    return Split(x, torch.tensor([label for _, label in samples]))

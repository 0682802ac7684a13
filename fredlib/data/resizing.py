"""Brings images to one size: a named set's files as they are decoded, or a set in memory."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from torch import Tensor

from fredlib.data.dataset import Dataset, Split
from fredlib.data.mapped import concatenate, packed
from fredlib.runtime import progress
from fredlib.runtime.errors import FredlibError, reading

SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".webp")


def decode(file: Path | BinaryIO, name: object, size: int, squash: bool = False) -> np.ndarray:
    """RGB uint8 (size, size, 3): the central square, or with `squash` the whole image."""
    with reading(name, "no image that can be decoded"), Image.open(file) as opened:
        image = opened.convert("RGB")
    resize = Image.Image.resize if squash else ImageOps.fit
    return np.asarray(resize(image, (size, size), Image.Resampling.BILINEAR))


def class_folders(folder: Path) -> list[str]:
    """The names of the visible subfolders, sorted."""
    return sorted(p.name for p in folder.iterdir() if p.is_dir() and not p.name.startswith("."))


def list_images(folder: Path, classes: Sequence[str]) -> list[tuple[Path, int]]:
    """(file, class) for the images at any depth under `folder/<class>`."""
    samples = []
    for label, name in enumerate(classes):
        paths = sorted((folder / name).rglob("[!.]*"))
        if not (images := [path for path in paths if path.suffix.lower() in SUFFIXES]):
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


def resized(data: Dataset, size: int | None) -> Dataset:
    """The set with the central square of each image at `size` x `size`."""
    if size is None or data.shape[1:] == (size, size):
        return data
    if len(data.shape) != 3:
        raise FredlibError(f"size is for 2-D images, but {data.name} has shape {data.shape}")

    def resize(split: Split) -> Split:
        batches = (_resize(batch, size) for batch in split.x.split(256))
        shape = (len(split), data.shape[0], size, size)
        return Split(concatenate(batches, shape, split.x.dtype), split.y)

    train, test = resize(data.train), resize(data.test)
    validation = None if data.validation is None else resize(data.validation)
    return dataclasses.replace(data, train=train, test=test, validation=validation)


def _resize(x: Tensor, size: int) -> Tensor:
    side = min(x.shape[2:])
    top, left = ((length - side) // 2 for length in x.shape[2:])
    square = x[:, :, top : top + side, left : left + side].float()
    result = F.interpolate(square, (size, size), mode="bilinear", antialias=True)
    return result.round() if x.dtype == torch.uint8 else result

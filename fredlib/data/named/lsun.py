"""LSUN's ten scene classes, from their LMDB databases.

torchvision's reader is not used: it writes a pickle into the working folder and later loads
whatever it finds under that name.
"""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fredlib.data.dataset import Dataset, Split
from fredlib.data.mapped import packed
from fredlib.data.named.image_files import decode
from fredlib.runtime import progress
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.randomness import stream

SCENES = (
    *("bedroom", "bridge", "church_outdoor", "classroom", "conference_room"),
    *("dining_room", "kitchen", "living_room", "restaurant", "tower"),
)


def read_lsun(per_class: int, root: Path, size: int) -> Dataset:
    """A fixed random `per_class` images of each class, and the validation split to test on."""
    train = _read_split(root, "train", per_class, size)
    test = _read_split(root, "val", None, size)
    return Dataset("lsun", train, test, SCENES)


def _read_split(root: Path, split: str, per_class: int | None, size: int) -> Split:
    folders = [root / "lsun" / f"{scene}_{split}_lmdb" for scene in SCENES]
    totals = []
    for folder in folders:
        with _open(folder) as database:
            totals.append(database.stat()["entries"])
        if totals[-1] < (per_class or 1):
            raise FredlibError(f"{folder} has {totals[-1]:,} images, fewer than {per_class or 1:,}")
    counts = [per_class or total for total in totals]

    def images() -> Iterator[np.ndarray]:
        for scene, folder, count in zip(SCENES, folders, counts, strict=True):
            with _open(folder) as database, database.begin() as transaction:
                keys = list(transaction.cursor().iternext(values=False))
                order = torch.randperm(len(keys), generator=stream("lsun", scene))
                chosen = [keys[index] for index in sorted(order[:count].tolist())]
                for index in progress.steps(f"decoding {folder.name}", count):
                    key = chosen[index]
                    yield decode(io.BytesIO(transaction.get(key)), f"{key!r} in {folder}", size)

    x = packed(root, f"lsun-{split}", {"totals": totals}, (sum(counts), 3, size, size), images())
    return Split(x, torch.repeat_interleave(torch.tensor(counts)))


def _open(folder: Path) -> Any:
    import lmdb

    try:
        return lmdb.open(str(folder), readonly=True, lock=False, readahead=False)
    except lmdb.Error as error:
        raise OSError(str(error)) from error

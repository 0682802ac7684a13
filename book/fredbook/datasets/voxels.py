"""3D MNIST, and a generated stand-in for it."""

import math
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.data.arrays import from_arrays
from fredlib.data.dataset import Dataset, Split
from fredlib.runtime.errors import reading
from fredlib.runtime.randomness import stream

SIDE = 16
#: The stand-in has the real set's sizes.
TRAIN_COUNT, TEST_COUNT = 10_000, 2_000
THICKNESS, LARGEST_TURN = 4, math.radians(45)


def read_mnist_3d(root: Path) -> Dataset:
    """From `3D-MNIST/full_dataset_vectors.h5`, whose rows are volumes in C order."""
    import h5py

    path = root / "3D-MNIST" / "full_dataset_vectors.h5"
    with h5py.File(path, "r") as file, reading(path, "not 3D MNIST"):
        train, test = (
            (file[f"X_{split}"][:].reshape(-1, 1, SIDE, SIDE, SIDE), file[f"y_{split}"][:])
            for split in ("train", "test")
        )
    return from_arrays("mnist-3d", train, test)


def voxel_digits(digits: Dataset) -> Dataset:
    """A stand-in for 3D MNIST: the first grey uint8 images of each split, as turned solids."""

    def solids(split: Split, count: int, which: str) -> Split:
        x = split.x[:count]
        turns = LARGEST_TURN * (2 * torch.rand(len(x), generator=stream("voxels", which)) - 1)
        parts = map(extrude, x.split(500), turns.split(500))
        return Split(torch.cat(list(parts)), split.y[:count])

    train = solids(digits.train, TRAIN_COUNT, "train")
    test = solids(digits.test, TEST_COUNT, "test")
    return Dataset(f"{digits.name}-3d-stand-in", train, test, digits.classes)


def extrude(images: Tensor, turns: Tensor) -> Tensor:
    """uint8 (N, 1, H, W) -> uint8 (N, 1, 16, 16, 16), 4 voxels thick, turned about the vertical."""
    flat = F.interpolate(images.float(), (SIDE, SIDE), mode="area")
    margin = (SIDE - THICKNESS) // 2
    slab = F.pad(flat[:, :, None].expand(-1, -1, THICKNESS, -1, -1), (0, 0, 0, 0, margin, margin))
    cos, sin, zero = turns.cos(), turns.sin(), torch.zeros_like(turns)
    rows = [cos, zero, -sin, zero, zero, zero + 1, zero, zero, sin, zero, cos, zero]
    grid = F.affine_grid(torch.stack(rows, 1).view(-1, 3, 4), list(slab.shape), align_corners=False)
    return F.grid_sample(slab, grid, align_corners=False).round().to(torch.uint8)

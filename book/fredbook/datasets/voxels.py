"""A generated stand-in for 3D MNIST."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.data.dataset import Dataset, Split
from fredlib.runtime.randomness import stream

SIDE = 16
#: The stand-in has the real set's sizes.
TRAIN_COUNT = 10_000
TEST_COUNT = 2_000
THICKNESS = 4
LARGEST_TURN = math.radians(45)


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
    rotations = torch.eye(3, 4).repeat(len(turns), 1, 1)
    rotations[:, 0, 0] = rotations[:, 2, 2] = turns.cos()
    rotations[:, 0, 2] = -turns.sin()
    rotations[:, 2, 0] = turns.sin()
    grid = F.affine_grid(rotations, list(slab.shape), align_corners=False)
    return F.grid_sample(slab, grid, align_corners=False).round().to(torch.uint8)

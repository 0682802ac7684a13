"""Generated tasks for the GP chapters."""

import math

import torch

from fredlib.data.dataset import Dataset, Split
from fredlib.data.normalisation import Normalisation
from fredlib.runtime.randomness import stream

#: Functions of three coordinates, each of variance 1, along random orthogonal directions.
SPHERE_TARGETS = (
    lambda u: u[:, 0],
    lambda u: u[:, 0] + u[:, 1] * u[:, 2],
    lambda u: torch.sin(2 * u[:, 0]) + u[:, 1],
)


def sphere(dimensions: int, seed: int, rows: int = 200, test_rows: int = 1000) -> Dataset:
    """Uniform points on the unit sphere. The class is the sign of target number `seed % 3`.

    Every target is symmetric about zero, so the classes are equally likely.
    """
    generator = stream(seed, "sphere", dimensions)
    x = torch.randn(rows + test_rows, dimensions, generator=generator)
    x = x / x.norm(dim=1, keepdim=True)
    directions = torch.linalg.qr(torch.randn(dimensions, 3, generator=generator)).Q
    y = (SPHERE_TARGETS[seed % 3](math.sqrt(dimensions) * x @ directions) > 0).long()
    # One scale for all columns keeps the sphere a sphere.
    scale = Normalisation(torch.zeros(dimensions), torch.full((dimensions,), dimensions**-0.5))
    splits = Split(x[:rows], y[:rows]), Split(x[rows:], y[rows:])
    return Dataset("sphere", *splits, ("negative", "positive"), scale)


def waves(dimensions: int, seed: int, rows: int = 400, test_rows: int = 1000) -> Dataset:
    """A regression: Σ_i sin(1.5 x_i) plus noise of deviation 0.2, at standard normal inputs."""
    generator = stream(seed, "waves", dimensions)
    x = torch.randn(rows + test_rows, dimensions, generator=generator)
    y = torch.sin(1.5 * x).sum(1) + 0.2 * torch.randn(len(x), generator=generator)
    return Dataset("waves", Split(x[:rows], y[:rows]), Split(x[rows:], y[rows:]), ("target",))

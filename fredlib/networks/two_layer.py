"""The downstream network of the latent distillation paper."""

import math
from collections.abc import Sequence

from torch import nn

from fredlib.runtime.errors import FredlibError


def two_layer(
    shape: Sequence[int], classes: int, width: int | None = None, depth: int | None = None
) -> nn.Sequential:
    """values-128-classes with one ReLU."""
    if depth not in (None, 1):
        raise FredlibError(f"the two-layer network has one hidden layer, not {depth}")
    width = width or 128
    return nn.Sequential(
        nn.Flatten(), nn.Linear(math.prod(shape), width), nn.ReLU(), nn.Linear(width, classes)
    )

"""Shrinking and enlarging examples over one, two or three spatial axes."""

import torch.nn.functional as F
from torch import Tensor

from fredlib.problem import Layout
from fredlib.runtime.errors import FredlibError

#: The name that `interpolate` has for it, by the number of spatial axes.
LINEAR_MODES = {1: "linear", 2: "bilinear", 3: "trilinear"}


def require_spatial(layout: Layout, method: str) -> None:
    """Refuse tables, whose columns have no neighbours."""
    if not 1 <= len(layout.sides) <= 3:
        raise FredlibError(
            f"{method} needs 1 to 3 spatial axes; examples have shape {layout.shape}"
        )


def shrunken_sides(layout: Layout, factor: int) -> tuple[int, ...]:
    """Each side over `factor`, rounded down so that the budget is never exceeded."""
    if factor > min(layout.sides):
        raise FredlibError(f"factor={factor} shrinks examples of shape {layout.shape} to nothing")
    return tuple(side // factor for side in layout.sides)


def shrink(x: Tensor, sides: tuple[int, ...]) -> Tensor:
    """(..., C, *any) -> (..., C, *sides), by averaging."""
    axes = len(sides)
    batch = x.flatten(0, -axes - 2)  # (N, C, *any)
    return F.interpolate(batch, sides, mode="area").view(*x.shape[:-axes], *sides)


def enlarge(x: Tensor, sides: tuple[int, ...]) -> Tensor:
    """(N, C, *any) -> (N, C, *sides), linearly along each axis, with corners not aligned."""
    return F.interpolate(x, sides, mode=LINEAR_MODES[len(sides)])

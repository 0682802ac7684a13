"""Differentiable Siamese augmentation (DSA), drawn from explicit generators.

One draw picks one family and its random values. A draw for one image applies to a batch of any
size, which is how a real and a synthetic batch get the same transform; a draw for N images gives
each of N images its own values.

Throughout, `x` is (N, C, H, W), and `uniform` is (N or 1, 3) with values between 0 and 1.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.runtime.errors import FredlibError, unknown

Sides = Sequence[int]


def _between(low: float, high: float, uniform: Tensor) -> Tensor:
    return low + (high - low) * uniform


def _colours(uniform: Tensor) -> Tensor:
    """(N, 3): the brightness to add, and the factors of saturation and contrast."""
    brightness = _between(-0.5, 0.5, uniform[:, 0])
    saturation = _between(0, 2, uniform[:, 1])
    contrast = _between(0.5, 1.5, uniform[:, 2])
    return torch.stack([brightness, saturation, contrast], 1)


def _recolour(x: Tensor, colours: Tensor) -> Tensor:
    brightness, saturation, contrast = colours.T[..., None, None, None]
    x = x + brightness
    grey = x.mean(1, keepdim=True)
    x = (x - grey) * saturation + grey
    level = x.mean((1, 2, 3), keepdim=True)
    return (x - level) * contrast + level


def _shift(uniform: Tensor, side: int) -> Tensor:
    """Whole pixels, up to an eighth of the side either way."""
    reach = int(side / 8 + 0.5)
    return (uniform * (2 * reach + 1)).long() - reach


def _crop(x: Tensor, uniform: Tensor) -> Tensor:
    """Shift the image down its rows and then along its columns, and fill in zeros."""
    for axis in (2, 3):
        side = x.shape[axis]
        source = torch.arange(side, device=x.device) + _shift(uniform[:, axis - 2, None], side)
        source = source[:, None, :, None] if axis == 2 else source[:, None, None, :]
        inside = (source >= 0) & (source < side)
        x = x.gather(axis, source.clamp(0, side - 1).expand_as(x)) * inside
    return x


def _holes(uniform: Tensor, sides: Sides) -> Tensor:
    """(N, 4): the top, bottom, left and right of a box of half the image's sides."""
    edges = []
    for axis, side in enumerate(sides):
        size = int(side / 2 + 0.5)
        first = (uniform[:, axis] * (side + 1 - size % 2)).long() - size // 2
        edges += [first, first + size]
    return torch.stack(edges, 1)


def _cut_out(x: Tensor, holes: Tensor) -> Tensor:
    top, bottom, left, right = holes.T[..., None, None, None]
    row = torch.arange(x.shape[2], device=x.device)[:, None]
    column = torch.arange(x.shape[3], device=x.device)
    covered = ((row >= top) & (row < bottom)) & ((column >= left) & (column < right))
    return x * ~covered


def _is_flipped(uniform: Tensor) -> Tensor:
    return uniform[:, 0] < 0.5


def _identity_matrices(uniform: Tensor) -> Tensor:
    """(N, 2, 3). Such a matrix maps an output position, from -1 to 1, to the one it is read at."""
    return torch.eye(2, 3, dtype=uniform.dtype, device=uniform.device).repeat(len(uniform), 1, 1)


def _crop_matrices(uniform: Tensor, sides: Sides) -> Tensor:
    height, width = sides
    matrices = _identity_matrices(uniform)
    matrices[:, 0, 2] = 2 * _shift(uniform[:, 1], width).to(uniform) / width
    matrices[:, 1, 2] = 2 * _shift(uniform[:, 0], height).to(uniform) / height
    return matrices


def _flip_matrices(uniform: Tensor, sides: Sides) -> Tensor:
    matrices = _identity_matrices(uniform)
    matrices[:, 0, 0] = torch.where(_is_flipped(uniform), -1, 1)
    return matrices


def _scale_matrices(uniform: Tensor, sides: Sides) -> Tensor:
    factors = _between(1 / 1.2, 1.2, uniform[:, :2])  # across, then down
    return F.pad(torch.diag_embed(factors), (0, 1))


def _rotation_matrices(uniform: Tensor, sides: Sides, degrees: float = 15) -> Tensor:
    angle = _between(-1, 1, uniform[:, 0]) * math.radians(degrees)
    aspect = sides[0] / sides[1]  # keeps the turn rigid when the image is not square
    entries = [angle.cos(), -angle.sin() * aspect, angle.sin() / aspect, angle.cos()]
    return F.pad(torch.stack(entries, 1).view(-1, 2, 2), (0, 1))


def _dc_matrices(uniform: Tensor, sides: Sides) -> Tensor:
    """What the DC code trains with on MNIST: each image is shifted, scaled or turned far."""
    shifted = _crop_matrices(uniform[:, 1:], sides)
    scaled = F.pad(torch.diag_embed(1 / _between(0.8, 1.2, uniform[:, 1:])), (0, 1))
    turned = _rotation_matrices(uniform[:, 1:], sides, degrees=45)
    choice = (3 * uniform[:, 0]).long().view(-1, 1, 1)
    return torch.where(choice == 0, shifted, torch.where(choice == 1, scaled, turned))


def _resample(x: Tensor, matrices: Tensor) -> Tensor:
    """Read `x` bilinearly at each matrix times each output position."""
    grid = F.affine_grid(matrices, [len(matrices), *x.shape[1:]], align_corners=False)
    return F.grid_sample(x, grid.expand(len(x), -1, -1, -1), align_corners=False)


#: name -> (x, uniform) -> the augmented images
FAMILIES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "colour": lambda x, uniform: _recolour(x, _colours(uniform)),
    "crop": _crop,
    "cutout": lambda x, uniform: _cut_out(x, _holes(uniform, x.shape[2:])),
    "flip": lambda x, uniform: torch.where(_is_flipped(uniform).view(-1, 1, 1, 1), x.flip(3), x),
    "scale": lambda x, uniform: _resample(x, _scale_matrices(uniform, x.shape[2:])),
    "rotate": lambda x, uniform: _resample(x, _rotation_matrices(uniform, x.shape[2:])),
    "dc": lambda x, uniform: _resample(x, _dc_matrices(uniform, x.shape[2:])),
}
DSA = ("colour", "crop", "cutout", "flip", "scale", "rotate")
_MATRICES = {
    "crop": _crop_matrices,
    "flip": _flip_matrices,
    "scale": _scale_matrices,
    "rotate": _rotation_matrices,
    "dc": _dc_matrices,
}


class Warp(NamedTuple):
    """Any family's transform as the same three stages: recolour, resample and cut out.

    A CUDA graph cannot branch, so it runs this form, in which unused stages have neutral values.
    """

    #: (N or 1, 13): three colours, a 2 x 3 matrix and the four edges of a hole
    values: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        colours, matrices, holes = self.values.to(x).split([3, 6, 4], 1)
        x = _recolour(x, colours)
        x = _resample(x, matrices.unflatten(1, (2, 3)))
        return _cut_out(x, holes)


class Transform(NamedTuple):
    """One draw: a family, or `None` for the identity, and its random values."""

    family: str | None
    uniform: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        if self.family is None:
            return x
        return FAMILIES[self.family](x, self.uniform.to(x, non_blocking=True))

    def as_warp(self, sides: Sides) -> "Warp | Transform":
        """The same transform of images of these sides, in the form that every family shares."""
        uniform = self.uniform
        if not len(uniform):
            return self
        colours = uniform.new_tensor([0, 1, 1]).expand(len(uniform), -1)
        matrices = _identity_matrices(uniform)
        holes = uniform.new_zeros(len(uniform), 4)
        if self.family == "colour":
            colours = _colours(uniform)
        elif self.family == "cutout":
            holes = _holes(uniform, sides).to(uniform)
        elif self.family is not None:
            matrices = _MATRICES[self.family](uniform, sides)
        return Warp(torch.cat([colours, matrices.flatten(1), holes], 1))


#: For examples that are never augmented.
IDENTITY = Transform(None, torch.empty(0))
#: The identity in a step that is augmented at other times. As a warp it has the shape of any other.
SKIPPED = Transform(None, torch.zeros(1, 3))


def transform_each(
    transforms: Sequence[Transform | Warp], batches: Sequence[Tensor]
) -> list[Tensor]:
    """Each batch under its own transform. Warps all take one pass, which saves a GPU kernels."""
    pairs = list(zip(transforms, batches, strict=True))
    values = [each.values.expand(len(x), -1) for each, x in pairs if isinstance(each, Warp)]
    if not values:
        return [transform(x) for transform, x in pairs]
    together = Warp(torch.cat(values))(torch.cat(list(batches)))
    return list(together.split([len(x) for x in batches]))


@dataclass(frozen=True)
class Augmentation:
    """The families to draw from. None at all is the identity."""

    families: tuple[str, ...]

    @classmethod
    def parse(cls, name: str | None, shape: Sequence[int]) -> "Augmentation":
        """Read `dsa`, `none` or families joined by commas. `None` is `dsa` for 2-D images only."""
        is_image = len(shape) == 3
        name = name or ("dsa" if is_image else "none")
        if name == "none":
            return cls(())
        families = DSA if name == "dsa" else tuple(map(str.strip, name.split(",")))
        for family in families:
            if family not in FAMILIES:
                raise unknown("augmentation", family, [*FAMILIES, "dsa", "none"])
        if not is_image:
            raise FredlibError(f"augment={name!r} needs 2-D images, not shape {tuple(shape)}")
        return cls(families)

    def __str__(self) -> str:
        if self.families == DSA:
            return "dsa"
        return ",".join(self.families) or "none"

    def draw(self, generator: torch.Generator, count: int = 1) -> Transform:
        """A differentiable transform for `count` images; with `count=1`, for any batch."""
        if not self.families:
            return IDENTITY
        choice = int(torch.randint(len(self.families), (), generator=generator))
        return Transform(self.families[choice], torch.rand(count, 3, generator=generator))

    def __call__(self, x: Tensor, generator: torch.Generator) -> Tensor:
        """Augment each image of `x` with its own random values."""
        return self.draw(generator, len(x))(x)

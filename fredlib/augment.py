"""Differentiable Siamese augmentation (DSA), drawn from explicit generators.

One draw picks one family and its random values. A draw for one image applies to a batch of any
size, which is how a real and a synthetic batch get the same transform; a draw for N images gives
each of N images its own values.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.runtime.errors import FredlibError, unknown


def _between(low: float, high: float, uniform: Tensor) -> Tensor:
    return low + (high - low) * uniform


def _colour(x: Tensor, uniform: Tensor) -> Tensor:
    brightness, saturation, contrast = uniform.T[..., None, None, None]
    x = x + _between(-0.5, 0.5, brightness)
    grey = x.mean(1, keepdim=True)
    x = (x - grey) * _between(0, 2, saturation) + grey
    level = x.mean((1, 2, 3), keepdim=True)
    return (x - level) * _between(0.5, 1.5, contrast) + level


def _crop(x: Tensor, uniform: Tensor) -> Tensor:
    for axis in (2, 3):
        side = x.shape[axis]
        reach = int(side / 8 + 0.5)
        shift = (uniform[:, axis - 2, None] * (2 * reach + 1)).long() - reach
        source = torch.arange(side, device=x.device) + shift
        source = source[:, None, :, None] if axis == 2 else source[:, None, None, :]
        inside = (source >= 0) & (source < side)
        x = x.gather(axis, source.clamp(0, side - 1).expand_as(x)) * inside
    return x


def _cutout(x: Tensor, uniform: Tensor) -> Tensor:
    covered = []
    for axis, side in enumerate(x.shape[2:]):
        size = int(side / 2 + 0.5)
        first = (uniform[:, axis, None] * (side + 1 - size % 2)).long() - size // 2
        position = torch.arange(side, device=x.device)
        covered.append((position >= first) & (position < first + size))
    return x * ~(covered[0][:, None, :, None] & covered[1][:, None, None, :])


def _flip(x: Tensor, uniform: Tensor) -> Tensor:
    return torch.where(uniform[:, 0, None, None, None] < 0.5, x.flip(3), x)


def _warp(x: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
    """Sample `x` bilinearly at [[a, b], [c, d]] times each output position."""
    zero = torch.zeros_like(a)
    matrix = torch.stack([a, b, zero, c, d, zero], 1).view(-1, 2, 3)
    grid = F.affine_grid(matrix, [len(matrix), *x.shape[1:]], align_corners=False)
    return F.grid_sample(x, grid.expand(len(x), -1, -1, -1), align_corners=False)


def _scale(x: Tensor, uniform: Tensor) -> Tensor:
    across, down, _ = _between(1 / 1.2, 1.2, uniform).T
    return _warp(x, across, torch.zeros_like(down), torch.zeros_like(down), down)


def _rotate(x: Tensor, uniform: Tensor) -> Tensor:
    angle = _between(-1, 1, uniform[:, 0]) * math.radians(15)
    aspect = x.shape[2] / x.shape[3]  # keeps the turn rigid when the image is not square
    return _warp(x, angle.cos(), -angle.sin() * aspect, angle.sin() / aspect, angle.cos())


# name -> (images (N, C, H, W), uniform values (N or 1, 3)) -> images
FAMILIES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "colour": _colour,
    "crop": _crop,
    "cutout": _cutout,
    "flip": _flip,
    "scale": _scale,
    "rotate": _rotate,
}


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
        families = tuple(FAMILIES if name == "dsa" else map(str.strip, name.split(",")))
        for family in families:
            if family not in FAMILIES:
                raise unknown("augmentation", family, [*FAMILIES, "dsa", "none"])
        if not is_image:
            raise FredlibError(f"augment={name!r} needs 2-D images, not shape {tuple(shape)}")
        return cls(families)

    def __str__(self) -> str:
        return "dsa" if self.families == tuple(FAMILIES) else ",".join(self.families) or "none"

    def draw(self, generator: torch.Generator, count: int = 1) -> Callable[[Tensor], Tensor]:
        """A differentiable transform for `count` images; with `count=1`, for any batch."""
        if not self.families:
            return lambda x: x
        family, uniform = self._values(generator, count)
        return lambda x: FAMILIES[family](x, uniform.to(x, non_blocking=True))

    def draw_each(
        self, generators: Sequence[torch.Generator]
    ) -> Callable[[Sequence[Tensor]], list[Tensor]]:
        """`draw` for each generator, as one transform of as many batches.

        Batches that drew the same family pass through it together, which saves a GPU many launches.
        """
        draws = [self._values(generator, 1) for generator in generators if self.families]

        def transform(batches: Sequence[Tensor]) -> list[Tensor]:
            results = list(batches)
            for family in dict.fromkeys(family for family, _ in draws):
                places = [place for place, (drawn, _) in enumerate(draws) if drawn == family]
                x = torch.cat([batches[place] for place in places])
                uniform = torch.cat([draws[p][1].expand(len(batches[p]), -1) for p in places])
                x = FAMILIES[family](x, uniform.to(x, non_blocking=True))
                parts = x.split([len(batches[place]) for place in places])
                for place, part in zip(places, parts, strict=True):
                    results[place] = part
            return results

        return transform

    def _values(self, generator: torch.Generator, count: int) -> tuple[str, Tensor]:
        choice = int(torch.randint(len(self.families), (), generator=generator))
        return self.families[choice], torch.rand(count, 3, generator=generator)

    def __call__(self, x: Tensor, generator: torch.Generator) -> Tensor:
        """Augment each image of `x` with its own random values."""
        return self.draw(generator, len(x))(x)

"""What a distilled set costs to store, with its masks or its basis counted."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.distilled import Distilled
from fredlib.parameterizations.frequency import images_per_class
from fredlib.problem import Layout
from fredlib.runtime.errors import unknown

VALUE_BITS = 32


def _bits_to_tell_apart(choices: int) -> int:
    return (choices - 1).bit_length()


#: The bits of one mask that keeps k of d positions, as functions of (d, k).
MASK_ENCODINGS: dict[str, Callable[[int, int], int]] = {
    "32-bit indices": lambda d, k: 32 * k,
    "shortest indices": lambda d, k: _bits_to_tell_apart(d) * k,
    "bitmap": lambda d, k: d,
    # No code that can hold every such mask is shorter.
    "lower bound": lambda d, k: _bits_to_tell_apart(math.comb(d, k)),
}


@dataclass(frozen=True)
class Budget:
    """As many 32-bit numbers as `ipc` examples per class. k always counts per channel."""

    layout: Layout
    ipc: int

    @property
    def numbers(self) -> int:
        """The papers' "#Params"."""
        return self.layout.budget(self.ipc)

    @property
    def positions(self) -> int:
        """d: the coefficients in one channel."""
        return math.prod(self.layout.sides)

    def images(self, k: int) -> int:
        """How many images of k coefficients each class gets when masks are free."""
        return images_per_class(self.positions, self.ipc, k)

    def values(self, k: int) -> int:
        """The coefficients that are then stored. Rounding down can leave some budget unused."""
        return k * self._cost_of_a_coefficient(self.images(k))

    def mask_overhead(self, k: int, encoding: str) -> float:
        """The bits of one mask per class, as a fraction of the bits of the values."""
        if encoding not in MASK_ENCODINGS:
            raise unknown("mask encoding", encoding, MASK_ENCODINGS)
        masks = self.layout.classes * MASK_ENCODINGS[encoding](self.positions, k)
        return masks / (VALUE_BITS * self.values(k))

    def k_with_masks(self, images: int) -> int:
        """The largest k at which `images` per class and one bitmap per class fit."""
        bits = VALUE_BITS * self.numbers - self.layout.classes * self.positions
        return min(self.positions, bits // (VALUE_BITS * self._cost_of_a_coefficient(images)))

    def k_with_bases(self, images: int, bases: int) -> int:
        """The largest k at which `images` per class and `bases` matrices of d x k numbers fit."""
        cost = self._cost_of_a_coefficient(images) + bases * self.positions
        return min(self.positions, self.numbers // cost)

    def _cost_of_a_coefficient(self, images: int) -> int:
        return self.layout.classes * images * self.layout.shape[0]


def to_index_list(spectra: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """FreD's section E.3: spectra `(..., *sides)` become values (..., k) and flat indices (k,)."""
    return spectra[..., mask], mask.flatten().nonzero()[:, 0].to(torch.int32)


def from_index_list(values: Tensor, indices: Tensor, sides: Sequence[int]) -> Tensor:
    """`(..., *sides)`: the values at their indices, and zero elsewhere."""
    spectra = values.new_zeros(*values.shape[:-1], math.prod(sides))
    spectra[..., indices] = values
    return spectra.unflatten(-1, tuple(sides))


def file_bytes(distilled: Distilled) -> dict[str, int]:
    """The size of a set's file, split into `values`, `masks` and `header` (all the rest)."""
    sizes = {name: tensor.nbytes for name, tensor in distilled.parameterization.stored.items()}
    masks = sizes.pop("masks", 0)
    values = sum(sizes.values())
    return {"values": values, "masks": masks, "header": len(distilled.to_bytes()) - values - masks}

"""How exactly coefficients are stored: as they are, or wrapped in a few bits each.

Both kinds work on a parameterization's `stored` tensors, of which `coefficients` is
(classes, images, ...).
"""

import math
from dataclasses import dataclass

from torch import Tensor

from fredlib.parameterizations import quantisation
from fredlib.problem import Layout
from fredlib.runtime.errors import FredlibError

#: What a quantised set leaves of its budget for the file's header.
HEADER_BYTES = 1536

Stored = dict[str, Tensor]


class Float32:
    """The file holds the `coefficients` themselves."""

    def coefficients(self, stored: Stored) -> Tensor:
        """The coefficients as the file will give them."""
        return stored["coefficients"]

    def for_file(self, stored: Stored) -> Stored:
        """The tensors to save."""
        return stored

    def count_codes(self, stored: Stored) -> int:
        """The stored values that are no floats."""
        return 0


@dataclass(frozen=True)
class Quantised:
    """The file holds `codes` of `bits` bits and their `ranges`, in place of the `coefficients`.

    While they are learnt, the coefficients are rounded as they decode, so that the loss sees what
    the file will hold. The ranges are float16, which is why they are in units of `gain`.
    """

    bits: int
    gain: float = 1.0

    def coefficients(self, stored: Stored) -> Tensor:
        """The coefficients as the file gives them, differentiable if they are still learnt."""
        if "codes" not in stored:
            return self.gain * quantisation.rounded(stored["coefficients"] / self.gain, self.bits)
        ranges = stored["ranges"]
        codes = quantisation.unpack(stored["codes"], self.bits, tuple(ranges.shape[3:]))
        return self.gain * quantisation.dequantise(codes.to(ranges.device), ranges)

    def for_file(self, stored: Stored) -> Stored:
        """The tensors to save."""
        if "codes" in stored:
            return stored
        codes, ranges = quantisation.quantise(stored["coefficients"] / self.gain, self.bits)
        others = {name: tensor for name, tensor in stored.items() if name != "coefficients"}
        return {"codes": quantisation.pack(codes, self.bits), "ranges": ranges, **others}

    def count_codes(self, stored: Stored) -> int:
        """A code counts as one number, however few bits it has."""
        return self.coefficients(stored).numel() if "codes" in stored else 0

    def images_per_class(self, layout: Layout, ipc: int, values: int, positions: int) -> int:
        """How many images of so many `values` fit a file of 4 bytes per number of the budget.

        Each class also pays for a mask over so many `positions`, and for the ranges of its values.
        """
        file_bytes = 4 * layout.budget(ipc)
        class_bytes = (file_bytes - HEADER_BYTES) // layout.classes
        mask_bytes = math.ceil(positions / 8)
        range_bytes = 4 * values  # two float16 numbers each
        image_bytes = quantisation.packed_bytes(values, self.bits)
        count = (class_bytes - mask_bytes - range_bytes) // image_bytes
        if count < 1:
            raise FredlibError(
                f"with bits, the header, masks and scales leave no room in {file_bytes:,} "
                "bytes for an image; lower k or raise ipc"
            )
        return count


def precision_of(bits: int | None, gain: float) -> Float32 | Quantised:
    """The precision that the setting `bits` asks for."""
    return Float32() if bits is None else Quantised(bits, gain)

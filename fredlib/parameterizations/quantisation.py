"""Values of a few bits each: value = low + code x step, with one low and step for each column."""

import math

import numpy as np
import torch
from torch import Tensor

from fredlib.runtime.errors import FredlibError


def quantise(values: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    """(classes, images, ...) -> codes of that shape, and float16 (low, step), (2, classes, 1, ...).

    The 2^bits levels of a column reach from its least to its greatest value over the images.
    """
    values, top = values.detach(), 2**bits - 1
    low, high = values.amin(1, keepdim=True), values.amax(1, keepdim=True)
    ranges = torch.stack([low, (high - low) / top]).half()
    low, step = ranges.to(values.dtype)
    return ((values - low) / step).nan_to_num().round().clamp(0, top), ranges


def dequantise(codes: Tensor, ranges: Tensor) -> Tensor:
    """The float32 values that `codes` stand for."""
    low, step = ranges.float()
    return low + codes * step


def rounded(values: Tensor, bits: int) -> Tensor:
    """The values as they would be stored, with the gradient of the values themselves."""
    return dequantise(*quantise(values, bits)) + (values - values.detach())


def pack(codes: Tensor, bits: int) -> Tensor:
    """(classes, images, ...) -> uint8 (classes, images, bytes), highest bit first."""
    digits = np.unpackbits(codes.to("cpu", torch.uint8).numpy()[..., None], axis=-1)[..., -bits:]
    return torch.from_numpy(np.packbits(digits.reshape(*codes.shape[:2], -1), axis=-1))


def unpack(packed: Tensor, bits: int, shape: tuple[int, ...]) -> Tensor:
    """Undo `pack`, for images whose codes have this `shape`."""
    if packed.shape[2:] != (packed_bytes(math.prod(shape), bits),):
        raise FredlibError(f"its codes are damaged: they are not {shape} of {bits} bits")
    digits = np.unpackbits(packed.cpu().numpy(), axis=-1, count=math.prod(shape) * bits)
    codes = np.packbits(digits.reshape(*packed.shape[:2], *shape, bits), axis=-1) >> (8 - bits)
    return torch.from_numpy(codes[..., 0])


def packed_bytes(count: int, bits: int) -> int:
    """The bytes that hold `count` codes."""
    return math.ceil(count * bits / 8)

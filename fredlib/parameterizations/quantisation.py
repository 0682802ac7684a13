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
    values = values.detach()
    top_code = 2**bits - 1
    least = values.amin(1, keepdim=True)
    greatest = values.amax(1, keepdim=True)
    ranges = torch.stack([least, (greatest - least) / top_code]).half()
    low, step = ranges.to(values.dtype)  # as the file will give them
    codes = ((values - low) / step).nan_to_num()  # a constant column has a step of 0
    return codes.round().clamp(0, top_code), ranges


def dequantise(codes: Tensor, ranges: Tensor) -> Tensor:
    """The float32 values that `codes` stand for."""
    low, step = ranges.float()
    return low + codes * step


def rounded(values: Tensor, bits: int) -> Tensor:
    """The values as they would be stored, with the gradient of the values themselves."""
    zero_with_their_gradient = values - values.detach()
    return dequantise(*quantise(values, bits)) + zero_with_their_gradient


def pack(codes: Tensor, bits: int) -> Tensor:
    """(classes, images, ...) -> uint8 (classes, images, bytes), highest bit first."""
    as_bytes = codes.to("cpu", torch.uint8).numpy()
    digits = np.unpackbits(as_bytes[..., None], axis=-1)[..., -bits:]
    by_image = digits.reshape(*codes.shape[:2], -1)
    return torch.from_numpy(np.packbits(by_image, axis=-1))


def unpack(packed: Tensor, bits: int, shape: tuple[int, ...]) -> Tensor:
    """Undo `pack`, for images whose codes have this `shape`."""
    if packed.shape[2:] != (packed_bytes(math.prod(shape), bits),):
        raise FredlibError(f"its codes are damaged: they are not {shape} of {bits} bits")
    digits = np.unpackbits(packed.cpu().numpy(), axis=-1, count=math.prod(shape) * bits)
    by_code = digits.reshape(*packed.shape[:2], *shape, bits)
    left_aligned = np.packbits(by_code, axis=-1)[..., 0]
    return torch.from_numpy(left_aligned >> (8 - bits))


def packed_bytes(count: int, bits: int) -> int:
    """The bytes that hold `count` codes."""
    return math.ceil(count * bits / 8)

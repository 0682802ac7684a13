"""Range coding of whole numbers, with one two-sided geometric distribution for each column.

A column's codes have p(q) = r^|q| (1 - r) / (1 + r). Its ratio r is named by a level l from 0 to
63, as r = l² / (l² + (64 - l)²). A column of level 0 is all zero, and takes no bytes.
"""

import zlib

import constriction
import numpy as np
import torch
from torch import Tensor

from fredlib.runtime.errors import FredlibError

LEVELS = 64
LARGEST_CODE = 2047


def likeliest_ratio(codes: Tensor) -> Tensor:
    """The maximum-likelihood r of each column of `codes` (N, columns).

    For a mean magnitude m, it is m / (1 + sqrt(1 + m²)).
    """
    magnitude = codes.abs().mean(0)
    return magnitude / (1 + (1 + magnitude.square()).sqrt())


def expected_bytes(codes: Tensor, ratio: Tensor) -> Tensor:
    """-Σ log p(q), in bytes. It is differentiable in `codes`, which need not be whole."""
    ratio = ratio.clamp(min=1e-6)
    nats = len(codes) * ((1 + ratio) / (1 - ratio)).log() - codes.abs().sum(0) * ratio.log()
    return nats.sum() / np.log(256)


def encode(codes: Tensor) -> dict[str, Tensor]:
    """(N, columns) -> uint8 `levels`, deflated, and uint8 `stream`.

    The columns of one level are coded together, from the lowest level up.
    """
    levels = _nearest_levels(codes).byte().cpu().numpy()
    symbols = codes.int().cpu().numpy() + LARGEST_CODE
    coder = constriction.stream.queue.RangeEncoder()
    for level in np.unique(levels[levels > 0]):
        coder.encode(symbols[:, levels == level].ravel(), _model(int(level)))
    return {
        "levels": _as_tensor(zlib.compress(levels.tobytes(), 9)),
        "stream": _as_tensor(coder.get_compressed().astype("<u4").tobytes()),
    }


def decode(stored: dict[str, Tensor], rows: int, columns: int) -> Tensor:
    """Undo `encode`."""
    deflated = stored["levels"].cpu().numpy().tobytes()
    # One byte more than is due shows that there are too many, without unpacking them all.
    levels = np.frombuffer(zlib.decompressobj().decompress(deflated, columns + 1), np.uint8)
    if len(levels) != columns or levels.max() >= LEVELS:
        raise FredlibError("its levels are damaged")
    words = np.frombuffer(stored["stream"].cpu().numpy().tobytes(), "<u4").astype(np.uint32)
    if levels.any() and len(words) == 0:
        raise FredlibError("its codes are missing")
    coder = constriction.stream.queue.RangeDecoder(words)
    codes = np.zeros((rows, columns), np.float32)
    for level in np.unique(levels[levels > 0]):
        at_level = levels == level
        symbols = coder.decode(_model(int(level)), rows * int(at_level.sum()))
        codes[:, at_level] = symbols.reshape(rows, -1) - LARGEST_CODE
    if not coder.maybe_exhausted():
        raise FredlibError("its codes do not match its count of examples")
    return torch.from_numpy(codes)


def _nearest_levels(codes: Tensor) -> Tensor:
    """Each column's l, from sqrt(r / (1 - r)) = l / (64 - l)."""
    ratio = likeliest_ratio(codes)
    odds = (ratio / (1 - ratio)).sqrt()
    levels = (LEVELS * odds / (1 + odds)).round().clamp(1, LEVELS - 1)
    return torch.where(codes.any(0), levels, 0)


def _as_tensor(content: bytes) -> Tensor:
    return torch.from_numpy(np.frombuffer(content, np.uint8).copy())


def _model(level: int) -> "constriction.stream.model.Categorical":
    """The distribution of a level, over the symbols q + LARGEST_CODE."""
    ratio = level**2 / (level**2 + (LEVELS - level) ** 2)
    # Products round alike on every machine, where exp and pow need not.
    tail = np.full(LARGEST_CODE, ratio).cumprod()
    weights = np.concatenate([tail[::-1], [1.0], tail])
    return constriction.stream.model.Categorical(weights, lazy=False, perfect=False)

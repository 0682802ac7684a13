"""Brings the images of a set to one size."""

from contextvars import ContextVar

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.data.dataset import Dataset, Split
from fredlib.data.mapped import concatenate
from fredlib.runtime.errors import FredlibError

DEFAULT_SIZE = 32
#: The side at which pictures are read if they are large or unequal, and no `size` is given.
PHOTO_SIZE = ContextVar("PHOTO_SIZE", default=DEFAULT_SIZE)


def resized(data: Dataset, size: int | None) -> Dataset:
    """The set with the central square of each image at `size` x `size`."""
    if size is None or data.shape[1:] == (size, size):
        return data
    if len(data.shape) != 3:
        raise FredlibError(f"size is for 2-D images, but {data.name} has shape {data.shape}")

    def resize(split: Split) -> Split:
        batches = (_resize(batch, size) for batch in split.x.split(256))
        shape = (len(split), data.shape[0], size, size)
        return Split(concatenate(batches, shape, split.x.dtype), split.y)

    return data.map_splits(resize)


def _resize(x: Tensor, size: int) -> Tensor:
    height, width = x.shape[2:]
    side = min(height, width)
    top = (height - side) // 2
    left = (width - side) // 2
    square = x[:, :, top : top + side, left : left + side].float()
    result = F.interpolate(square, (size, size), mode="bilinear", antialias=True)
    return result.round() if x.dtype == torch.uint8 else result

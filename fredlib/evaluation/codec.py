"""What a user could store in place of a distilled set: real images under an image codec.

The images are tiled into one mosaic and saved as one AVIF picture, so that they share a header.
The tiles are in the order of their classes, so the labels take no bytes.
"""

import bisect
import functools
import io
import math
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from fredlib.data import Dataset
from fredlib.distilled import Distilled
from fredlib.evaluation.real_sets import as_set, random_members
from fredlib.runtime.errors import FredlibError

#: The rates at which `counts_to_try` proposes a count of images, in bits per pixel.
BITS_PER_PIXEL = (4, 2, 1, 1 / 2, 1 / 4, 1 / 8)
#: The encoder's haste: Pillow's default, and one that takes a third of the time and loses a little.
SPEED, DRAFT_SPEED = 6, 8


class DoesNotFit(FredlibError):
    """The images take too many bytes even at the codec's lowest quality."""


def can_encode(shape: Sequence[int]) -> bool:
    """Whether examples of this shape are grey or colour pictures."""
    return len(shape) == 3 and shape[0] in (1, 3)


def counts_to_try(shape: Sequence[int], class_sizes: Sequence[int], file_bytes: int) -> list[int]:
    """Counts per class among which the codec's best lies, in rising order."""
    pixels_per_count = len(class_sizes) * math.prod(shape[1:])
    counts = (round(8 * file_bytes / rate / pixels_per_count) for rate in BITS_PER_PIXEL)
    return sorted({min(max(count, 1), max(class_sizes)) for count in counts})


def codec_set(
    data: Dataset, file_bytes: int, per_class: int, seed: int = 0, speed: int = SPEED
) -> Distilled:
    """Random training images as they come out of one AVIF file of at most `file_bytes`.

    The file has the highest quality that fits. A class with fewer than `per_class` images stores
    each once, and repeats them in the set, so that the classes are equal. The set's `settings`
    hold the file's `bytes`, its `quality`, and how many images are `stored`.
    """
    if not can_encode(data.shape) or data.is_regression:
        raise FredlibError(f"the codec needs grey or colour images in classes, unlike {data.name}")
    if per_class < 1:
        raise FredlibError(f"the codec needs at least one image per class, not {per_class}")
    chosen = random_members(data, per_class, seed, "codec")
    images, black, white = _as_8_bits(data.train.x[torch.cat(chosen)])
    content, quality = best_file(images, file_bytes, speed)
    decoded = black + (white - black) * decode(content, images.shape) / 255
    by_class = decoded.split([len(members) for members in chosen])
    settings = {"codec": "avif", "bytes": len(content), "quality": quality, "stored": len(images)}
    return as_set(data, by_class, per_class, settings)


def best_file(images: Tensor, file_bytes: int, speed: int = SPEED) -> tuple[bytes, int]:
    """The AVIF file of uint8 `images` (N, C, H, W) at the best quality that fits; that quality."""
    file_at = functools.cache(functools.partial(encode, images, speed=speed))
    quality = bisect.bisect_right(range(101), file_bytes, key=lambda q: len(file_at(q))) - 1
    if quality < 0:
        raise DoesNotFit(
            f"{len(images):,} images take {len(file_at(0)):,} bytes at AVIF's lowest quality, so "
            f"they do not fit {file_bytes:,}"
        )
    return file_at(quality), quality


def encode(images: Tensor, quality: int, speed: int = SPEED) -> bytes:
    """uint8 images (N, C, H, W) as one nearly square AVIF picture. `quality` is 0 to 100."""
    count, channels, height, width = images.shape
    columns = math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    tiles = images.new_zeros(rows * columns, channels, height, width)
    tiles[:count] = images
    grid = tiles.view(rows, columns, channels, height, width).permute(0, 3, 1, 4, 2)
    mosaic = grid.reshape(rows * height, columns * width, channels).squeeze(2)
    file = io.BytesIO()
    Image.fromarray(mosaic.numpy()).save(
        file,
        "AVIF",
        quality=quality,
        speed=speed,
        # At equal bytes, small images lose less with their colour at full resolution, and with the
        # encoder tuned for squared error, than under the defaults, which are meant for the eye.
        subsampling="4:4:4" if channels == 3 else "4:0:0",
        advanced={"tune": "psnr"},
        # The file must not depend on the machine's cores.
        max_threads=1,
        autotiling=False,
    )
    return file.getvalue()


def decode(content: bytes, shape: tuple[int, ...]) -> Tensor:
    """Undo `encode`, for images of this `shape`, which is (N, C, H, W)."""
    count, channels, height, width = shape
    with Image.open(io.BytesIO(content)) as picture:
        mosaic = torch.from_numpy(np.array(picture.convert("RGB" if channels == 3 else "L")))
    grid = mosaic.view(len(mosaic) // height, height, -1, width, channels)
    return grid.permute(0, 2, 4, 1, 3).flatten(0, 1)[:count]


def _as_8_bits(images: Tensor) -> tuple[Tensor, float, float]:
    """The images as uint8, and the values on the source's scale for which 0 and 255 stand."""
    if images.dtype == torch.uint8:
        return images, 0.0, 1.0
    black, white = float(images.min()), float(images.max())
    levels = 255 * (images - black) / (white - black or 1)
    return levels.round().to(torch.uint8), black, white

"""Turns a user's pictures, of any size, mode and rotation, into one array."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from PIL import ExifTags, Image, ImageOps
from torch import Tensor

from fredlib.data.mapped import concatenate
from fredlib.runtime import limits, progress
from fredlib.runtime.errors import FredlibError

# HEIC is listed although Pillow needs a plug-in for it: photos must not be left out as strays.
SUFFIXES = (
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg"),
    *(".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
)
# Pillow goes by content, and would hand PostScript to another program whatever its file is called.
FORMATS = ("AVIF", "BMP", "GIF", "HEIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
LARGEST_KEPT_SIDE, DEFAULT_SIZE = 128, 32
Picture = Path | Image.Image

logger = logging.getLogger(__name__)


def stack_pictures(pictures: Sequence[Picture], size: int | None, name: str) -> Tensor:
    """uint8 (N, C, H, W), with one channel if every picture is grey and else three.

    Without a `size`, small pictures of one size keep it.
    """
    width, height = (size, size) if size else _common_size(pictures, name)
    limits.check_example((3, height, width))
    decoded = (
        decode_picture(pictures[index], (width, height))
        for index in progress.steps(f"reading {name}", len(pictures))
    )
    x = concatenate(decoded, (len(pictures), 3, height, width), torch.uint8)
    if (brightest := int(x.max())) <= 16:
        logger.warning(
            "No pixel of %s is above %d of 255. If the files use only part of their 16 bits, give "
            "the images as arrays instead.",
            *(name, brightest),
        )
    if any((batch != batch[:, :1]).any() for batch in x.split(256)):
        return x
    return concatenate(x[:, :1].split(256), (len(x), 1, height, width), torch.uint8)


def _common_size(pictures: Sequence[Picture], name: str) -> tuple[int, int]:
    sizes = set()
    for picture in pictures:
        with _opened(picture) as image:
            on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            sizes.add(image.size[::-1] if on_its_side and image.format != "TIFF" else image.size)
            if len(sizes) > 1 or max(image.size) > LARGEST_KEPT_SIDE:
                logger.warning(
                    "The images of %s are large or differ in size, so each one's central square "
                    "is taken at size=%d.",
                    *(name, DEFAULT_SIZE),
                )
                return DEFAULT_SIZE, DEFAULT_SIZE
    return sizes.pop()


def decode_picture(picture: Picture, size: tuple[int, int]) -> Tensor:
    """(1, 3, H, W): upright, on white, and cropped to the shape of `size`."""
    with _opened(picture) as image:
        image.draft(None, (8 * size[0], 8 * size[1]))  # a large JPEG need not be decoded whole
        image = _eight_bit(ImageOps.exif_transpose(image))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = ImageOps.fit(image.convert("RGB"), size, Image.Resampling.BILINEAR)
    return torch.from_numpy(np.array(image)).movedim(-1, 0)[None]


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion would clip 16 bits to white."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.asarray(image)
    if image.mode == "F" or values.min() < 0 or values.max() > 65535:
        raise ValueError("its values have no fixed range; save such images as arrays in a .npz")
    return Image.fromarray((values / 257).round().astype(np.uint8))


@contextmanager
def _opened(picture: Picture) -> Iterator[Image.Image]:
    """Pillow refuses a picture of over 179 million pixels from its header."""
    Image.init()
    formats = [name for name in FORMATS if name in Image.OPEN]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            if isinstance(picture, Image.Image):
                yield picture
                return
            # Given a path, Pillow maps a plain TIFF into memory, and garbles a rotated one.
            with picture.open("rb") as file, Image.open(file, formats=formats) as image:
                yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "unknown format" if isinstance(error, Image.UnidentifiedImageError) else error
        raise FredlibError(
            f"cannot decode {picture} as an image ({cause}); convert it to PNG, or remove it"
        ) from error

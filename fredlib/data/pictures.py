"""Turns a user's pictures, of any size, mode and rotation, into one array."""

import functools
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from fredlib.data.mapped import concatenate
from fredlib.data.normalisation import source_scale
from fredlib.runtime import progress
from fredlib.runtime.errors import FredlibError, reading

# HEIC is listed although Pillow needs a plug-in for it: photos must not be left out as strays.
SUFFIXES = (
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg"),
    *(".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
)
# Pillow goes by content, and would hand PostScript to another program whatever its file is called.
FORMATS = ("JPEG", "PNG", "AVIF", "BMP", "GIF", "HEIF", "PPM", "TIFF", "WEBP")
LARGEST_KEPT_SIDE, DEFAULT_SIZE = 128, 32
Picture = Path | Image.Image
Size = tuple[int, int]

logger = logging.getLogger(__name__)


class _NeedsResizing(Exception):
    """Ends the attempt to keep the pictures' own size."""


def stack_pictures(
    pictures: Sequence[Picture], size: int | None, name: str, legacy: bool = False
) -> Tensor:
    """(N, C, H, W), with one channel if every picture is grey and else three.

    Without a `size`, small pictures of one size keep it. `legacy` gives fredlib 0.1's pixels.
    """
    sides = (size, size) if size else decode_picture(pictures[0], None).shape[:2]
    decode = functools.partial(decode_picture, size=sides if size else None, legacy=legacy)
    deep = {}

    def rows() -> Iterator[Tensor]:
        for index, pixels in enumerate(progress.in_threads(f"reading {name}", decode, pictures)):
            if pixels.shape[:2] != sides:
                raise _NeedsResizing
            if pixels.dtype != np.uint8:
                deep[index] = pixels[..., 0].copy()
            yield torch.from_numpy(pixels.transpose(2, 0, 1)[None])

    try:
        if not size and max(sides) > LARGEST_KEPT_SIDE:
            raise _NeedsResizing
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            x = concatenate(rows(), (len(pictures), 3, *sides), torch.uint8)
    except _NeedsResizing:
        logger.warning(
            "The images of %s are large or differ in size, so each one's central square "
            "is taken at size=%d.",
            *(name, DEFAULT_SIZE),
        )
        return stack_pictures(pictures, DEFAULT_SIZE, name, legacy)
    if not any((batch != batch[:, :1]).any() for batch in x.split(256)):
        x = concatenate(x[:, :1].split(256), (len(x), 1, *sides), torch.uint8)
    if deep:
        x = source_scale(x)
        for index, pixels in deep.items():
            x.numpy()[index] = pixels
    elif int(x.max() - x.min()) <= 16:
        logger.warning("%s has hardly any contrast. Give colour of 16 bits as arrays.", name)
    return x


def decode_picture(picture: Picture, size: Size | None, legacy: bool = False) -> np.ndarray:
    """(H, W, 3): upright, on white, and cropped to the shape of any `size` (width, height).

    It is uint8, or float32 from 0 to 1 if it needs its 16 bits.
    """
    Image.init()
    state = "damaged, vast or of an unknown format; convert it to PNG, or remove it"
    with reading(picture, state), ExitStack() as opened:
        image = picture
        if isinstance(image, Path):  # given a path, Pillow garbles a rotated plain TIFF
            formats = [name for name in FORMATS if name in Image.OPEN]
            image = Image.open(opened.enter_context(image.open("rb")), formats=formats)
        if image.format == "TIFF" and getattr(image, "is_animated", False) and not legacy:
            raise FredlibError("it has several pages; save each by itself, or volumes in a .npz")
        if size:  # a JPEG can be decoded at a half, a quarter or an eighth of its sides
            image.draft(None, ((8 if legacy else 1) * max(size),) * 2)
        image = _plain(ImageOps.exif_transpose(image), legacy)
        if size and size != image.size:
            image = ImageOps.fit(image, size, Image.Resampling.BILINEAR)
        pixels = np.array(image)
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def _plain(image: Image.Image, legacy: bool) -> Image.Image:
    """RGB, grey, or floats for 16 bits, which Pillow's own conversion would clip to white."""
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        if image.mode == "F" or values.min() < 0 or values.max() > 65535:
            raise FredlibError("its values have no fixed range; save such images in a .npz")
        if legacy or not (values % 257).any():
            return Image.fromarray((values / 257).round().astype(np.uint8))
        return Image.fromarray(values.astype(np.float32) / 65535)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode in ("RGB", "L") else image.convert("RGB")

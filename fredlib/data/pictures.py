"""Turns a user's pictures, of any size, mode and rotation, into one array."""

import functools
import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import ExifTags, Image, ImageFile, ImageOps
from torch import Tensor

from fredlib.data import sixteen_bits
from fredlib.data.mapped import concatenate
from fredlib.data.normalisation import source_scale
from fredlib.data.resizing import DEFAULT_SIZE, PHOTO_SIZE
from fredlib.runtime import progress
from fredlib.runtime.errors import FredlibError, reading

# HEIC is listed although Pillow needs a plug-in for it: photos must not be left out as strays.
SUFFIXES = (
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg"),
    *(".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
)
# Pillow goes by content, and would hand PostScript to another program whatever its file is called.
FORMATS = ("JPEG", "PNG", "AVIF", "BMP", "GIF", "HEIF", "PPM", "TIFF", "WEBP")
LARGEST_KEPT_SIDE = 128
#: What turns a picture upright, for each EXIF orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Encoded:
    """The content of an image file, and the `place` where it was found, for messages."""

    place: str
    content: bytes

    def __str__(self) -> str:
        return self.place


Picture = Path | Encoded | Image.Image
PICTURE_TYPES = (Path, Encoded, Image.Image)
#: (width, height)
Size = tuple[int, int]


class _SizesDiffer(Exception):
    """Ends the attempt to keep the pictures' own size."""


def stack_pictures(
    pictures: Sequence[Picture], size: int | None, name: str, legacy: bool = False
) -> Tensor:
    """(N, C, H, W), with one channel if every picture is grey and else three.

    It is uint8, or float32 from 0 to 1 if any picture needs 16 bits. Without a `size`, small
    pictures of one size keep it. `legacy` gives the pixels that older files were made from.
    """
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        if size:
            return _stack(pictures, (size, size), name, legacy, resize=True)
        height, width, _ = decode_picture(pictures[0], None).shape
        if max(height, width) <= LARGEST_KEPT_SIDE:
            try:
                return _stack(pictures, (width, height), name, legacy, resize=False)
            except _SizesDiffer:
                pass
    side = PHOTO_SIZE.get()
    hint = " For a pretrained model, name it with --backbone." if side == DEFAULT_SIZE else ""
    logger.warning(
        "The images of %s are large or differ in size, so each one's central square is taken at "
        "size=%d; --size sets another.%s",
        name,
        side,
        hint,
    )
    return stack_pictures(pictures, side, name, legacy)


def _stack(
    pictures: Sequence[Picture], size: Size, name: str, legacy: bool, resize: bool
) -> Tensor:
    width, height = size
    decode = functools.partial(decode_picture, size=size if resize else None, legacy=legacy)
    deep: dict[int, Tensor] = {}  # position -> a picture of 16 bits, (1 or 3, H, W)

    def eight_bit_pictures() -> Iterator[Tensor]:
        for position, pixels in enumerate(progress.in_threads(f"reading {name}", decode, pictures)):
            if pixels.shape != (height, width, 3):
                raise _SizesDiffer
            picture = torch.from_numpy(pixels).permute(2, 0, 1)[None]
            if picture.dtype != torch.uint8:
                deep[position] = picture[0, :1].clone() if _is_grey(picture) else picture[0]
                picture = torch.zeros_like(picture, dtype=torch.uint8)
            yield picture

    x = concatenate(eight_bit_pictures(), (len(pictures), 3, height, width), torch.uint8)
    if all(map(_is_grey, x.split(256))) and all(len(picture) == 1 for picture in deep.values()):
        x = concatenate(x[:, :1].split(256), (len(x), 1, height, width), torch.uint8)
    if deep:
        x = source_scale(x)
        for position, picture in deep.items():
            x[position] = picture
    return x


def _is_grey(batch: Tensor) -> bool:
    return bool((batch == batch[:, :1]).all())


def decode_picture(picture: Picture, size: Size | None, legacy: bool = False) -> np.ndarray:
    """(H, W, 3): upright, on white, and cropped to the shape of any `size`.

    It is uint8, or float32 from 0 to 1 if it needs its 16 bits.
    """
    with reading(picture, "damaged, vast or of an unknown format; convert it to PNG, or remove it"):
        layers = _layers(picture, size, legacy)
        if size and size != layers[0].size:
            layers = [ImageOps.fit(layer, size, Image.Resampling.BILINEAR) for layer in layers]
        pixels = np.dstack([np.asarray(layer) for layer in layers])
    return pixels if pixels.shape[2] == 3 else pixels.repeat(3, axis=2)


def _layers(picture: Picture, size: Size | None, legacy: bool) -> list[Image.Image]:
    """One upright image of 8 bits, grey or RGB, or else one of floats for each channel."""
    if isinstance(picture, Image.Image):  # the caller's, which a draft would shrink
        _refuse_pages(picture)
        return _loaded_layers(picture, legacy)
    with _opened(picture) as image:
        if not legacy:
            _refuse_pages(image)
        if size:  # a JPEG can be decoded at a half, a quarter or an eighth of its sides
            side = 8 * max(size) if legacy else max(size)
            image.draft(None, (side, side))
        if legacy or not sixteen_bits.is_cut_by_pillow(image):
            return _loaded_layers(image, legacy)
        with _opened(picture) as again:
            low_bytes = np.asarray(_upright(sixteen_bits.reading_low_bytes(again)))
        return sixteen_bits.colour_layers(np.asarray(_upright(image)), low_bytes)


@contextmanager
def _opened(picture: Path | Encoded) -> Iterator[ImageFile.ImageFile]:
    Image.init()
    formats = [name for name in FORMATS if name in Image.OPEN]
    # Given a path in place of an open file, Pillow garbles a rotated, uncompressed TIFF.
    with picture.open("rb") if isinstance(picture, Path) else io.BytesIO(picture.content) as file:
        yield Image.open(file, formats=formats)


def _refuse_pages(image: Image.Image) -> None:
    if image.format == "TIFF" and getattr(image, "is_animated", False):
        raise FredlibError("it has several pages; save each by itself, or volumes in a .npz")


def _loaded_layers(image: Image.Image, legacy: bool) -> list[Image.Image]:
    upright = _upright(image)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these to white
        values = sixteen_bits.grey_values(np.asarray(upright), image, legacy)
        return sixteen_bits.layers(values[..., None], rounded=legacy)
    if upright.has_transparency_data:
        white = Image.new("RGBA", upright.size, "white")
        upright = Image.alpha_composite(white, upright.convert("RGBA"))
    return [upright if upright.mode in ("RGB", "L") else upright.convert("RGB")]


def _upright(image: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` would also write the other tags again, and fails on odd ones."""
    image.load()  # which turns a TIFF, and then drops its tag
    turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)

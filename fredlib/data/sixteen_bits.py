"""Pictures of 16 bits, which Pillow clips, leaves inverted or cuts to their high bytes."""

import re
import sys

import numpy as np
from PIL import ExifTags, Image, ImageFile

from fredlib.runtime.errors import FredlibError

WHITE = 65535
#: An 8-bit value v becomes 257 v in 16 bits, so that 255 becomes `WHITE`.
PER_8_BIT_LEVEL = 257
_WHITE_IS_ZERO = 0  # a value of TIFF's PhotometricInterpretation
#: How Pillow unpacks colour: the channels, and the byte order (big, little or native).
_PACKING = re.compile(r"(?P<channels>RGB[AX]?);16(?P<order>[BLN])")
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def grey_values(values: np.ndarray, image: Image.Image, legacy: bool) -> np.ndarray:
    """The `values` (H, W) of a grey `image`, with 0 for black and `WHITE` for white."""
    if image.mode == "F" or values.min() < 0 or values.max() > WHITE:
        raise FredlibError("its values have no fixed range; save such images in a .npz")
    if legacy:
        return values
    if "transparency" in image.info:
        values = np.where(values == image.info["transparency"], WHITE, values)
    tags = getattr(image, "tag_v2", {})
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        return WHITE - values
    return values


def is_cut_by_pillow(image: ImageFile.ImageFile) -> bool:
    """Whether a file that is not loaded yet has more bits than Pillow's mode for it holds."""
    if image.mode.startswith(("I", "F")) or not image.tile:
        return False
    tile = image.tile[0]
    if image.format == "PPM":
        return isinstance(tile.args, tuple) and tile.args[-1] > 255  # its largest value
    if image.format == "TIFF":
        return max(getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (1,))) > 8
    return image.format == "PNG" and ";16" in str(tile.args)


def reading_low_bytes(image: ImageFile.ImageFile) -> ImageFile.ImageFile:
    """Tell a file that is not loaded yet that its bytes have the other order.

    Pillow keeps what it takes for the high byte of each value, which is then the low one.
    """
    tiles = []
    for tile in image.tile:
        packing, *others = tile.args if isinstance(tile.args, tuple) else (tile.args,)
        parts = _PACKING.fullmatch(str(packing))
        in_planes = getattr(image, "tag_v2", {}).get(ExifTags.Base.PlanarConfiguration) == 2
        if parts is None or in_planes:
            raise FredlibError("its 16 bits cannot be read; save it as a grey or RGB PNG file")
        swapped = f"{parts['channels']};16{_OTHER_ORDER[parts['order']]}"
        tiles.append(tile._replace(args=(swapped, *others)))
    image.tile = tiles
    return image


def colour_layers(high_bytes: np.ndarray, low_bytes: np.ndarray) -> list[Image.Image]:
    """`layers`, on white, from the two bytes (H, W, 3 or 4) of an RGB or RGBA picture."""
    values = 256 * high_bytes.astype(np.int32) + low_bytes
    if values.shape[2] == 4:
        opacity = values[..., 3:] / WHITE
        values = (opacity * values[..., :3] + (1 - opacity) * WHITE).round()
    return layers(values)


def layers(values: np.ndarray, rounded: bool = False) -> list[Image.Image]:
    """An image for each channel of `values` (H, W, C): of 8 bits if those suffice, else floats."""
    if rounded or not (values % PER_8_BIT_LEVEL).any():
        values = (values / PER_8_BIT_LEVEL).round().astype(np.uint8)
    else:
        values = values.astype(np.float32) / WHITE
    return [Image.fromarray(channel) for channel in np.moveaxis(values, -1, 0)]

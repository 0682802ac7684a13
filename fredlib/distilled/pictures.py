"""A set's examples as 8-bit images, and one picture that shows the whole set."""

import io
from typing import TYPE_CHECKING

import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from fredlib.runtime.errors import FredlibError

if TYPE_CHECKING:
    from fredlib.distilled.small import Distilled

#: How many classes a picture shows by default, and how many examples of each.
ROWS = 20
COLUMNS = 10
#: In pixels: the side that small images are enlarged towards, and that large ones shrink to.
TILE = 64
LARGEST_TILE = 128
GAP = 4
FONT_SIZE = 13
#: A curve's tile reaches this many standard deviations above and below the real data's mean.
CURVE_RANGE = 3


def holds_images(small: "Distilled") -> bool:
    """Whether the examples are grey or RGB images."""
    return len(small.shape) == 3 and small.shape[0] in (1, 3)


def as_images(small: "Distilled", x: Tensor) -> list[Image.Image]:
    """Examples (N, 1 or 3, H, W) on the source's scale, clipped and rounded to 8 bits."""
    black, white = small.normalisation.display_range()
    pixels = ((x - black) / (white - black)).clamp(0, 1).mul(255).round().byte()
    return [Image.fromarray(image.movedim(0, -1).squeeze(-1).numpy()) for image in pixels]


def png_bytes(image: Image.Image) -> bytes:
    """The content of the image's PNG file."""
    content = io.BytesIO()
    image.save(content, "png")
    return content.getvalue()


def picture(small: "Distilled", rows: int, columns: int) -> Image.Image:
    """One named row for each of the first `rows` classes, with its first `columns` examples."""
    for name, count in {"rows": rows, "columns": columns}.items():
        if not isinstance(count, int) or count < 1:
            raise FredlibError(f"{name} must be a whole number of at least 1, not {count!r}")
    is_curve = len(small.shape) < 3
    x, y = small.decode(normalised=is_curve)
    tiles_of = _curves if is_curve else _tiles
    named_rows = []
    for label, name in enumerate(small.classes[:rows]):
        examples = x if small.is_regression else x[y == label]
        title = f"{label}: " + " ".join(name.split())[:24]  # on one line
        named_rows.append((title, tiles_of(small, examples[:columns])))
    shown = sum(len(tiles) for _, tiles in named_rows)
    return _grid(named_rows, caption=f"{shown:,} of {len(x):,} examples")


def _tiles(small: "Distilled", x: Tensor) -> list[Image.Image]:
    """Images at a size that suits the eye. A volume shows its middle slice."""
    while x.dim() > 4:
        x = x[:, :, x.shape[2] // 2]
    if x.shape[1] != 3:
        x = x.mean(1, keepdim=True)
    height, width = x.shape[2:]
    zoom = max(1, TILE // max(height, width))  # a whole number, so that pixels stay square
    images = as_images(small, x)
    tiles = [
        each.resize((zoom * width, zoom * height), Image.Resampling.NEAREST) for each in images
    ]
    for tile in tiles:
        tile.thumbnail((LARGEST_TILE, LARGEST_TILE))
    return tiles


def _curves(small: "Distilled", x: Tensor) -> list[Image.Image]:
    """Normalised signals (N, C, length) with a curve per channel, or rows (N, columns) with one."""
    if x.dim() == 2:
        x = x[:, None]
    if x.shape[2] == 1:  # a line needs two points
        x = x.expand(-1, -1, 2)
    heights = (0.5 - x / (2 * CURVE_RANGE)).clamp(0, 1) * (TILE - 1)
    places = torch.linspace(0, LARGEST_TILE - 1, x.shape[2]).tolist()
    tiles = []
    for example in heights:
        tile = Image.new("RGB", (LARGEST_TILE, TILE), "whitesmoke")
        for curve in example.tolist():
            ImageDraw.Draw(tile).line(list(zip(places, curve, strict=True)), fill="steelblue")
        tiles.append(tile)
    return tiles


def _grid(named_rows: list[tuple[str, list[Image.Image]]], caption: str) -> Image.Image:
    font = ImageFont.load_default(FONT_SIZE)
    every_tile = [tile for _, tiles in named_rows for tile in tiles]
    cell_width = GAP + max((tile.width for tile in every_tile), default=TILE)
    cell_height = GAP + max([FONT_SIZE, *(tile.height for tile in every_tile)])
    left = 3 * GAP + round(max(font.getlength(title) for title, _ in named_rows))
    tiles_width = cell_width * max(len(tiles) for _, tiles in named_rows)
    width = left + max(tiles_width, GAP + round(font.getlength(caption)))
    bottom = GAP + cell_height * len(named_rows)

    sheet = Image.new("RGB", (width, bottom + FONT_SIZE + 2 * GAP), "white")
    pen = ImageDraw.Draw(sheet)
    for row, (title, tiles) in enumerate(named_rows):
        top = GAP + row * cell_height
        pen.text((GAP, top + cell_height // 2), title, fill="black", font=font, anchor="lm")
        for column, tile in enumerate(tiles):
            sheet.paste(tile, (left + column * cell_width, top))
    pen.text((left, bottom), caption, fill="dimgray", font=font)
    return sheet

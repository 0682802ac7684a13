"""The panels of a figure that responds, drawn as pieces of SVG that its states can share."""

import base64
import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.ticker import LogLocator, MaxNLocator
from PIL import Image
from torch import Tensor

from fredbook.report.figures import picture
from fredlib.runtime.errors import FredlibError, unknown

#: A panel is as wide as a phone's page, so its text keeps its size there.
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 340, 48, 328, 26, 196
#: Pieces of SVG. Joined, they are one picture.
Panel = list[str]


@dataclass(frozen=True)
class Axis:
    """Its range is given, so that it stays still while a control moves."""

    label: str
    low: float
    high: float
    log: bool = False
    ticks: Sequence[float] = ()

    def marks(self) -> list[float]:
        """Where its ticks are."""
        locator = LogLocator() if self.log else MaxNLocator(5, steps=[1, 2, 5, 10])
        found = self.ticks or locator.tick_values(self.low, self.high)
        return [float(tick) for tick in found if self.low <= tick <= self.high]

    def onto(self, start: float, stop: float) -> Callable[[Any], Any]:
        """The map from values to positions."""
        warp: Any = np.log if self.log else np.asarray
        low, high = warp(self.low), warp(self.high)
        return lambda v: start + (stop - start) * (warp(v) - low) / (high - low)


@dataclass(frozen=True)
class Series:
    """Data to plot. `style` is line, dashed, points, rings or faint (points).

    `band` is (lower, upper). It is shaded around a line, and drawn as error bars on points.
    """

    x: Any
    y: Any
    colour: str = "black"
    label: str = ""
    style: str = "line"
    band: tuple[Any, Any] | None = None


def plot(title: str, x: Axis, y: Axis, series: Sequence[Series]) -> Panel:
    """Lines, bands and points, with a legend of those that have a label."""
    across, down = x.onto(LEFT, RIGHT), y.onto(BOTTOM, TOP)
    legend, left, line = "", 8.0, BOTTOM + 54
    for each in (each for each in series if each.label):
        if left + (width := 30 + 6.4 * len(each.label)) > WIDTH:
            left, line = 8, line + 17
        sign = {"line": "━", "dashed": "╍", "rings": "○"}.get(each.style, "●")
        legend += _text(left + 6, line, sign, f'fill="{to_hex(each.colour)}"')
        legend += _text(left + 16, line, each.label, 'text-anchor="start"')
        left += width
    frame = _text((LEFT + RIGHT) / 2, BOTTOM + 33, x.label)
    frame += _text(-(TOP + BOTTOM) / 2, 12, y.label, 'transform="rotate(-90)"')
    for tick in x.marks():
        frame += f'<path d="M{across(tick):.1f} {TOP}V{BOTTOM}" stroke="#e6e6e6"/>'
        label = f"{tick:,g}"
        rightmost = WIDTH - 4 * len(label)  # a long last label must not be cut off
        frame += _text(min(across(tick), rightmost), BOTTOM + 15, label)
    for tick in y.marks():
        frame += f'<path d="M{LEFT} {down(tick):.1f}H{RIGHT}" stroke="#e6e6e6"/>'
        frame += _text(LEFT - 5, down(tick) + 4, f"{tick:,g}", 'text-anchor="end"')
    frame += f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" stroke="#666" fill="none"/>'
    box = f'x="{LEFT - 6}" y="{TOP - 6}" width="{RIGHT - LEFT + 12}" height="{BOTTOM - TOP + 12}"'
    frame += f'<clipPath id="c"><rect {box}/></clipPath><g clip-path="url(#c)">'
    layers = ["".join(_layer(each, across, down)) for each in series]
    return [_opening(title, line + 8 if legend else BOTTOM + 40), frame, *layers, "</g>", legend]


def images(
    title: str,
    examples: Sequence[Tensor] | Tensor,
    labels: Sequence[str] = (),
    across: int | None = None,
    limits: tuple[float, float] = (0.0, 1.0),
) -> Panel:
    """(C, *sides) examples in rows of `across`, each with its label under it."""
    across = across or len(examples)
    step = min(WIDTH - 8, 200 * across) / across
    side, pitch = 0.95 * step, step + 18 * bool(labels)
    pieces = [_opening(title, TOP + pitch * math.ceil(len(examples) / across) + 2)]
    for number, example in enumerate(examples):
        row, column = divmod(number, across)
        middle, top = WIDTH / 2 + step * (column - (across - 1) / 2), TOP + pitch * row
        place = f'x="{middle - side / 2:.1f}" y="{top:.1f}" width="{side:.1f}" height="{side:.1f}"'
        pieces.append(f'<image {place} style="image-rendering:pixelated" href="')
        pieces.append(f'data:image/png;base64,{_png(picture(example, limits))}"/>')
        pieces.append(_text(middle, top + side + 14, labels[number]) if labels else "")
    return pieces


def _opening(title: str, height: float) -> str:
    """A panel leaves its closing tag to the figure."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height:.0f}" '
        f'width="{WIDTH}" height="{height:.0f}" font-family="sans-serif" font-size="12" '
        'text-anchor="middle"><rect width="100%" height="100%" fill="white"/>'
        + _text(WIDTH / 2, 15, title, 'font-weight="bold"')
    )


def _text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(str(words))}</text>'


def _png(pixels: Tensor) -> str:
    array, file = (255 * pixels).round().byte().numpy(), io.BytesIO()
    grey = (array == array[..., :1]).all()
    Image.fromarray(array[..., 0] if grey else array).save(file, "png", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


def _layer(series: Series, across: Callable[..., Any], down: Callable[..., Any]) -> Iterator[str]:
    def places(values: Any, scale: Callable[..., Any]) -> list[str]:
        values = values.tolist() if hasattr(values, "tolist") else values
        if not np.isfinite(found := scale(np.ravel(values).astype(float))).all():
            raise FredlibError(f"the series {series.label!r} has a value that its axis cannot show")
        return [f"{place:.1f}" for place in found]

    def points(values: Any) -> list[str]:
        return [f"{x},{y}" for x, y in zip(xs, places(values, down), strict=True)]

    xs, shade = places(series.x, across), to_hex(series.colour)
    lines = {"line": "", "dashed": 'stroke-dasharray="5 4"'}
    dots = {
        "points": f'r="3.5" fill="{shade}"',
        "rings": f'r="6" fill="none" stroke="{shade}" stroke-width="2"',
        "faint": f'r="1.8" fill="{shade}" opacity=".45"',
    }
    if series.style not in lines | dots:
        raise unknown("style", series.style, lines | dots)
    lower, upper = map(points, series.band) if series.band is not None else ([], [])
    if series.style in lines:
        if lower:
            yield f'<path d="M{" ".join(lower + upper[::-1])}Z" fill="{shade}" opacity=".2"/>'
        stroke = f'fill="none" stroke="{shade}" stroke-width="1.8" {lines[series.style]}'
        yield f'<path d="M{" ".join(points(series.y))}" {stroke}/>'
        return
    for low, high in zip(lower, upper, strict=True):
        yield f'<path d="M{low} {high}" stroke="{shade}"/>'
    for x, y in zip(xs, places(series.y, down), strict=True):
        yield f'<circle cx="{x}" cy="{y}" {dots[series.style]}/>'

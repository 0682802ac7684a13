"""Figures that respond: controls that switch among states which were all computed beforehand."""

import base64
import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from IPython.display import display

from fredbook.report.figures import show_caption
from fredbook.report.panels import Panel
from fredlib.runtime.errors import FredlibError, unknown

SCRIPT = Path(__file__).with_name("explorer.js")
LARGEST_BYTES = 600_000
View = Callable[..., tuple[Sequence[Panel], str]]


@dataclass(frozen=True)
class Choice:
    """A menu of `values`, or of a mapping from values to their names. It starts at `rest`."""

    label: str
    values: Sequence[Any] | Mapping[Any, str]
    rest: Any

    def describe(self) -> dict[str, Any]:
        """What the script needs."""
        values = list(self.values)
        if self.rest not in values:
            raise unknown(f"resting value of {self.label}", self.rest, map(str, values))
        names = self.values.values() if isinstance(self.values, Mapping) else values
        return {
            "label": self.label,
            "names": [str(name) for name in names],
            "rest": values.index(self.rest),
            "slider": isinstance(self, Slider),
        }


class Slider(Choice):
    """The same for values that have an order."""


def explore(number: int, caption: str, alt: str, view: View, /, **controls: Choice) -> None:
    """Show a figure that responds. Where scripts do not run, it shows its resting state.

    `view` takes one keyword per control, and returns panels and a sentence of plain text. It is
    called once for every combination of values.
    """
    display({"text/html": explorer_html(alt, view, controls), "text/plain": alt}, raw=True)
    show_caption(number, caption)


def explorer_html(alt: str, view: View, controls: Mapping[str, Choice]) -> str:
    """The figure with its data and its script. It needs nothing else."""
    described = [control.describe() for control in controls.values()]
    pieces: dict[str, int] = {}
    states, resting = [], ""
    for values in itertools.product(*(control.values for control in controls.values())):
        panels, sentence = view(**dict(zip(controls, values, strict=True)))
        shared = [[pieces.setdefault(piece, len(pieces)) for piece in panel] for panel in panels]
        states.append([shared, sentence])
        if list(values) == [control.rest for control in controls.values()]:
            resting = _still(alt, panels, sentence)
    if len({len(panels) for panels, _ in states}) > 1:
        raise FredlibError("every state of a figure must have the same number of panels")
    content = {"controls": described, "pieces": list(pieces), "states": states}
    data = json.dumps(content, separators=(",", ":")).replace("<", r"\u003c")
    if len(data) > LARGEST_BYTES:
        raise FredlibError(
            f"the figure takes {len(data):,} bytes, more than {LARGEST_BYTES:,}; "
            "give it fewer states, images or points"
        )
    return (
        f'<div class="explorer tex2jax_ignore mathjax_ignore">{resting}'
        f'<script type="application/json">{data}</script></div>'
        f"<script>{SCRIPT.read_text('utf-8')}</script>"
    )


def _still(alt: str, panels: Sequence[Panel], sentence: str) -> str:
    pictures = ""
    for number, panel in enumerate(panels):
        svg = base64.b64encode(f"{''.join(panel)}</svg>".encode()).decode()
        pictures += (
            f'<img alt="{"" if number else escape(alt)}" src="data:image/svg+xml;base64,{svg}" '
            'style="width: 320px; max-width: 100%; vertical-align: middle">'
        )
    return f'<div style="text-align: center">{pictures}</div><p>{escape(sentence)}</p>'

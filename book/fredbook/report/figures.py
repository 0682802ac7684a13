"""Figures that several chapters draw."""

import base64
import html
import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from IPython.display import display
from matplotlib.axes import Axes
from torch import Tensor

from fredbook.report.colours import colour
from fredbook.report.text import say
from fredlib.distilled import Distilled

MOST_CLASSES_SHOWN = 10


def figure(number: int, caption: str, alt: str) -> None:
    """Show the current matplotlib figure, in place of `plt.show()`.

    `caption` is Markdown. `alt` says what the picture shows to someone who cannot see it.
    """
    drawn, png = plt.gcf(), io.BytesIO()
    drawn.savefig(png, format="png", dpi=130, bbox_inches="tight", metadata={"Software": None})
    plt.close(drawn)
    image = {"image/png": base64.b64encode(png.getvalue()).decode()}
    display(image, metadata={"image/png": {"alt": alt}}, raw=True)
    show_caption(number, caption, alt)


def show_caption(number: int, caption: str, alt: str = "") -> None:
    """The numbered caption under a figure. `fredbook.site` hands its `alt` to the picture above."""
    words = f' data-alt="{html.escape(" ".join(alt.split()))}"' if alt else ""
    opening = f'<div class="caption" id="figure-{number}"{words}>'
    say(f"{opening}\n\n**Figure {number}.** {caption}\n\n</div>")


def picture(example: Tensor, limits: tuple[float, float] = (0.0, 1.0)) -> Tensor:
    """(C, *sides) -> (H, W, 3) in 0-1. It clips, so one wild pixel cannot wash out the rest.

    A volume shows its middle slice and a signal a strip.
    """
    x = example.detach().cpu().float()
    if x.dim() == 4:
        x = x[:, x.shape[1] // 2]
    elif x.dim() < 3:
        x = x.reshape(len(x) if x.dim() == 2 else 1, 1, -1)
        x = x.expand(-1, max(1, x.shape[2] // 3), -1)
    x = x[:3] if len(x) >= 3 else x[:1].expand(3, -1, -1)
    return ((x - limits[0]) / (limits[1] - limits[0])).clamp(0, 1).permute(1, 2, 0)


def gallery(
    grid: Tensor | Sequence[Sequence[Tensor]],
    rows: Sequence[str] = (),
    columns: Sequence[str] = (),
    limits: tuple[float, float] = (0.0, 1.0),
    ax: Axes | None = None,
) -> Axes:
    """Draw (rows, columns, C, *sides) examples as one labelled sheet."""
    tiles = torch.stack([torch.stack([picture(each, limits) for each in row]) for row in grid])
    gap = max(1, tiles.shape[2] // 24)
    tiles = torch.nn.functional.pad(tiles, (0, 0, gap, gap, gap, gap), value=1.0)
    down, across, height, width, _ = tiles.shape
    if ax is None:
        inches = min(6.4 / across, 0.9)
        size = (inches * across + 0.8, inches * down * height / width + 0.4)
        ax = plt.subplots(figsize=size)[1]
    ax.imshow(tiles.transpose(1, 2).reshape(down * height, across * width, 3))
    # Class names are a user's text, so "$" must not start mathematics.
    ax.set_xticks((np.arange(len(columns)) + 0.5) * width, columns, parse_math=False, size=7.5)
    ax.set_yticks((np.arange(len(rows)) + 0.5) * height, rows, parse_math=False, size=8)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    return ax


def show_sets(sets: Mapping[str, Distilled], most: int = 6) -> None:
    """Up to `most` examples of each set for each of the first classes.

    Images and volumes make one sheet. Signals and the rows of a table are drawn as lines, in
    standard deviations from the mean.
    """
    first = next(iter(sets.values()))
    classes, as_lines = first.classes[:MOST_CLASSES_SHOWN], len(first.shape) < 3
    members = {}
    for name, each in sets.items():
        x, y = each.decode(normalised=as_lines)
        members[name] = [x[y == label][:most] for label in range(len(classes))]
    if as_lines:
        size = (7.2, 0.6 + 0.9 * len(classes))
        _, axes = plt.subplots(len(classes), figsize=size, sharex=True, sharey=True, squeeze=False)
        for label, ax in enumerate(axes[:, 0]):
            for place, (name, examples) in enumerate(members.items()):
                style = {"color": colour(name, f"C{place}"), "linewidth": 0.8}
                for number, line in enumerate(examples[label].flatten(1)):
                    ax.plot(line, label=None if number else name, **style)
            ax.set_title(classes[label], loc="left", parse_math=False)
        axes[-1, 0].set(xlabel="position" if len(first.shape) == 2 else "feature")
        axes[0, 0].legend(ncols=len(sets))
        return
    limits, rows = first.normalisation.display_range(), {}
    blank = torch.full(first.shape, limits[1])
    for name, examples in members.items():
        for n in range(count := max(map(len, examples))):
            row = [each[n] if n < len(each) else blank for each in examples]
            rows[f"{name} {n + 1}" if count > 1 else name] = row
    if len(classes) < len(rows):  # a wide sheet suits a page better than a tall one
        gallery(list(zip(*rows.values(), strict=True)), classes, list(rows), limits)
    else:
        gallery(list(rows.values()), list(rows), classes, limits)


def accuracy_plot(
    accuracies: Mapping[str, Sequence[float]],
    label: str = "test accuracy (%)",
    ax: Axes | None = None,
) -> Axes:
    """One row per method: a dot per network, and the mean with one standard deviation."""
    if ax is None:
        # Narrow enough for a phone, where the dots would otherwise lie out of view.
        ax = plt.subplots(figsize=(4.3, 0.7 + 0.36 * len(accuracies)))[1]
    for row, (name, values) in enumerate(accuracies.items()):
        own = colour(name, "0.3")
        mean, deviation = np.mean(values), np.std(values)
        ax.plot(values, [row] * len(values), "o", color=own, alpha=0.4)
        ax.errorbar(mean, row, xerr=deviation, fmt="D", color=own)
        end = max(*values, mean + deviation)
        ax.annotate(f"{mean:.1f}", (end, row), (8, 0), textcoords="offset points", va="center")
    ax.set_yticks(range(len(accuracies)), list(accuracies), parse_math=False)
    ax.set(xlabel=label, ylim=(len(accuracies) - 0.5, -0.5))
    ax.margins(x=0.18)
    return ax


def curve(ax: Axes, points: Mapping[Any, Sequence[float]], label: str | None, **style: Any) -> None:
    """The mean of the repeats at each x, with one standard deviation."""
    means, deviations = ([each(values) for values in points.values()] for each in (np.mean, np.std))
    defaults: dict[str, Any] = {"fmt": "o-", "color": colour(label or "", "") or None}
    ax.errorbar(list(points), means, deviations, label=label, **defaults | style)


def loss_curve(ax: Axes, losses: Sequence[float], label: str, colour: str) -> None:
    """Each step's loss, faintly, under its running mean over a twentieth of the run."""
    window = max(1, len(losses) // 20)
    ax.plot(losses, color=colour, alpha=0.2, linewidth=0.7)
    smooth = pd.Series(losses, dtype=float).rolling(window, min_periods=1, center=True).mean()
    ax.plot(smooth, color=colour, label=label)
    ax.set(xlabel="step", ylabel="loss")

"""A comparison's table as text, CSV and LaTeX, and its figure."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fredlib.runtime.files import PathLike, creating
from fredlib.runtime.spreadsheets import escape

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ENDINGS = (".csv", ".tex", ".png")
#: The markers of the rivals, which are grey.
MARKERS = {"start": "x", "equal count": "s", "equal bytes": "D"}
_LATEX = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "±": r"$\pm$"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}
_LATEX |= {sign: f"${sign}$" for sign in "<>|"}


def paths(stem: PathLike) -> list[Path]:
    """The files that `save` writes. A stem that has one of their endings loses it."""
    stem = Path(stem).expanduser()
    name = stem.stem if stem.suffix in ENDINGS else stem.name
    return [stem.parent / (name + ending) for ending in ENDINGS]


def save(frame: pd.DataFrame, stem: PathLike, overwrite: bool) -> None:
    """Write the three files."""
    csv = frame.assign(set=frame["set"].map(escape)).to_csv(index=False, float_format="%.4f")
    picture = io.BytesIO()
    figure(frame).savefig(picture, format="png", dpi=150)
    contents = csv.encode(), as_latex(frame).encode(), picture.getvalue()
    for path, content in zip(paths(stem), contents, strict=True):
        with creating(path, overwrite) as temporary:
            temporary.write_bytes(content)


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """The table for a reader: rounded, and blank where a figure does not apply."""

    def written(column: str, form: str) -> pd.Series:
        return frame[column].map(lambda value: "" if pd.isna(value) else form.format(value))

    return pd.DataFrame(
        {
            "Set": frame["set"],
            "Examples": written("examples", "{:,}"),
            "Bytes": written("bytes", "{:,}"),
            "Minutes": written("minutes", "{:.2f}"),
            "Accuracy": written("accuracy", "{:.1f}") + written("margin", " ± {:.1f}"),
            "Balanced": written("balanced", "{:.1f}"),
            "HLR": written("hlr", "{:.1f}"),
            "IOR": written("ior", "{:+.1f}"),
        }
    )


def as_latex(frame: pd.DataFrame) -> str:
    """A `tabular` that needs no package."""
    table = as_text(frame)

    def line(cells: list[str]) -> str:
        escaped = (re.sub(".", lambda sign: _LATEX.get(sign[0], sign[0]), cell) for cell in cells)
        return " & ".join(escaped) + r" \\"

    start = r"\begin{tabular}{l" + "r" * (table.shape[1] - 1) + "}"
    body = [line(list(row)) for row in table.itertuples(index=False)]
    lines = [start, r"\hline", line(list(table.columns)), r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def figure(frame: pd.DataFrame) -> "Figure":
    """Accuracy with its interval: of every small set by bytes, and of the methods by minutes."""
    from matplotlib.figure import Figure  # slow to import
    from matplotlib.ticker import EngFormatter

    picture = Figure(figsize=(9, 3.6), layout="constrained")
    by_bytes, by_minutes = picture.subplots(1, 2, sharey=True)
    frame = frame.astype({"margin": float, "minutes": float}).fillna({"margin": 0})
    methods = frame[frame["role"] == "method"]
    for number, row in enumerate(methods.itertuples()):
        style = {"yerr": row.margin, "fmt": "o", "color": f"C{number}"}
        by_bytes.errorbar(row.bytes, row.accuracy, label=row.set.replace("$", r"\$"), **style)
        by_minutes.errorbar(row.minutes, row.accuracy, **style)
    for role, marker in MARKERS.items():
        rows = frame[frame["role"] == role]
        if len(rows):
            style = {"yerr": rows["margin"], "fmt": marker, "color": "0.55", "zorder": 1}
            by_bytes.errorbar(rows["bytes"], rows["accuracy"], label=role, **style)
    sizes = frame.loc[frame["role"] != "full data", "bytes"]
    scale = "log" if sizes.max() > 20 * sizes.min() else "linear"
    by_bytes.set(xscale=scale, xlabel="bytes", ylabel="accuracy (%)")
    by_bytes.xaxis.set_major_formatter(EngFormatter(sep=""))
    by_minutes.set(xlabel="minutes of distilling", xlim=(0, None))
    for axes in (by_bytes, by_minutes):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
    picture.legend(loc="outside right upper", frameon=False)
    return picture

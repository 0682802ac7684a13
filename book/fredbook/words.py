"""`python -m fredbook.words [NAME...]` counts the words that each chapter shows when it opens.

It reads the notebooks' saved cells. Prose, code, tables and captions count; whatever is folded
counts only as its title. A word is anything between spaces, and a formula is one word.
"""

import json
import sys
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

MOST_IN_ALL = 45_000
MOST_IN_A_CHAPTER = 2_500
MOST_IN_THE_SCOREBOARD = 3_000
#: The site shows one of these in place of a folded cell.
PROMPT = "Show the code"
FOLDING_TAGS = {"hide-input", "hide-cell", "parameters", "solution"}
MARKDOWN = (
    MarkdownIt("commonmark")
    .enable("table")
    .use(dollarmath_plugin, renderer=lambda *_: "formula")
    .use(amsmath_plugin, renderer=lambda _: "formula")
)


class _VisibleText(HTMLParser):
    """Collects the text of HTML, without scripts, styles and the bodies of folds."""

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self.hiding = 0  # how many open elements hide the text

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        if tag in ("details", "script", "style"):
            self.hiding += 1
        elif tag == "summary":
            self.hiding -= 1
        elif tag == "br":
            self.text += " "

    def handle_endtag(self, tag: str) -> None:
        if tag in ("details", "script", "style"):
            self.hiding -= 1
        elif tag == "summary":
            self.hiding += 1

    def handle_data(self, data: str) -> None:
        if not self.hiding:
            self.text += data


def _in_html(html: str) -> int:
    parser = _VisibleText()
    parser.feed(html)
    return len(parser.text.split())


def _in_output(output: dict[str, Any]) -> int:
    data = output.get("data", {})
    if "text/html" in data:
        return _in_html("".join(data["text/html"]))
    if "text/markdown" in data:
        return _in_html(MARKDOWN.render("".join(data["text/markdown"])))
    if "image/png" in data:
        return 0
    return len("".join(data.get("text/plain", output.get("text", ""))).split())


def in_cell(cell: dict[str, Any]) -> int:
    """The visible words of one cell, as its JSON."""
    tags = set(cell["metadata"].get("tags", []))
    source = "".join(cell["source"])
    if "remove-cell" in tags:
        return 0
    if cell["cell_type"] == "markdown":
        return _in_html(MARKDOWN.render(source))
    if "remove-input" in tags:
        source = ""
    elif tags & FOLDING_TAGS:
        source = cell["metadata"].get("mystnb", {}).get("code_prompt_show", PROMPT)
    words = len(source.split())
    if tags & {"hide-cell", "solution", "hide-output", "remove-output"}:
        return words
    return words + sum(map(_in_output, cell["outputs"]))


def in_chapters(notebooks: Path) -> dict[str, int]:
    """The visible words of each notebook in a folder, by its name."""
    return {
        path.stem: sum(map(in_cell, json.loads(path.read_bytes())["cells"]))
        for path in sorted(notebooks.glob("*.ipynb"))
    }


if __name__ == "__main__":
    counts = in_chapters(Path("notebooks"))
    for name in sys.argv[1:] or counts:
        print(f"{counts[name]:7,}  {name}")
    print(f"{sum(counts.values()):7,}  in all chapters, of at most {MOST_IN_ALL:,}")

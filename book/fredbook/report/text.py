"""Computed prose and tables, as Markdown that the book renders and nbval compares."""

import html
import re
from collections.abc import Iterable, Mapping
from typing import Any

from IPython.display import display
from tabulate import tabulate


class Markup(str):
    """Text that is meant as Markdown. In a table, all other text is escaped."""


def escape(text: object) -> str:
    """Markdown that shows `text` literally, whatever a user put into it."""
    if isinstance(text, Markup):
        return text
    return re.sub(r"([\\`*_\[\]<>|$&~{}#])", r"\\\1", " ".join(str(text).split()))


def folded(title: str, markdown: str) -> str:
    """Markdown that shows only `title` until a reader opens it."""
    return f"<details><summary>{html.escape(title)}</summary>\n\n{markdown}\n\n</details>"


def say(markdown: str, fold: str = "") -> None:
    """Show a paragraph whose numbers were computed. Pass a user's text through `escape`.

    With `fold`, only that title is shown until a reader opens it.
    """
    display({"text/markdown": folded(fold, markdown) if fold else markdown}, raw=True)


def markdown_table(rows: Iterable[Mapping[str, Any]]) -> str:
    """A pipe table with one column per key. Format numbers first; they are aligned right."""
    cells = [{escape(name): escape(value) for name, value in row.items()} for row in rows]
    columns = dict.fromkeys(name for row in cells for name in row)
    numeric = re.compile(r"[-+−–×*\d\s.,±%e]*")
    align = [
        "right" if all(numeric.fullmatch(row.get(name, "")) for row in cells) else "left"
        for name in columns
    ]
    return tabulate(cells, "keys", "pipe", disable_numparse=True, colalign=align)


def table(rows: Iterable[Mapping[str, Any]], caption: str = "", fold: str = "") -> None:
    """Show a table and its caption (Markdown). `fold` hides both under that title."""
    say(f"{markdown_table(rows)}\n\n{caption}".strip(), fold)

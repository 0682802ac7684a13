"""What is public about a private data set, and how one value is matched against it."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fredlib.runtime.errors import FredlibError


@dataclass(frozen=True)
class Declaration:
    """What is public about a data set. Which parts are needed depends on the kind of source."""

    classes: Sequence[Any] | None = None
    #: A table's features: their names, or each name with its categories (`None` for numbers).
    columns: Sequence[str] | Mapping[str, Sequence[Any] | None] | None = None
    label_column: str | None = None
    #: For pictures, (1 or 3, height, width).
    shape: Sequence[int] | None = None

    def categories(self) -> dict[str, tuple[str, ...]]:
        """Each column's categories; none for a column of numbers."""
        given = self.columns if isinstance(self.columns, Mapping) else {}
        return {str(name): tuple(map(str, given.get(name) or ())) for name in self.columns or ()}


def positions(values: Iterable[Any], declared: Sequence[Any], what: str) -> np.ndarray:
    """Where each value is among the `declared` ones, or -1. `what` names those in a refusal."""
    position = {meaning(each): number for number, each in enumerate(declared)}
    if len(position) != len(declared):
        raise FredlibError(f"the {what} must differ from each other, also when read as numbers")
    return np.array([position.get(meaning(each), -1) for each in values], np.int64)


def meaning(cell: Any) -> float | str:
    """The number that a cell spells, or else its text.

    One row can turn a column of integers into floats or text, so 1, "1.0" and True must agree.
    """
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    text = unicodedata.normalize("NFC", text.strip())
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text

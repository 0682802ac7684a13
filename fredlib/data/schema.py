"""What a distilled file remembers of its table, and how other names are matched to those."""

import dataclasses
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fredlib.runtime.settings import Json


@dataclass(frozen=True)
class TableSchema:
    """A table's columns. Every part is empty for data that are no table."""

    label_column: str | None = None
    #: The names of the feature columns, if the table has a header.
    columns: tuple[str, ...] = ()
    #: For each of those, its categories, which take one feature each; none for numbers.
    categories: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def from_json(cls, settings: Json) -> "TableSchema":
        """The inverse of `as_json`. Other keys are ignored."""
        columns = tuple(settings.get("columns") or ())
        categories = tuple(map(tuple, settings.get("categories") or [()] * len(columns)))
        return cls(settings.get("label_column"), columns, categories)

    def as_json(self) -> Json:
        """The parts that say something, as a file's `settings` hold them."""
        found = dataclasses.asdict(self) | {
            "columns": list(self.columns) or None,
            "categories": list(map(list, self.categories)) if any(self.categories) else None,
        }
        return {name: value for name, value in found.items() if value is not None}


def match(names: Iterable[str], among: Sequence[str]) -> list[int]:
    """Where each name is, or -1. Failing its own spelling, a single one that reads alike counts."""
    exact = {name: position for position, name in enumerate(among)}
    counts = Counter(keys := list(map(_reading, among)))
    alike = {key: position for position, key in enumerate(keys) if counts[key] == 1}
    return [exact[name] if name in exact else alike.get(_reading(name), -1) for name in names]


def _reading(name: str) -> str:
    """Case, spaces, joining marks and a full stop make no difference, nor do a number's zeros."""
    plain = unicodedata.normalize("NFKC", name).casefold().strip()
    if number := re.fullmatch(r"0*(\d+)(\.0*)?", plain):
        return number[1]
    return re.sub(r"[\s_]|(?<=[^\W\d])[-.](?=\w)|\.$", "", plain)

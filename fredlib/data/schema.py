"""What a distilled file remembers of the table that it came from."""

import dataclasses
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

"""What a distilled file remembers of its table, and the way back from features to rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from torch import Tensor

from fredlib.data.column_types import CATEGORY, REAL, ColumnType, TableTypes
from fredlib.data.offsets import Offsets
from fredlib.runtime.settings import Json

if TYPE_CHECKING:
    import pandas as pd


class FeatureColumn(NamedTuple):
    """One of a table's columns, and which `features` of an example it takes.

    A number takes one feature. A category takes one for each of its `categories`, which are all 0
    in a row whose category is too rare to be stored.
    """

    name: str
    kind: str
    dtype: str
    features: slice
    categories: tuple[str, ...]


@dataclass(frozen=True)
class TableSchema:
    """A table's columns, and how the values of examples stand to those of their source."""

    label_column: str | None = None
    #: The names of the feature columns, if the table has a header.
    columns: tuple[str, ...] = ()
    #: For each of those, its categories, which take one feature each; none for numbers.
    categories: tuple[tuple[str, ...], ...] = ()
    #: Arrays and older files have no types. Tables that differ only in them have equal features.
    types: TableTypes | None = field(default=None, compare=False)
    #: (feature, offset) for each feature that is its column's value minus an offset.
    offsets: Offsets = ()
    #: Likewise for the target of a regression.
    label_offset: float = 0.0
    #: For images in a wider type of integer than uint8: 255 if they fitted 8 bits, and else 1.
    divisor: int | None = field(default=None, compare=False)

    @classmethod
    def from_json(cls, settings: Json) -> "TableSchema":
        """The inverse of `as_json`. Other keys are ignored."""
        columns = tuple(settings.get("columns") or ())
        categories = settings.get("categories") or [()] * len(columns)
        types = settings.get("column_types")
        return cls(
            label_column=settings.get("label_column"),
            columns=columns,
            categories=tuple(map(tuple, categories)),
            types=TableTypes.from_json(types) if types else None,
            offsets=tuple((int(at), float(offset)) for at, offset in settings.get("offsets", ())),
            label_offset=float(settings.get("label_offset", 0)),
            divisor=int(settings.get("divisor", 0)) or None,
        )

    def as_json(self) -> Json:
        """The parts that say something, as a file's `settings` hold them."""
        stored: Json = {}
        if self.label_column is not None:
            stored["label_column"] = self.label_column
        if self.columns:
            stored["columns"] = list(self.columns)
        if any(self.categories):
            stored["categories"] = [list(each) for each in self.categories]
        if self.types:
            stored["column_types"] = self.types.as_json()
        if self.offsets:
            stored["offsets"] = [list(pair) for pair in self.offsets]
        if self.label_offset:
            stored["label_offset"] = self.label_offset
        if self.divisor:
            stored["divisor"] = self.divisor
        return stored

    @property
    def widths(self) -> list[int]:
        """How many features each of `columns` takes."""
        return [len(categories) or 1 for categories in self.categories]

    def fits(self, shape: Sequence[int]) -> bool:
        """Whether the parts agree with each other, and with examples of this shape."""
        if not (self.columns or self.types or self.offsets):
            return True
        if len(shape) != 1 or len(self.categories) != len(self.columns):
            return False
        (width,) = shape
        categories = self.categories or ((),) * width
        if sum(len(each) or 1 for each in categories) != width:
            return False
        if self.types:
            stated = [column.kind == CATEGORY for column in self.types.columns]
            if stated != [bool(each) for each in categories]:
                return False
        return all(0 <= at < width and np.isfinite(offset) for at, offset in self.offsets)

    def feature_columns(self, width: int) -> list[FeatureColumn]:
        """The columns behind `width` features. Numbers of unknown type count as real."""
        columns = []
        start = 0
        for position, name in enumerate(self._names(width)):
            categories = self.categories[position] if self.categories else ()
            if self.types:
                kind, dtype = self.types.columns[position]
            else:
                kind, dtype = ColumnType.usual(CATEGORY if categories else REAL)
            stop = start + (len(categories) or 1)
            columns.append(FeatureColumn(name, kind, dtype, slice(start, stop), categories))
            start = stop
        return columns

    def _names(self, width: int) -> Sequence[str]:
        if self.columns:
            return self.columns
        if self.types and self.types.numbered:
            return [str(n) for n in range(width + 1) if n != self.types.label_position]
        return [f"x{n}" for n in range(width)]

    def offset_row(self, width: int) -> np.ndarray:
        """float64 (width,): add it to features to get the source's values."""
        row = np.zeros(width)
        for at, offset in self.offsets:
            row[at] = offset
        return row

    def to_frame(self, x: Tensor, y: Tensor, classes: Sequence[str]) -> "pd.DataFrame":
        """Rows with the source's columns, in its order and with its types.

        Whole numbers and booleans are rounded, and a category is its largest feature's. Nothing
        is clipped to the source's range, which the schema does not hold.

        Args:
            x: Features (N, d), not normalised, as in `Dataset.train.x`.
            y: (N,) positions among `classes`, or the float targets of a regression.
        """
        import pandas as pd

        values = _as_float64(x) + self.offset_row(x.shape[1])
        names = []
        cells = []
        for column in self.feature_columns(x.shape[1]):
            column_type = ColumnType(column.kind, column.dtype)
            block = values[:, column.features]
            names.append(column.name)
            if column.categories:
                cells.append(column_type.from_codes(block.argmax(1), column.categories))
            else:
                cells.append(column_type.from_numbers(block[:, 0]))

        position = self.types.label_position if self.types else len(names)
        names.insert(position, "label" if self.label_column is None else self.label_column)
        cells.insert(position, self._labels(y, tuple(classes)))
        frame = pd.concat(cells, axis=1)
        if self.types and self.types.numbered:
            return frame.set_axis([int(n) if n.isdecimal() else n for n in names], axis=1)
        return frame.set_axis(names, axis=1)

    def _labels(self, y: Tensor, classes: tuple[str, ...]) -> "pd.Series":
        if y.is_floating_point():
            label_type = self.types.label if self.types else ColumnType.usual(REAL)
            return label_type.from_numbers(_as_float64(y) + self.label_offset)
        label_type = self.types.label if self.types else ColumnType.usual(CATEGORY)
        return label_type.from_codes(y.numpy(force=True), classes)


def _as_float64(values: Tensor) -> np.ndarray:
    """By way of the shortest decimals, so that float32's 0.1 is 0.1 and not 0.10000000149."""
    numbers = values.numpy(force=True)
    shortest = numbers.astype(str).astype(np.float64)
    return np.where(numbers == numbers.round(), numbers, shortest)

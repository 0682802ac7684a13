"""The kinds of values in a table's columns, and the pandas types that held them."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fredlib.runtime.settings import Json

if TYPE_CHECKING:
    import pandas as pd

BOOLEAN = "boolean"
WHOLE = "whole"
REAL = "real"
CATEGORY = "category"
#: Each kind's usual dtype, which a file need not state.
USUAL_DTYPES = {BOOLEAN: "bool", WHOLE: "int64", REAL: "float64", CATEGORY: "str"}
_KIND_OF_INITIAL = {kind[0]: kind for kind in USUAL_DTYPES}
#: pandas's `category` dtype is written with the dtype of its values, as in "ordered[int64]".
_CATEGORICAL = re.compile(r"(?P<order>category|ordered)\[(?P<values>.+)\]")


class ColumnType(NamedTuple):
    """A `kind` of values, and the name of their pandas `dtype`.

    The two are independent: a column of 0 and 1 is `BOOLEAN` even if its dtype is "float64".
    """

    kind: str
    dtype: str

    @classmethod
    def usual(cls, kind: str) -> "ColumnType":
        """A kind with its usual dtype."""
        return cls(kind, USUAL_DTYPES[kind])

    def from_numbers(self, numbers: np.ndarray) -> "pd.Series":
        """The nearest values to `numbers` (N,) that such a column can hold."""
        import pandas as pd

        if self.kind == BOOLEAN:
            numbers = numbers.clip(0, 1)
        if self.kind != REAL:
            numbers = numbers.round() + 0.0  # adding zero turns -0.0 into 0.0
        if pd.api.types.is_integer_dtype(self.dtype):  # a cast would wrap around
            bounds = np.iinfo(self.dtype.lower().removesuffix("[pyarrow]"))
            numbers = numbers.clip(bounds.min, np.nextafter(bounds.max + 1.0, 0)) // 1
        return pd.Series(numbers).astype(self.dtype)

    def from_codes(self, codes: np.ndarray, names: tuple[str, ...]) -> "pd.Series":
        """The categories or classes `names[codes]`. The name "" stands for a missing value."""
        import pandas as pd

        categorical = _CATEGORICAL.fullmatch(self.dtype)
        values = _from_text(names, categorical["values"] if categorical else self.dtype)
        column = values.iloc[codes].reset_index(drop=True)
        if not categorical:
            return column
        is_ordered = categorical["order"] == "ordered"
        return column.astype(pd.CategoricalDtype(values.dropna().tolist(), is_ordered))


def _from_text(names: tuple[str, ...], dtype: str) -> "pd.Series":
    """Names as values of `dtype`, which is one of truth values, numbers or text."""
    import pandas as pd

    def value_of(name: str) -> Any:
        if pd.api.types.is_bool_dtype(dtype):
            return name.lower() in ("true", "1")
        if pd.api.types.is_integer_dtype(dtype):
            return int(name)
        if pd.api.types.is_float_dtype(dtype):
            return float(name)
        return name

    values = pd.Series([value_of(name) if name else None for name in names], dtype=object)
    # Before pandas 3, "str" would spell out a missing value; and plain integers cannot hold one.
    return values.astype(dtype) if all(names) or dtype == "object" else values.infer_objects()


@dataclass(frozen=True)
class TableTypes:
    """The types of a table's feature `columns` and of its `label`, and where the label stood."""

    columns: tuple[ColumnType, ...]
    label: ColumnType
    #: How many of the feature columns stand before the label.
    label_position: int
    #: Whether the columns had numbers for names, as those of a table without a header do.
    numbered: bool = False

    def as_json(self) -> Json:
        """One letter for each kind, the label's last, and only the dtypes that are not usual."""
        types = [*self.columns, self.label]
        unusual: dict[str, list[int]] = {}
        for position, (kind, dtype) in enumerate(types):
            if dtype != USUAL_DTYPES[kind]:
                unusual.setdefault(dtype, []).append(position)
        stored: Json = {
            "kinds": "".join(kind[0] for kind, _ in types),
            "label": self.label_position,
        }
        if unusual:
            stored["dtypes"] = unusual
        if self.numbered:
            stored["numbered"] = True
        return stored

    @classmethod
    def from_json(cls, stored: Json) -> "TableTypes":
        """The inverse of `as_json`."""
        types = [ColumnType.usual(_KIND_OF_INITIAL[initial]) for initial in stored["kinds"]]
        for dtype, positions in stored.get("dtypes", {}).items():
            for position in positions:
                types[position] = ColumnType(types[position].kind, dtype)
        *columns, label = types
        if stored["label"] not in range(len(types)):
            raise ValueError("the label's position is outside the table")
        return cls(tuple(columns), label, stored["label"], bool(stored.get("numbered")))

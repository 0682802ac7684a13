"""A table's columns as features: numbers as people write them, and categories."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fredlib.data.schema import match
from fredlib.runtime.errors import FredlibError

#: What stands for a missing number. Among text only `BLANK` does, so "NA" can be a category.
BLANK = ("", "?")
MISSING = (*BLANK, "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none")
MOST_CATEGORIES = 100
_TIDYING = str.maketrans({"−": "-"} | dict.fromkeys("$€£¥%"))
_PLAIN = re.compile(r"-?\d+(\.\d*)?")  # most cells, which need no tidying
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_COUNTED = "(account|case|code|customer|order|patient|record|row|sample|serial|subject|ticket|user)"
_IDENTIFIER = re.compile(
    rf"\b(?P<certain>{_COUNTED}?id|[gu]uid|identifier|(?<!to )date|timestamp)\b"
    rf"|^(index|unnamed \d+|{_COUNTED})$|{_COUNTED} ?num(ber)?$|\b(code|idx|key|mrn|n[or]|ssn)$"
)
_CODE = r"[A-Za-z].*\d|\d.*[A-Z]$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{1,2}[./]\d{1,2}[./]\d{2,4}\b"
_DATE += rf"|(\d\d?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )\d{{2,4}}\b"
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}

logger = logging.getLogger(__name__)


class Feature(NamedTuple):
    """One column's `values`: (rows, 1) with NaN for gaps, or one-hot (rows, len(categories))."""

    values: np.ndarray
    categories: tuple[str, ...] = ()


def is_number(cell: str) -> bool:
    """Whether the text is a number, with either decimal mark."""
    return bool(_PLAIN.fullmatch(cell) or _marks(_tidy(cell)))


def as_text(column: pd.Series) -> pd.Series:
    """Stripped cells in one Unicode form, with "" for what is missing."""
    codes, cells = pd.factorize(np.where(column.isna(), "", column.astype(str).to_numpy(object)))
    clean = [unicodedata.normalize("NFC", cell.strip()) for cell in cells]
    text = np.array(["" if cell in BLANK else cell for cell in clean], dtype=object)
    return pd.Series(text[codes], column.index, object, column.name)


def decimal_marks(frame: pd.DataFrame) -> set[str]:
    """The marks that some number in the first rows can only be read with.

    Semicolons between cells suggest decimal commas, so without such a number both are possible.
    """
    written = (column for _, column in frame.head(200).items() if column.dtype.kind not in "buif")
    texts = (text for text in map(as_text, written) if text.map(is_number).mean() > 0.5)
    cells = {cell for text in texts for cell in text}
    found = {marks[0] for cell in cells if len(marks := _marks(_tidy(cell))) == 1}
    return found or set(".," if frame.attrs.get("delimiter") == ";" else "")


def counts_rows(column: pd.Series) -> bool:
    """Whether a first column is nameless, or numbers many rows 1, 2, 3, ..., in any order."""
    text, numbers = as_text(column), set(map(str, range(1, 20)))
    return str(column.name) in ("", "Unnamed: 0") or (text.is_unique and numbers < set(text))


def as_feature(name: str, column: pd.Series, marks: set[str]) -> Feature | None:
    """Numbers if most cells are, else categories. `None` if it is empty or identifies its rows."""
    is_text = column.dtype.kind not in "buif"
    text = as_text(column) if is_text else column
    if (text == "").all() if is_text else column.isna().all():
        return None
    many = text.nunique() > min(MOST_CATEGORIES, max(10, len(text) // 2))
    if _identifies_rows(text, many):
        return None
    if not is_text or (str(column.dtype) != "category" and _mostly_numbers(text)):
        return Feature(as_numbers(name, column, marks)[:, None])
    if many or text[text != ""].head(200).str.match(_DATE).mean() > 0.5:
        return None
    codes, categories = text.factorize(sort=True)
    refuse_two_spellings(f"column {column.name!r} of {name}", categories.tolist())
    return Feature(codes[:, None] == np.arange(len(categories)), tuple(categories))


def as_known_feature(
    name: str, column: pd.Series, known: Sequence[str], marks: set[str]
) -> np.ndarray:
    """The values of a `Feature` with the `known` categories, or without any of numbers."""
    if not known:
        return as_numbers(name, column, marks)[:, None]
    codes, cells = as_text(column).factorize()
    found = np.array(match(cells, known), int)
    if gaps := [n for n, category in enumerate(known) if category.lower() in MISSING]:
        found[(found < 0) & cells.str.lower().isin(MISSING)] = gaps[0]  # pandas empties "NA"
    if new := cells[found < 0].tolist():
        logger.warning("Column %r of %s has unknown categories: %s.", column.name, name, new[:9])
    return found[codes, None] == np.arange(len(known))


def _identifies_rows(column: pd.Series, many: bool) -> bool:
    """By a header such as `PatientID` or `case no.`, or by codes such as `PC 17` among numbers."""
    header = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column.name)).replace("#", " no")
    name = _IDENTIFIER.search(re.sub(r"[\W_]+", " ", header).lower().strip())
    # An ID or a date may recur. A name such as `NO` may also be that of a measurement.
    named = name and ((many and name["certain"]) or column.nunique() > 0.9 * len(column))
    if not (named or (many and column.dtype == object)):
        return False
    text = column.head(1000).astype(str)
    if text.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any():  # fractions are measurements
        return False
    return bool(named) or text[text.str.match(_CODE)].nunique() > max(2, len(text) // 100)


def as_numbers(name: str, column: pd.Series, table_marks: Iterable[str] = ()) -> np.ndarray:
    """float64, with NaN for gaps. If the column's decimal mark is unclear, the table's counts."""
    if column.dtype.kind in "buif":
        numbers = column.to_numpy(float, na_value=np.nan)
    else:
        codes, cells = pd.factorize(as_text(column))
        numbers = np.array(_parse(name, column, cells.tolist(), set(table_marks)))[codes]
    if (wrong := np.abs(numbers) > np.finfo(np.float32).max).any():
        row = int(wrong.argmax())
        raise FredlibError(
            f"{place(name, column, row)} has {column.iloc[row]!r}, which is not a finite number "
            "such as -1234.5; correct or empty the cell, remove the column, or make it label_column"
        )
    return numbers


def refuse_two_spellings(where: str, values: Sequence[str]) -> None:
    """Values that differ only in case or a full stop are likelier a slip than two things."""
    seen: dict[str, str] = {}
    for value in values:
        plain = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        if len(plain) > 1 and seen.setdefault(plain, value) != value:
            raise FredlibError(
                f"{where} has both {seen[plain]!a} and {value!a}; "
                "spell them alike, or more differently"
            )


def place(name: str, column: pd.Series, row: int) -> str:
    """Where a cell is, for a message."""
    kind = "line" if column.index.name == "line" else "row"
    return f"{kind} {column.index[row]} of {name}, in column {column.name!r},"


def _mostly_numbers(text: pd.Series) -> bool:
    given = text[~text.isin([cell for cell in text.unique() if cell.lower() in MISSING])].head(1000)
    return given.empty or given.map(is_number).mean() > 0.5


def _parse(name: str, column: pd.Series, cells: list[str], table_marks: set[str]) -> list[float]:
    """Each cell's number: NaN if it is missing, and infinite if it is no number."""
    tidy = [_tidy(cell) for cell in cells]
    readings = [_marks(cell) for cell in tidy]
    marks = {each[0] for each in readings if len(each) == 1} or table_marks
    if len(marks) != 1:
        for cell, each in zip(cells, readings, strict=True):
            if len(each) == 2 and any(mark in cell for mark in marks or ","):
                row = int((as_text(column) == cell).argmax())
                raise FredlibError(
                    f"{place(name, column, row)} has {cell!r}, and the table does not show whether "
                    "its mark is for decimals or thousands; write numbers like 1234.5"
                )
    mark, group = ",." if marks == {","} else ".,"

    def number(cell: str, plain: str, possible: list[str]) -> float:
        if mark in possible:
            return float(plain.replace(group, "").replace(mark, "."))
        return np.nan if cell.lower() in MISSING else np.inf

    return list(map(number, cells, tidy, readings))


def _tidy(cell: str) -> str:
    plain = _GROUPING.sub("", cell.lower().translate(_TIDYING).strip())
    if plain.startswith("(") and plain.endswith(")"):  # an accountant's minus
        return f"-{plain[1:-1]}"
    return {"true": "1", "false": "0"}.get(plain, plain)


def _marks(plain: str) -> list[str]:
    """The decimal marks under which the text is a number."""
    return [mark for mark, written in _WRITTEN.items() if written.fullmatch(plain)]

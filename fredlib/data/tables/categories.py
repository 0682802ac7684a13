"""Which of a column's categories become features, and so stand by name in a distilled file."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from fredlib.data.matching import match
from fredlib.data.tables.table import MISSING, Column
from fredlib.runtime.errors import FredlibError

#: A category needs this many rows. In a small table a fifth of the rows do, but never under 5.
FEWEST_ROWS = 10
FEWEST_ROWS_IN_SMALL_TABLE = 5
#: A person may have many rows, so among more than 20 categories each also needs a twentieth of all.
MOST_SMALL_CATEGORIES = 20


def is_rare(counts: np.ndarray) -> np.ndarray:
    """For each category, given how many rows have it: whether it could single somebody out."""
    rows = counts.sum()
    fewest = np.clip(rows / 5, FEWEST_ROWS_IN_SMALL_TABLE, FEWEST_ROWS)
    if len(counts) > MOST_SMALL_CATEGORIES:
        fewest = max(fewest, rows / MOST_SMALL_CATEGORIES)
    return counts < fewest


def common_categories(column: Column, counted_rows: np.ndarray) -> tuple[str, ...]:
    """The categories, in order, that are not rare among the `counted_rows`."""
    codes, texts = column.distinct
    rare = is_rare(np.bincount(codes[counted_rows], minlength=len(texts)))
    return in_order(column, [text for text, few in zip(texts, rare, strict=True) if not few])


def in_order(column: Column, texts: Sequence[str]) -> tuple[str, ...]:
    """Some of the column's values: in its own order if it has one, and else sorted."""
    rank = {text: position for position, text in enumerate(column.order)}
    return tuple(sorted(texts, key=lambda text: (rank.get(text, -1), text)))


def category_numbers(column: Column, categories: Sequence[str]) -> np.ndarray:
    """(N,): the position of each row's value among `categories`, however it is spelt, or -1."""
    codes, texts = column.distinct
    found = np.array(match(texts, categories))
    gaps = [at for at, category in enumerate(categories) if category.lower() in MISSING]
    if gaps:  # pandas turns "NA" into an empty cell
        is_gap = np.array([text.lower() in MISSING for text in texts])
        found[(found < 0) & is_gap] = gaps[0]
    return found[codes]


def refuse_two_spellings(where: str, values: Sequence[str]) -> None:
    """Values that differ only in case or a full stop are likelier a slip than two things."""
    seen: dict[str, str] = {}
    for value in sorted(values):
        plain = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        if len(plain) > 1 and seen.setdefault(plain, value) != value:
            raise FredlibError(
                f"{where} has both {seen[plain]!a} and {value!a}; "
                "spell them alike, or more differently"
            )

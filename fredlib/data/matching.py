"""Matches the names of columns, categories and classes that are spelt in two ways."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence


def match(names: Iterable[str], among: Sequence[str]) -> list[int]:
    """The position of each name in `among`, or -1.

    A name's own spelling comes first. Failing that, it matches a name that differs only in ways
    that `_plain` ignores, provided that there is just one such name.
    """
    exact = {name: position for position, name in enumerate(among)}
    keys = [_plain(name) for name in among]
    counts = Counter(keys)
    alike = {key: position for position, key in enumerate(keys) if counts[key] == 1}
    return [exact[name] if name in exact else alike.get(_plain(name), -1) for name in names]


def _plain(name: str) -> str:
    """The name without case, spaces, joining marks, a final full stop or a number's idle zeros."""
    plain = unicodedata.normalize("NFKC", name).casefold().strip()
    number = re.fullmatch(r"0*(\d+)(\.0*)?", plain)
    if number:
        return number[1]
    return re.sub(r"[\s_]|(?<=[^\W\d])[-.](?=\w)|\.$", "", plain)

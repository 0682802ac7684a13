"""The one exception that stands for a refusal."""

import difflib
from collections.abc import Iterable


class FredlibError(ValueError):
    """Input that fredlib cannot use. The message names the cause and, if there is one, the cure."""


def unknown(kind: str, name: object, known: Iterable[str]) -> FredlibError:
    """The refusal of a name that is not among the `known` ones."""
    names = sorted(known)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return FredlibError(f"unknown {kind} {name!r}{hint}; choose from {', '.join(names)}")

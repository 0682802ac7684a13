"""The one exception that stands for a refusal."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class FredlibError(ValueError):
    """Input that fredlib cannot use. The message names the cause and, if there is one, the cure."""


def unknown(kind: str, name: object, known: Iterable[str]) -> FredlibError:
    """The refusal of a name that is not among the `known` ones."""
    names = sorted(known)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return FredlibError(f"unknown {kind} {name!r}{hint}; choose from {', '.join(names)}")


@contextmanager
def reading(what: object, state: str = "damaged") -> Iterator[None]:
    """Turns whatever goes wrong with a file into one refusal, which names the true cause."""
    try:
        yield
    except MemoryError:
        raise
    except FredlibError as error:
        if f"{what} " in str(error):  # it names the file already
            raise
        raise FredlibError(f"cannot read {what}: {error}") from error
    except Exception as error:  # damaged content can make a library fail in any way
        if isinstance(error, OSError) and error.filename and error.strerror:
            raise FredlibError(f"cannot read {error.filename}: {error.strerror.lower()}") from error
        first_line = f"{type(error).__name__}: {error}".splitlines()[0]
        raise FredlibError(f"cannot read {what}: it is {state} ({first_line})") from error


def first_sentence(error: BaseException) -> str:
    """The start of a library's long message, for use within one of ours."""
    return str(error).partition("\n")[0].partition(". ")[0]

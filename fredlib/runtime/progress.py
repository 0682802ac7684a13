"""Progress bars with the time left. `TQDM_DISABLE=1` turns them off."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace

from tqdm import tqdm

from fredlib.runtime import processes

_listeners: list[Callable[[str], object]] = []


def steps(label: str, stop: int, start: int = 0) -> tqdm:
    """Iterate over `range(start, stop)`; a bar appears if that takes more than a second."""
    options = {"total": stop, "initial": start, "mininterval": 0.5}
    if _listeners:
        file = SimpleNamespace(write=_listeners[-1])
        return tqdm(
            range(start, stop),
            label,
            file=file,
            bar_format="{desc} {n}/{total}",
            position=0,
            **options,
        )
    return tqdm(range(start, stop), label, delay=1 if processes.is_first() else math.inf, **options)


@contextmanager
def told_to(listener: Callable[[str], object]) -> Iterator[None]:
    """In this block no bar is drawn, and `listener` gets text such as "distilling 3/100"."""
    _listeners.append(lambda text: text.strip() and listener(text.strip()))
    try:
        yield
    finally:
        _listeners.pop()

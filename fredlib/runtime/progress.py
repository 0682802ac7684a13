"""Progress bars with the time left. `TQDM_DISABLE=1` turns them off."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from pathlib import Path
from types import SimpleNamespace
from typing import Any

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


def in_threads(label: str, read: Callable[[Any], Any], files: Sequence[Any]) -> Iterator[Any]:
    """`map`, with a bar. Small files get no threads, which would only queue for Python's lock."""
    large = any(isinstance(f, Path) and f.is_file() and f.stat().st_size > 8192 for f in files[:20])
    with ThreadPool(min(8, os.cpu_count() or 1)) as pool:
        results = pool.imap(read, files, 1 + len(files) // 500) if large else map(read, files)
        yield from (next(results) for _ in steps(label, len(files)))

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

#: Files up to this size are read without threads, which would only queue for Python's lock.
SMALL_FILE_BYTES = 8192
MOST_THREADS = 8

_listeners: list[Callable[[str], object]] = []


def steps(label: str, stop: int, start: int = 0) -> tqdm:
    """Iterate over `range(start, stop)`; a bar appears if that takes more than a second."""
    options: dict[str, Any] = {"total": stop, "initial": start, "mininterval": 0.5}
    if _listeners:
        options["file"] = SimpleNamespace(write=_listeners[-1])
        options["bar_format"] = "{desc} {n}/{total}"
        options["position"] = 0
    else:
        options["delay"] = 1 if processes.is_first() else math.inf  # only the first draws a bar
    return tqdm(range(start, stop), label, **options)


@contextmanager
def told_to(listener: Callable[[str], object]) -> Iterator[None]:
    """In this block no bar is drawn, and `listener` gets text such as "distilling 3/100"."""

    def pass_on(text: str) -> None:
        if text.strip():
            listener(text.strip())

    _listeners.append(pass_on)
    try:
        yield
    finally:
        _listeners.pop()


def in_threads(label: str, read: Callable[[Any], Any], files: Sequence[Any]) -> Iterator[Any]:
    """`map(read, files)` with a bar, and in threads if the first files are large."""
    with ThreadPool(min(MOST_THREADS, os.cpu_count() or 1)) as pool:
        results: Iterator[Any]
        if any(_is_large(file) for file in files[:20]):
            results = pool.imap(read, files, chunksize=1 + len(files) // 500)
        else:
            results = map(read, files)
        for _ in steps(label, len(files)):
            yield next(results)


def _is_large(file: object) -> bool:
    return isinstance(file, Path) and file.is_file() and file.stat().st_size > SMALL_FILE_BYTES

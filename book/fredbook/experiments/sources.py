"""The data of an experiment: a name or a user's path, and how to read it."""

import functools
from pathlib import Path

from fredlib.data import SOURCES, Dataset, is_named, load_dataset
from fredlib.runtime.settings import Json, fingerprint


def load_source(source: str, size: int | None = None, label_column: str | None = None) -> Dataset:
    """`load_dataset`. A user's files are read again only once they have changed."""
    if is_named(source):
        return load_dataset(source, size=size, label_column=label_column)
    root = Path(source).expanduser()
    files = (path for path in (root, *sorted(root.rglob("*"))) if path.is_file())
    stamps = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return _load_files(source, size, label_column, hash(tuple(stamps)))


@functools.lru_cache(maxsize=1)
def _load_files(source: str, size: int | None, label_column: str | None, _stamp: int) -> Dataset:
    return load_dataset(source, size=size, label_column=label_column)


def identify_data(source: str, size: int | None = None, label_column: str | None = None) -> Json:
    """The data's part of a key: a name, or for a user's files their name and content."""
    if is_named(source):
        return {"data": source}
    data = load_source(source, size, label_column)
    names = [data.classes, data.columns, data.categories]
    return {"data": data.name, "data_checksum": data.checksum, "names": fingerprint({"": names})}


def holds_table(source: str, size: int | None = None, label_column: str | None = None) -> bool:
    """Whether the examples are rows. A named set need not be at hand to tell."""
    if is_named(source):
        return SOURCES[source.partition(":")[0]].table
    return len(load_source(source, size, label_column).shape) == 1

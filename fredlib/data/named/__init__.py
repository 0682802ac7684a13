"""Data sets by name."""

from fredlib.data.named.sources import SOURCES, Source, data_root, is_named, load_named

__all__ = ["SOURCES", "Source", "data_root", "is_named", "load_named"]

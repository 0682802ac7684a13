"""A distilled set and its file."""

from fredlib.distilled.loading import as_distilled, load_distilled
from fredlib.distilled.small import FORMAT_VERSION, READ_BY_EXAMPLE, DecodedSet, Distilled

__all__ = [
    "FORMAT_VERSION",
    "READ_BY_EXAMPLE",
    "DecodedSet",
    "Distilled",
    "as_distilled",
    "load_distilled",
]

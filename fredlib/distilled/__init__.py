"""A distilled set and its file."""

from fredlib.distilled.decoded import DecodedSet
from fredlib.distilled.loading import as_distilled, load_distilled
from fredlib.distilled.small import Distilled
from fredlib.header import FORMAT_VERSION, READ_BY_EXAMPLE

__all__ = [
    "FORMAT_VERSION",
    "READ_BY_EXAMPLE",
    "DecodedSet",
    "Distilled",
    "as_distilled",
    "load_distilled",
]

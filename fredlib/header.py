"""What the header of a distilled set's file says. Reading it needs no PyTorch."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from fredlib.runtime.container import CRC, PathLike
from fredlib.runtime.errors import FredlibError

#: The newest format that can be read. A file states the oldest that describes it.
FORMAT_VERSION = 3
HEADER_KEY = "fredlib"
#: The `schema` of a private set in whose source no example could change how another was read.
READ_BY_EXAMPLE = "by-example"

_REQUIRED = {
    *("format", "form", "form_settings", "shape", "classes"),
    *("mean", "std", "recipe", "settings", "versions"),
}
_OPTIONAL = {CRC, "fit"}
#: For these forms, the tensor whose first two axes are (classes, examples of each).
_EXAMPLES_IN = {"pixels": "pixels", "idc": "tiles", "pca": "coordinates", "addressing": "addresses"}


def check_fields(path: PathLike, header: dict[str, Any]) -> None:
    """Refuse a header of a newer format, or with other fields than its format has."""
    version = header.get("format")
    if type(version) is not int or version < 1:
        raise FredlibError(f"{path} is damaged: its format is {version!r}")
    if version > FORMAT_VERSION:
        raise FredlibError(f"{path} was written by a newer fredlib; upgrade to read it")
    if missing := _REQUIRED - header.keys():
        raise FredlibError(f"{path} is damaged: its header lacks {sorted(missing)}")
    if unknown := header.keys() - _REQUIRED - _OPTIONAL:
        raise FredlibError(f"{path} is damaged: its header has {sorted(unknown)}")


def privacy_of(settings: dict[str, Any]) -> str:
    """`"guaranteed"`, `"none"`, or `"unverified"` if one example could affect the others."""
    if not settings.get("private"):
        return "none"
    return "guaranteed" if settings.get("schema") == READ_BY_EXAMPLE else "unverified"


def count_examples(
    described: dict[str, Any], shapes: Mapping[str, Sequence[int]], prefix: str = ""
) -> int | None:
    """How many examples a file decodes to, or `None` if only a plug-in can tell.

    `described` is the header, or its entry for one part of a merged set. `shapes` has the shape of
    each tensor in the file, and those of the part are named with `prefix`.
    """
    form = described["form"]
    settings = described["form_settings"]
    if form in _EXAMPLES_IN:
        return math.prod(shapes[prefix + _EXAMPLES_IN[form]][:2])
    if form == "frequency":
        name = "codes" if f"{prefix}codes" in shapes else "coefficients"
        return math.prod(shapes[prefix + name][:2])
    if form == "packed":
        return len(described["classes"]) * settings["images"]
    if form == "haba":
        hallucinators = shapes[f"{prefix}encoder"][0]
        return math.prod(shapes[f"{prefix}bases"][:2]) * hallucinators
    if form == "rows":
        return shapes[f"{prefix}rows"][0]
    if form == "merged":
        parts = enumerate(settings["parts"])
        counts = [count_examples(part, shapes, f"{prefix}{number}/") for number, part in parts]
        known = [count for count in counts if count is not None]
        return sum(known) if len(known) == len(counts) else None
    return None

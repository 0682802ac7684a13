"""Writes the reference's lists of options from the settings classes, as the site is built.

A page asks for them with a line such as `<!-- options: run network -->`, or with
`<!-- methods: dm dc -->` for a headed section on each method.
"""

import dataclasses
import inspect
import re
from typing import Any

from fredlib.distillation.plan import option_owners
from fredlib.evaluation import Protocol
from fredlib.losses import LOSSES
from fredlib.losses.base import LossSettings
from fredlib.parameterizations import PARAMETERIZATIONS
from fredlib.parameterizations.base import StorageSettings
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Settings, accepted_types

REQUEST = re.compile(r"^<!-- (options|methods): ([\w -]+) -->$", re.MULTILINE)
KINDS = {int: "a whole number", float: "a number", str: "text", bool: "`True` or `False`"}


def owners() -> dict[str, type[Settings]]:
    """The settings classes that a page may name."""
    shared = {"storage": StorageSettings, "loss": LossSettings}
    return option_owners() | shared | {"protocol": Protocol, "hardware": Hardware}


def expand(page: str) -> str:
    """The page, with each request replaced by its Markdown."""

    def written(request: re.Match[str]) -> str:
        write = method if request[1] == "methods" else lambda name: options(owners()[name])
        return "\n\n".join(map(write, request[2].split()))

    return REQUEST.sub(written, page)


def method(name: str) -> str:
    """A loss's or parameterization's section. What all its kind share is only named."""
    kind: Any = LOSSES.get(name) or PARAMETERIZATIONS[name]
    base = LossSettings if name in LOSSES else StorageSettings
    about = _prose(str(inspect.getdoc(inspect.getmodule(kind))).split("\n\n")[0])
    steps = f" By default it runs {kind.default_steps:,} steps." if name in LOSSES else ""
    shared = [each.name for each in dataclasses.fields(kind.Settings) if _is_from(base, each)]
    also = f" It takes the shared {' and '.join(f'`{n}`' for n in shared)}." if shared else ""
    listed = options(kind.Settings, without=shared)
    return f"### `{name}`\n\n{about}{steps}{also}\n\n{listed}"


def options(settings: type[Settings], without: list[str] | None = None) -> str:
    """A definition list of the class's fields, with their defaults and the values they take."""
    fields = (each for each in dataclasses.fields(settings) if each.name not in (without or []))
    return "\n\n".join(map(_entry, fields))


def _prose(text: str) -> str:
    """Plain text as Markdown. What stands between backticks stays code."""
    pieces = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(
        each if each[:1] == "`" else re.sub(r"([*_|$<\[])", r"\\\1", each) for each in pieces
    )


def _is_from(base: type[Settings], field: dataclasses.Field[Any]) -> bool:
    return any(field is each for each in dataclasses.fields(base))


def _entry(field: dataclasses.Field[Any]) -> str:
    default = repr(field.default).replace("'", '"')
    meaning = _prose(field.metadata["help"]).rstrip(".")
    return f"`{field.name}={default}`\n: {meaning}. *Takes {_values(field)}.*"


def _values(field: dataclasses.Field[Any]) -> str:
    limits = field.metadata
    words = []
    bounds = [
        f"{name.replace('_', ' ')} {limits[name]:g}"
        for name in ("at_least", "above", "below")
        if limits.get(name) is not None
    ]
    for kind in accepted_types(field):
        if kind is str and limits.get("choices"):
            words.append("one of " + ", ".join(f"`{choice}`" for choice in limits["choices"]))
        elif kind in (int, float) and bounds:
            words.append(f"{KINDS[kind]}, {' and '.join(bounds)}")
        elif kind is not type(None):
            words.append(KINDS.get(kind, f"a `{kind.__name__}`"))
    return "; or ".join(words)

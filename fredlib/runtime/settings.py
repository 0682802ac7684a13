"""Frozen settings that validate themselves and describe their own command-line flags."""

import dataclasses
import hashlib
import json
import math
import numbers
import operator
import os
import typing
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import torch

from fredlib.runtime.errors import FredlibError, unknown

Json = dict[str, Any]

#: Each bound that `setting` takes, and how a value must compare with it.
_BOUNDS = {"at_least": operator.ge, "above": operator.gt, "below": operator.lt}
_TYPE_NAMES = {int: "a whole number", float: "a finite number", str: "text", bool: "True or False"}


def setting(
    default: Any,
    help: str,
    *,
    choices: Collection[str] | None = None,
    at_least: float | None = None,
    above: float | None = None,
    below: float | None = None,
) -> Any:
    """Declare a field of a `Settings` class. `choices` limits text; the bounds limit numbers."""
    limits = {"choices": choices, "at_least": at_least, "above": above, "below": below}
    return dataclasses.field(default=default, metadata={"help": help, **limits})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of every method's settings. `None` always means "derive it from the data"."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = _converted(field.name, getattr(self, field.name), accepted_types(field))
            _check_limits(field, value)
            object.__setattr__(self, field.name, value)

    @classmethod
    def names(cls) -> list[str]:
        """The names of the fields."""
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def from_options(cls, options: Json) -> typing.Self:
        """Build from those `options` that are fields of this class and are not `None`."""
        return cls(**{name: options[name] for name in cls.names() if options.get(name) is not None})

    def as_json(self) -> Json:
        """The fields that are not `None`. A module is described by its layers and weights."""
        described = {}
        for name in self.names():
            value = getattr(self, name)
            if isinstance(value, torch.nn.Module):
                described[name] = describe_module(value)
            elif value is not None:
                described[name] = value
        return described


def accepted_types(field: dataclasses.Field[Any]) -> tuple[Any, ...]:
    """The members of a field's annotation: `int | None` gives `(int, NoneType)`."""
    return typing.get_args(field.type) or (field.type,)


def describe_module(module: torch.nn.Module) -> str:
    """A name for a user's module that changes with its layers and weights."""
    digest = hashlib.sha256(repr(module).encode())
    for tensor in module.state_dict().values():
        digest.update(tensor.detach().cpu().double().numpy().tobytes())
    return f"module:{type(module).__name__}:{digest.hexdigest()[:8]}"


def fingerprint(settings: Json) -> str:
    """Twelve hexadecimal digits that identify `settings`."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]


def differences(ours: Json, theirs: Json) -> str:
    """The settings that differ, as "width is 64 there and 128 here"."""
    names = sorted(name for name in ours | theirs if ours.get(name) != theirs.get(name))
    return "; ".join(f"{n} is {theirs.get(n)} there and {ours.get(n)} here" for n in names)


def _converted(name: str, value: Any, accepted: tuple[Any, ...]) -> Any:
    """Give equal settings one spelling (1e3 and 1000), so that they have one record."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, bool):
        if bool in accepted:
            return value
    elif isinstance(value, numbers.Real):
        if float in accepted and math.isfinite(value):
            return float(value)
        if int in accepted and float(value).is_integer():
            return math.floor(value)
    elif isinstance(value, accepted):
        return value
    kinds = [kind for kind in accepted if kind is not type(None)]
    wanted = " or ".join(_TYPE_NAMES.get(kind, f"a {kind.__name__}") for kind in kinds)
    raise FredlibError(f"{name} must be {wanted}, not {value!r}")


def _check_limits(field: dataclasses.Field[Any], value: Any) -> None:
    choices = field.metadata.get("choices")
    if isinstance(value, str) and choices is not None and value not in choices:
        raise unknown(field.name, value, choices)
    if isinstance(value, int | float):
        for name, holds in _BOUNDS.items():
            bound = field.metadata.get(name)
            if bound is not None and not holds(value, bound):
                words = name.replace("_", " ")
                raise FredlibError(f"{field.name} must be {words} {bound}, not {value}")

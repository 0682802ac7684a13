"""What a notebook's parameter may be. A rule returns the value to use, or refuses it."""

import json
import math
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fredlib.data import SOURCES, is_named
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.hardware import Hardware

Rule = Callable[[Any], Any]


def _demand(met: bool, wanted: str, value: Any) -> Any:
    if not met:
        raise FredlibError(f"it must be {wanted}, not {value!r}")
    return value


def _parsed(value: Any) -> Any:
    """papermill's `-p` hands over lists, dicts and `true` as text."""
    with suppress(ValueError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _between(kinds: tuple[type, ...], noun: str, least: float, most: float) -> Rule:
    wanted = f"{noun} of at least {least}" if most == math.inf else f"{noun} from {least} to {most}"
    return lambda v: _demand(
        type(v) in kinds and math.isfinite(v) and least <= v <= most, wanted, v
    )


def whole(least: int = 0, most: float = math.inf) -> Rule:
    """A whole number in this range, ends included."""
    return _between((int,), "a whole number", least, most)


def number(least: float = 0, most: float = math.inf) -> Rule:
    """A finite number in this range, ends included."""
    return _between((int, float), "a number", least, most)


def one_of(choices: Iterable[Any]) -> Rule:
    """One of these values."""
    known = list(choices)

    def rule(value: Any) -> Any:
        if not any(type(value) is type(each) and value == each for each in known):
            raise unknown("value", value, map(str, known))
        return value

    return rule


def optional(rule: Rule) -> Rule:
    """`None`, or what `rule` takes."""
    return lambda value: None if value is None else rule(value)


def several(rule: Rule) -> Rule:
    """A list of what `rule` takes, perhaps as JSON text. A single value is a list of one."""

    def each(value: Any) -> list[Any]:
        parsed = _parsed(value)
        values = list(parsed) if isinstance(parsed, list | tuple) else [value]
        return [rule(one) for one in _demand(bool(values), "at least one value", values)]

    return each


def flag(value: Any) -> bool:
    """True or False."""
    return _demand(isinstance(_parsed(value), bool), "True or False", _parsed(value))


def text(value: Any) -> str:
    """Any text or path."""
    return str(_demand(isinstance(value, str | Path), "text", value))


def mapping(value: Any) -> dict[str, Any]:
    """A dict, perhaps as JSON text."""
    return _demand(isinstance(_parsed(value), dict), 'a dict such as {"seed": 1}', _parsed(value))


def column(value: Any) -> str | int:
    """The name of a table's column, or its position."""
    return value if type(value) is int else text(value)


def start_folder() -> Path:
    """Where the user started papermill or JupyterLab, which runs a kernel beside its notebook."""
    if "JPY_PARENT_PID" not in os.environ:
        return Path.cwd()
    import psutil  # every kernel has it

    with suppress(psutil.Error):
        folder = Path(psutil.Process(os.getppid()).cwd())
        if folder != folder.parent:  # a service runs in the root, and no user started it there
            return folder
    return Path.cwd()


def path(value: Any) -> str:
    """A path. A relative one starts from `start_folder`."""
    name = _demand(bool(text(value)), "a path", text(value))
    folder = start_folder()
    return name if folder == Path.cwd() else str(folder / Path(name).expanduser())


def source(value: Any) -> str:
    """The name of a data set, or a `path` that exists."""
    name = text(value)
    if is_named(name):
        return name
    found = Path(path(name)).expanduser()
    if not found.exists():
        common = (each for each in SOURCES if not SOURCES[each].corrupted)
        raise FredlibError(
            f"there is no such path as {found.absolute()}, and it is an "
            f"{unknown('name', name, common)}"
        )
    return path(name)


def device(value: Any) -> str | None:
    """`auto`, or a device that this machine has."""
    if value not in (None, "auto"):
        Hardware.of(text(value)).torch_device()
    return value

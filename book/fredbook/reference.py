"""Writes the reference's table of options from the settings classes, as the site is built.

A page asks for it with the line `<!-- options -->`, and with `<!-- methods -->` for the options of
each method. A default is what `Plan` resolves, so it includes what a loss or a table changes.
"""

import dataclasses
import functools
import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import fredlib
from fredlib.cli.flags import flag_of
from fredlib.distillation.plan import TABLE_AS_PIXELS, Plan, option_owners
from fredlib.evaluation import Protocol
from fredlib.losses import LOSSES
from fredlib.parameterizations import PARAMETERIZATIONS
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json, accepted_types

METHODS: dict[str, Collection[str]] = {"loss": LOSSES, "parameterization": PARAMETERIZATIONS}
KINDS = {int: "a whole number", float: "a number", str: "text", bool: "`True` or `False`"}
#: A help text ends with the default of a setting that is `None` until the data are known.
STATED_DEFAULT = re.compile(r"\s*\((?:default: )?([^()]*)\)$")
NO_DEFAULT = "unset"
#: The flags that are no keyword of a function.
COMMAND_FLAGS = {
    "out": "The file to write. In Python, call the set's `save`.",
    "overwrite": "Replace that file if it exists.",
    "report": "Also print [the report](../../notebooks/own-data.ipynb), under the protocol "
    "`short` or the one that follows. In Python, call `compare`.",
    "json": "Print the scores of `evaluate` as JSON.",
}


class Row(NamedTuple):
    """One meaning of an option. All but `name` are Markdown."""

    name: str
    default: str
    used_by: str
    meaning: str


def expand(page: str) -> str:
    """The page, with each request replaced by its Markdown."""
    for request, write in {"<!-- options -->": table, "<!-- methods -->": methods}.items():
        if request in page:
            page = page.replace(request, write())
    return page


def table() -> str:
    """Every option from A to Z. Each has an anchor, and an index entry that search ranks first."""
    lines = ["| Option | Meaning and default |", "|---|---|"]
    seen = set()
    for row in sorted(rows(), key=lambda row: row.name):
        title = row.name
        if row.name not in seen:
            entries = f"!{row.name}, !{flag_of(row.name)}"
            title = f'<a id="{row.name}"></a>{{index}}`{row.name} <{entries}>`'
        seen.add(row.name)
        default = "" if row.default == NO_DEFAULT else f" <br>**Default:** {row.default}."
        lines.append(f"| **{title}** | For {row.used_by}. {row.meaning}{default} |")
    return "\n".join(lines)


def methods() -> str:
    """Each loss and parameterization, with links to its own options."""
    lines = ["| Method | Its options |", "|---|---|"]
    for kind, named in METHODS.items():
        for name in sorted(named):
            own = sorted(option_owners()[name].names())
            links = ", ".join(f"[`{option}`](options.md#{option})" for option in own)
            lines.append(f"| The {kind} `{name}` | {links} |")
    return "\n".join(lines)


def rows() -> list[Row]:
    """The options of `distill`, of `evaluate`, of `load_dataset` and of their commands."""
    found = list(_of_distill())
    for used_by, settings in {"`evaluate`": Protocol, "`distill` and `evaluate`": Hardware}.items():
        for field in dataclasses.fields(settings):
            found.append(Row(field.name, _shown(field.default, field), used_by, _meaning(field)))
    named = {row.name for row in found}
    for function in (fredlib.distill, fredlib.evaluate, fredlib.load_dataset):
        found += [row for row in _keywords(function) if row.name not in named]
    for name, meaning in COMMAND_FLAGS.items():
        found.append(Row(name, NO_DEFAULT, "the command line", meaning))
    return found


def _of_distill() -> Iterator[Row]:
    """Methods that describe an option in the same words share its row."""
    fields = {}
    owners = defaultdict(list)
    for owner, settings in option_owners().items():
        for field in dataclasses.fields(settings):
            key = field.name, _meaning(field)
            fields[key] = field
            owners[key].append(owner)
    for key, field in fields.items():
        default = _default(field, owners[key], is_table=False)
        if field.name in TABLE_AS_PIXELS:
            default += f". For a table: {_default(field, owners[key], is_table=True)}"
        yield Row(field.name, default, _used_by(owners[key]), _meaning(field))


def _keywords(function: Callable[..., Any]) -> Iterator[Row]:
    """The keyword-only arguments of a function, as its docstring describes them."""
    text = str(inspect.getdoc(function))
    described = dict(re.findall(r"^    (\w+): (.*(?:\n        .*)*)", text, re.MULTILINE))
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            default = NO_DEFAULT if parameter.default is None else f"`{parameter.default}`"
            yield Row(name, default, f"`{function.__name__}`", _prose(described[name]))


def _used_by(owners: list[str]) -> str:
    if owners[0] not in LOSSES and owners[0] not in PARAMETERIZATIONS:
        return "`distill`"
    for kind, named in METHODS.items():
        others = [name for name in named if name not in owners]
        if len(others) <= 1:
            return f"every {kind}" + "".join(f" but `{name}`" for name in others)
    return _listed(owners)


@functools.cache
def _resolved(loss: str | None, storage: str | None, is_table: bool) -> Json | None:
    """The settings of a run that names only these methods, or `None` if they do not combine."""
    options = {"loss": loss, "parameterization": storage}
    if loss == "probe":
        options["backbone"] = "any"
    with suppress(FredlibError):
        settings = Plan.from_options(options, table=is_table).as_json()
        if storage in (None, settings["parameterization"]):  # under elbo, latent stores pixels
            return settings
    return None


def _default(field: dataclasses.Field[Any], owners: list[str], is_table: bool) -> str:
    """Such as "0.2 under `everyday`; 0.1 under `compact`; otherwise 2"."""
    usual = _resolved(None, None, is_table) or {}
    if field.name == "loss":
        return _shown(usual["loss"], field)
    if field.name == "backbone":  # `_resolved` has to give one
        return NO_DEFAULT
    storages: list[str | None] = [None]
    if all(owner in PARAMETERIZATIONS for owner in owners):
        storages = list(owners)
    losses = [owner for owner in owners if owner in LOSSES] or list(LOSSES)
    losses.sort(key=lambda loss: loss != usual["loss"])
    losses = [loss for loss in losses if any(_resolved(loss, s, is_table) for s in storages)]

    # Each case is a value and the storages that get it, where none stands for all.
    cases: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    counts: dict[str, int] = defaultdict(int)
    for loss in losses:
        by_value = defaultdict(list)
        for storage in storages:
            if (settings := _resolved(loss, storage, is_table)) is not None:
                value = _shown(settings.get(field.name), field)
                by_value[value].append(str(storage))
                counts[value] += 1
        for value, named in by_value.items():
            cases[value, tuple(named) if len(by_value) > 1 else ()].append(loss)

    commonest = max(counts, key=lambda value: counts[value])
    if len(counts) == 1:
        return commonest
    has_a_rest = counts[commonest] > 2
    parts = []
    for (value, some), under in cases.items():
        if has_a_rest and value == commonest:
            continue
        of_losses = "" if under == losses else f" under {_listed(under)}"
        of_storages = f" with {_listed(list(some))}" if some else ""
        parts.append(value + of_losses + of_storages)
    if has_a_rest:
        parts.append(f"otherwise {commonest}")
    return "; ".join(parts)


def _shown(value: Any, field: dataclasses.Field[Any]) -> str:
    if value is None:
        stated = STATED_DEFAULT.search(field.metadata["help"])
        return _prose(stated[1]) if stated else NO_DEFAULT
    if isinstance(value, bool | str):
        return f"`{value}`"
    return f"{value:,g}"


def _meaning(field: dataclasses.Field[Any]) -> str:
    text = field.metadata["help"]
    if field.default is None:
        text = STATED_DEFAULT.sub("", text)
    first_word = re.split(r"\W", text)[0]
    if first_word not in (field.metadata.get("choices") or ()):
        text = text[0].upper() + text[1:]
    return f"{_prose(text).rstrip('.')}. Takes {_values(field)}."


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _prose(text: str) -> str:
    """Plain text as Markdown. What stands between backticks stays code."""
    pieces = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(
        each if each[:1] == "`" else re.sub(r"([*_|$<\[])", r"\\\1", each) for each in pieces
    )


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
            words.append(f"one of {_listed(list(limits['choices']))}")
        elif kind in (int, float) and bounds:
            words.append(f"{KINDS[kind]}, {' and '.join(bounds)}")
        elif kind is not type(None):
            words.append(KINDS.get(kind, f"any `{kind.__name__}`"))
    return "; or ".join(words)

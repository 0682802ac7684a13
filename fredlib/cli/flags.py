"""Flags that several commands share, and those that are generated from settings classes."""

import argparse
import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fredlib.data import SOURCES
from fredlib.evaluation import PROTOCOLS
from fredlib.runtime.settings import Settings, accepted_types

SOURCE_HELP = "a folder of class folders; a .npz, .csv, .xlsx or .parquet file"

#: The fields of one name, by the name of each settings class that has it.
Fields = dict[str, dataclasses.Field[Any]]


def add_source(parser: argparse.ArgumentParser) -> None:
    """The data set, and which of its columns has the labels."""
    named = ", ".join(SOURCES)
    parser.add_argument("source", metavar="SOURCE", help=f"{SOURCE_HELP}; or one of: {named}")
    parser.add_argument("--label-column", help="name or position of a table's labels")


def add_report(parser: argparse.ArgumentParser) -> None:
    """`--report`, with or without a protocol."""
    parser.add_argument(
        "--report",
        nargs="?",
        const="short",
        choices=PROTOCOLS,
        help="score the set beside chance, random subsets and the full data, in three kinds of "
        "network, under this protocol (short)",
    )


def add_settings(
    parser: argparse.ArgumentParser,
    owners: Mapping[str, type[Settings]],
    defaults: Mapping[str, str] | None = None,
) -> None:
    """One flag per field, listed under the names of all the owners that have it.

    `defaults` describes those defaults that are not simply the field's own.
    """
    by_name: dict[str, Fields] = defaultdict(dict)
    for owner, settings in owners.items():
        for field in dataclasses.fields(settings):
            by_name[field.name][owner] = field
    groups: dict[str, Any] = {}
    for name, fields in by_name.items():
        title = ", ".join(fields)
        if title not in groups:
            groups[title] = parser.add_argument_group(title)
        field = next(iter(fields.values()))
        text = _help(field, (defaults or {}).get(name) or _own_default(fields))
        groups[title].add_argument(flag_of(name), help=text, **_how_to_parse(field))


def flag_of(name: str) -> str:
    """The flag of a setting: `--real-batch` for `real_batch`."""
    return "--" + name.replace("_", "-")


def _own_default(fields: Fields) -> str | None:
    defaults = [field.default for field in fields.values()]
    if len(set(defaults)) > 1:
        return ", ".join(f"{field.default} for {owner}" for owner, field in fields.items())
    return None if defaults[0] is None else str(defaults[0])


def _help(field: dataclasses.Field[Any], default: str | None) -> str:
    text = field.metadata.get("help", "")
    if field.metadata.get("choices"):
        text += f" [{', '.join(field.metadata['choices'])}]"
    if default is not None:
        text += f" (default: {default})"
    return text.replace("%", "%%")  # argparse formats the text


def _how_to_parse(field: dataclasses.Field[Any]) -> dict[str, Any]:
    kinds = accepted_types(field)
    if bool in kinds:
        return {"action": argparse.BooleanOptionalAction}
    if int in kinds or float in kinds:
        return {"type": _number_or_text}
    return {"type": str}


def _number_or_text(text: str) -> int | float | str:
    """Settings check the type themselves, and name the flag when it is wrong."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text

"""Each command's arguments. Most flags are generated from the settings classes."""

import argparse
import dataclasses
from contextlib import suppress
from pathlib import Path
from typing import Any

from fredlib.cli import commands
from fredlib.data import SOURCES
from fredlib.distillation.plan import option_owners
from fredlib.distilled.exports import FORMATS
from fredlib.evaluation import PROTOCOLS, Protocol
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Settings, accepted_types

SOURCE_HELP = "a folder of class folders; a .npz, .csv, .xlsx or .parquet file; or one of"


def _distill(sub: argparse.ArgumentParser) -> None:
    sub.set_defaults(command=commands.distill)
    sub.usage = "fredlib distill SOURCE --out FILE [options]"
    _add_source(sub)
    _add_output(sub)
    _add_report(sub)
    sub.add_argument("--start-from", metavar="FILE", help="start from this set's examples")
    sub.add_argument("--checkpoint", metavar="FILE", help="save the run here, and resume from here")
    sub.add_argument("--regression", action="store_true", help="a table's labels are quantities")
    _add_flags(sub, {**option_owners(), "hardware": Hardware})


def _evaluate(sub: argparse.ArgumentParser) -> None:
    sub.set_defaults(command=commands.evaluate)
    sub.usage = "fredlib evaluate FILE SOURCE [options]"
    sub.add_argument("file", metavar="FILE", help="a distilled set")
    _add_source(sub)
    sub.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
    _add_report(sub)
    sub.add_argument("--size", type=int, help="resize the test images (default: as when distilled)")
    _add_flags(sub, {"protocol": Protocol, "hardware": Hardware})


def _export(sub: argparse.ArgumentParser) -> None:
    sub.set_defaults(command=commands.export)
    sub.add_argument("file", metavar="FILE", type=_path, help="a distilled set")
    sub.add_argument("out", metavar="OUT", type=_path, help="a .npz or .csv file, or a folder")
    sub.add_argument("--format", choices=FORMATS, help="default: by the ending; png for a folder")
    sub.add_argument("--overwrite", action="store_true", help="replace an earlier export")


def _import(sub: argparse.ArgumentParser) -> None:
    sub.set_defaults(command=commands.import_)
    sub.add_argument("path", metavar="PATH", type=_path, help="a .pt file, or an exported folder")
    _add_output(sub)
    stated = sub.add_argument_group("required, unless fredlib exported the set")
    stated.add_argument("--mean", type=float, nargs="+", help="subtracted from 0-1 images")
    stated.add_argument("--std", type=float, nargs="+", help="what they were then divided by")
    stated.add_argument("--zca", action=argparse.BooleanOptionalAction, help="whitened as in MTT")
    stated.add_argument("--lr", type=float, help="the step size for training on the set")
    sub.add_argument("--data", metavar="SOURCE", help="the real data, for class names and --zca")
    sub.add_argument("--labels", metavar="FILE", help="default: labels_best.pt beside the images")
    sub.add_argument("--run", type=int, help="which run of a res_*.pt (default: 0)")


def _merge(sub: argparse.ArgumentParser) -> None:
    sub.set_defaults(command=commands.merge)
    sub.add_argument("files", metavar="FILE", type=_path, nargs="+", help="distilled sets")
    _add_output(sub)


ADDERS = {"distill": _distill, "evaluate": _evaluate, "export": _export, "import": _import}
ADDERS["merge"] = _merge


def _add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--report",
        nargs="?",
        const="short",
        choices=PROTOCOLS,
        help="score the set beside chance, random subsets and the full data, in three kinds of "
        "network, under this protocol (short)",
    )


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="FILE", type=_path, required=True, help="the file to write"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace it if it exists")


def _add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=f"{SOURCE_HELP}: {', '.join(SOURCES)}")
    parser.add_argument("--label-column", help="name or position of a table's labels")


def _add_flags(parser: argparse.ArgumentParser, owners: dict[str, type[Settings]]) -> None:
    """One flag per field, listed under the names of all the owners that have it."""
    fields: dict[str, dict[str, dataclasses.Field[Any]]] = {}
    for owner, settings in owners.items():
        for field in dataclasses.fields(settings):
            fields.setdefault(field.name, {})[owner] = field
    groups: dict[str, Any] = {}
    for name, by_owner in fields.items():
        title = ", ".join(by_owner)
        groups[title] = groups.get(title) or parser.add_argument_group(title)
        field = next(iter(by_owner.values()))
        text = field.metadata.get("help", "")
        if field.metadata.get("choices"):
            text += f" [{', '.join(field.metadata['choices'])}]"
        defaults = {owner: each.default for owner, each in by_owner.items()}
        if len(set(defaults.values())) > 1:
            text += f" (default: {', '.join(f'{v} for {o}' for o, v in defaults.items())})"
        elif field.default is not None:
            text += f" (default: {field.default})"
        flag, kinds = f"--{name.replace('_', '-')}", accepted_types(field)
        how: dict[str, Any] = {"type": _number_or_text if {int, float} & set(kinds) else str}
        if bool in kinds:
            how = {"action": argparse.BooleanOptionalAction}
        groups[title].add_argument(flag, help=text.replace("%", "%%"), **how)


def _path(text: str) -> Path:
    return Path(text).expanduser()  # a shell leaves the ~ in --out=~/file


def _number_or_text(text: str) -> int | float | str:
    """Settings check the type themselves, and name the flag when it is wrong."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text

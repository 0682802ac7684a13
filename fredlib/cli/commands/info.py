"""`fredlib info`. It reads the header alone, and must not import PyTorch, which takes seconds."""

import argparse
import json
import textwrap
from pathlib import Path
from typing import Any

from fredlib.cli.parser import HELP_WIDTH
from fredlib.header import HEADER_KEY, check_fields, count_examples, privacy_of
from fredlib.runtime.container import CRC, check_crc, open_tensors
from fredlib.runtime.errors import reading

#: Lists of names are cut after this many.
MOST_NAMES = 20
#: Settings that have a line of their own, or that only fredlib has use for.
UNLISTED = {
    *("data", "imported", "loss", "steps", "seed", "parameterization", "private", "schema"),
    *(
        "columns",
        "categories",
        "column_types",
        "offsets",
        "label_column",
        "label_offset",
        "divisor",
    ),
    *("classes", "class_numbers", "train_checksum", "train_sample", "train_signature"),
}
PRIVACY = {
    "none": "no guarantee",
    "guaranteed": "differentially private; see epsilon and delta among the settings",
    "unverified": "unverified: distil it again before you share it",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The file, and `--json`."""
    parser.set_defaults(command=info)
    parser.add_argument("file", metavar="FILE", help="a distilled set")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print JSON")


def info(file: str, as_json: bool) -> None:
    """Say what a file holds and how it was made."""
    path = Path(file).expanduser()
    with open_tensors(path, HEADER_KEY, framework="numpy") as (header, tensors):
        names = tensors.keys()
        shapes = {name: tensors.get_slice(name).get_shape() for name in names}
    check_crc(path, header)
    check_fields(path, header)
    with reading(path):
        facts = header | {
            "examples": count_examples(header, shapes),
            "bytes": path.stat().st_size,
            "privacy": privacy_of(header["settings"]),
            "tensors": shapes,
        }
        text = json.dumps(facts) if as_json else _in_columns(_describe(facts))
    print(text)


def _describe(facts: dict[str, Any]) -> dict[str, str]:
    """Each line's title and text. A line without text is left out."""
    settings = facts["settings"]
    count = "" if facts["examples"] is None else f"{facts['examples']:,} "
    shape = " x ".join(map(str, facts["shape"]))
    checksum = "checksum verified" if CRC in facts else "no checksum"
    tensors = facts["tensors"].items()
    told = UNLISTED | facts["form_settings"].keys()
    others = {
        name: value
        for name, value in settings.items()
        if name not in told and facts["recipe"].get(name) != value
    }
    return {
        "File": f"{facts['bytes']:,} bytes, format {facts['format']}, {checksum}",
        "Examples": f"{count}of shape {shape}",
        **_labels(facts),
        "Columns": _listed(settings.get("columns") or []),
        "Stored as": f"{facts['form']} ({_form_settings(facts)})",
        "Tensors": ", ".join(f"{name} {shape}" for name, shape in tensors),
        "Made": _origin(settings),
        "Settings": _pairs(others),
        "Train with": _pairs(facts["recipe"]),
        "Privacy": PRIVACY[facts["privacy"]],
        "Versions": ", ".join(f"{name} {number}" for name, number in facts["versions"].items()),
    }


def _labels(facts: dict[str, Any]) -> dict[str, str]:
    column = facts["settings"].get("label_column")
    where = "" if column is None else f", in the column {column}"
    if facts.get("fit", {}).get("target_scale"):
        return {"Labels": f"quantities (a regression){where}"}
    kind = "soft" if "fit/labels" in facts["tensors"] else "hard"
    classes = facts["classes"]
    return {"Labels": f"{kind}{where}", "Classes": f"{len(classes):,}: {_listed(classes)}"}


def _form_settings(facts: dict[str, Any]) -> str:
    if facts["form"] == "merged":
        return _listed([part["form"] for part in facts["form_settings"]["parts"]])
    return _pairs(facts["form_settings"])


def _origin(settings: dict[str, Any]) -> str:
    phrases = {
        "imported": "by importing {}",
        "data": "from {}",
        "loss": "with the loss {}",
        "steps": "in {} steps",
        "seed": "with seed {}",
    }
    said = [phrase.format(settings[name]) for name, phrase in phrases.items() if name in settings]
    return ", ".join(said)


def _listed(names: list[str]) -> str:
    shown = ", ".join(names[:MOST_NAMES])
    return shown if len(names) <= MOST_NAMES else f"{shown} and {len(names) - MOST_NAMES:,} more"


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in values.items()
    )


def _in_columns(lines: dict[str, str]) -> str:
    indent = 2 + max(len(title) for title in lines)
    wrapped = []
    for title, text in lines.items():
        wrapped += textwrap.wrap(
            _printable(text),
            HELP_WIDTH,
            initial_indent=title.ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
    return "\n".join(wrapped)


def _printable(text: str) -> str:
    """A name in a file may hold characters that a terminal would obey."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)

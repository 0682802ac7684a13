"""The short help of `fredlib distill`, and the defaults that a run really gets."""

import argparse
import dataclasses
import textwrap
from typing import Any

from fredlib.cli.flags import SOURCE_HELP
from fredlib.cli.parser import HELP_WIDTH
from fredlib.distillation.plan import Plan
from fredlib.parameterizations.rows import POINTS

USAGE = "fredlib distill SOURCE --out FILE [options]"
EXAMPLES = (
    "fredlib distill fashion-mnist-sample --minutes 1 --out small.safetensors",
    "fredlib distill photos/ --size 32 --bytes 30k --report --out small.safetensors",
    "fredlib distill table.csv --label-column outcome --out small.safetensors",
)
#: The flags of the short help. `{name}` stands for that setting's default.
COMMON_FLAGS = {
    "SOURCE": f"{SOURCE_HELP}; or a name such as mnist or cifar10",
    "--out FILE": "the file to write; --overwrite replaces it",
    "--ipc N": "budget, as this many examples per class ({ipc})",
    "--bytes SIZE": "or the largest size of the whole file, such as 30k",
    "--points N": f"or for a table, its rows in all (usually {POINTS})",
    "--steps N": "updates ({steps})",
    "--minutes N": "or as many updates as fill this time",
    "--size N": "resize images to this side",
    "--backbone NAME": "make the set for this pretrained timm model",
    "--label-column NAME": "a table's labels (the last column)",
    "--regression": "those labels are quantities, not classes",
    "--loss NAME": "what is matched ({loss})",
    "--parameterization NAME": "what is stored ({parameterization})",
    "--report": "score the set beside an image codec or k-means, and all the data",
    "--checkpoint FILE": "save the run here, and resume from here",
    "--seed N": "seed of every random draw ({seed})",
    "--device NAME": "cpu, cuda, cuda:1, ... (a GPU if there is one)",
    "--help-all": "every option, of every method",
}


def resolved_defaults() -> dict[str, str]:
    """The main settings of a run that is given no options, for images and for tables."""
    images = Plan.from_options({}).as_json()
    tables = Plan.from_options({}, table=True).as_json()
    described = {}
    packed = {loss: Plan.from_options({"loss": loss}).storage for loss in ("everyday", "compact")}
    for field in dataclasses.fields(packed["everyday"]):  # these have preferences of their own
        preferred = [
            f"{getattr(storage, field.name)} under {loss}"
            for loss, storage in packed.items()
            if field.default not in (None, getattr(storage, field.name))
        ]
        if preferred:
            described[field.name] = "; ".join([str(field.default), *preferred])
    for name in ("parameterization", "loss", "network", "steps", "seed", "ipc"):
        for_images = images.get(name, "by the data")
        for_tables = tables.get(name, "by the data")
        described[name] = str(for_images)
        if for_tables != for_images:
            described[name] += f"; tables: {for_tables}"
    return described


def short_help(summary: str) -> str:
    """About one screen: the common flags with their defaults, and three examples."""
    defaults = resolved_defaults()
    indent = 4 + max(len(flag) for flag in COMMON_FLAGS)
    lines = [f"usage: {USAGE}", "", f"{summary} Defaults are in brackets.", ""]
    for flag, text in COMMON_FLAGS.items():
        lines += textwrap.wrap(
            text.format(**defaults),
            HELP_WIDTH,
            initial_indent=f"  {flag}".ljust(indent),
            subsequent_indent=" " * indent,
        )
    lines += ["", "examples:", *(f"  {example}" for example in EXAMPLES)]
    return "\n".join(lines)


class _ShortHelp(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(short_help(parser.description or ""))
        parser.exit()


def add_help_flags(parser: argparse.ArgumentParser) -> None:
    """`--help` becomes the short help, and `--help-all` argparse's own."""
    helping = parser.add_argument_group("help", conflict_handler="resolve")
    no_value: dict[str, Any] = {"nargs": 0, "default": argparse.SUPPRESS}
    helping.add_argument("-h", "--help", action=_ShortHelp, help="the common options", **no_value)
    helping.add_argument("--help-all", action="help", help="every option")

"""The program's parser. A command's flags are added only when that command is asked for."""

import argparse
import textwrap
from collections.abc import Collection
from importlib.metadata import entry_points
from typing import Any, NoReturn

from fredlib.runtime.errors import FredlibError
from fredlib.runtime.version import __version__

SUMMARIES = {
    "distill": "Learn a small synthetic set and save it.",
    "evaluate": "Train networks on a distilled set and test them on real data.",
    "export": "Decode a distilled set into arrays, a table, pictures or MTT's tensors.",
    "merge": "Join several distilled sets into one file.",
    "import": "Convert a set that other code has saved, so that evaluate can score it.",
}
#: Other packages add commands here. Each names a module with `SUMMARY` and `add_arguments(parser)`.
GROUP = "fredlib.commands"


class _Formatter(argparse.HelpFormatter):
    """The same width on every terminal, and no break within a name such as `fashion-mnist`."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=80)

    def _split_lines(self, text: str, width: int) -> list[str]:
        return textwrap.wrap(text, width, break_on_hyphens=False)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(allow_abbrev=False, formatter_class=_Formatter, **keywords)

    def error(self, message: str) -> NoReturn:
        raise FredlibError(f"{message} (see {self.prog} --help)")


def build_parsers(only: Collection[str] | None = None) -> dict[str, argparse.ArgumentParser]:
    """The whole program's parser, as "fredlib", and each command's. `only` those get flags."""
    parser = _Parser(prog="fredlib", description="Distil a data set into a few numbers.")
    parser.add_argument("--version", action="version", version=__version__)
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    is_own = bool(only) and SUMMARIES.keys() >= set(only or ())
    added = {} if is_own else {entry.name: entry.load() for entry in entry_points(group=GROUP)}
    for name, summary in (SUMMARIES | {n: module.SUMMARY for n, module in added.items()}).items():
        command = choices.add_parser(name, help=summary, description=summary)
        if only is not None and name not in only:
            continue
        if name in added:
            added[name].add_arguments(command)
        else:
            from fredlib.cli.flags import ADDERS  # it imports PyTorch

            ADDERS[name](command)
    return {"fredlib": parser, **choices.choices}

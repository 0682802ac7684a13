"""The program's parser. A command's module is imported only when that command is asked for."""

import argparse
import importlib
import textwrap
from collections.abc import Collection
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any, NoReturn

from fredlib.runtime.errors import FredlibError
from fredlib.runtime.version import __version__

#: Each command's module in `fredlib.cli.commands`, and its summary.
COMMANDS = {
    "distill": ("distill", "Learn a small synthetic set and save it."),
    "evaluate": ("evaluate", "Train networks on a distilled set and test them on real data."),
    "info": ("info", "Say what a file holds and how it was made."),
    "show": ("show", "Write a picture of a distilled set."),
    "export": ("export", "Decode a distilled set into arrays, a table, pictures or MTT's tensors."),
    "merge": ("merge", "Join several distilled sets into one file."),
    "import": (
        "import_",
        "Convert a set that other code has saved, so that evaluate can score it.",
    ),
}
#: Other packages add commands here. Each names a module with `SUMMARY` and `add_arguments(parser)`.
GROUP = "fredlib.commands"
HELP_WIDTH = 80


class Formatter(argparse.RawDescriptionHelpFormatter):
    """The same width on every terminal, and no break within a name such as `fashion-mnist`."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=HELP_WIDTH)

    def _split_lines(self, text: str, width: int) -> list[str]:
        return textwrap.wrap(text, width, break_on_hyphens=False)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(allow_abbrev=False, formatter_class=Formatter, **keywords)

    def error(self, message: str) -> NoReturn:
        raise FredlibError(f"{message} (see {self.prog} --help)")


def build_parsers(only: Collection[str] | None = None) -> dict[str, argparse.ArgumentParser]:
    """The whole program's parser, as "fredlib", and each command's.

    With `only`, the other commands are listed but get no flags, which saves their imports.
    """
    parser = _Parser(prog="fredlib", description="Distil a data set into a few numbers.")
    parser.add_argument("--version", action="version", version=__version__)
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    wants_a_built_in = only and all(name in COMMANDS for name in only)
    installed = {} if wants_a_built_in else _installed_commands()
    summaries = {name: summary for name, (_, summary) in COMMANDS.items()}
    summaries |= {name: module.SUMMARY for name, module in installed.items()}
    for name, summary in summaries.items():
        command = choices.add_parser(name, help=summary, description=summary)
        if only is None or name in only:
            module = installed.get(name) or _built_in_command(name)
            module.add_arguments(command)
    return {"fredlib": parser, **choices.choices}


def _installed_commands() -> dict[str, ModuleType]:
    return {entry.name: entry.load() for entry in entry_points(group=GROUP)}


def _built_in_command(name: str) -> ModuleType:
    module, _ = COMMANDS[name]
    return importlib.import_module(f"fredlib.cli.commands.{module}")

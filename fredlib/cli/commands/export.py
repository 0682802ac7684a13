"""`fredlib export`."""

import argparse
from pathlib import Path

import fredlib
from fredlib.cli.outputs import check_not_an_input, user_path
from fredlib.distilled.exports import ENDINGS, FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The file, and where and how to write it."""
    parser.set_defaults(command=export)
    add = parser.add_argument
    add("file", metavar="FILE", type=user_path, help="a distilled set")
    add("out", metavar="OUT", type=user_path, help=f"a folder, or a file: {', '.join(ENDINGS)}")
    add("--format", choices=FORMATS, help="default: by the ending; png for a folder")
    add("--overwrite", action="store_true", help="replace an earlier export")


def export(file: Path, out: Path, format: str | None, overwrite: bool) -> None:
    """Decode a distilled set into arrays, a table, pictures or MTT's tensors."""
    check_not_an_input(out, file)
    small = fredlib.load_distilled(file)
    small.export(out, format, overwrite)
    print(f"{out}: {small}")

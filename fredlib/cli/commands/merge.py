"""`fredlib merge`."""

import argparse
from pathlib import Path

import fredlib
from fredlib.cli import outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The files, and the one to write."""
    parser.set_defaults(command=merge)
    parser.add_argument(
        "files", metavar="FILE", type=outputs.user_path, nargs="+", help="distilled sets"
    )
    outputs.add_output(parser)


def merge(files: list[Path], out: Path, overwrite: bool) -> None:
    """Join several distilled sets into one file."""
    outputs.check_output(out, overwrite, *files)
    outputs.save(fredlib.merge(files), out, overwrite)

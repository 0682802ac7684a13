"""A command's output file: its flags, its checks before the work, and saving it."""

import argparse
import os
import textwrap
from pathlib import Path

from fredlib.distilled import Distilled
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import already_exists


def user_path(text: str) -> Path:
    """A path as it was typed. A shell leaves the `~` in `--out=~/file`."""
    return Path(text).expanduser()


def add_output(parser: argparse.ArgumentParser) -> None:
    """`--out` and `--overwrite`."""
    parser.add_argument(
        "--out", metavar="FILE", type=user_path, required=True, help="the file to write"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace it if it exists")


def check_output(out: Path, overwrite: bool, *inputs: str | Path | None) -> None:
    """Refuse an output that could not be saved, before the work and not after it."""
    check_not_an_input(out, *inputs)
    nearest = next((parent for parent in out.resolve().parents if parent.exists()), out)
    in_writable_folder = nearest.is_dir() and os.access(nearest, os.W_OK)
    is_no_file = out.exists() and not out.is_file()
    if is_no_file or not in_writable_folder:
        raise FredlibError(f"cannot write {out}: it must be a file in a writable folder")
    if out.exists() and not overwrite:
        raise already_exists(out)


def check_not_an_input(out: Path, *inputs: str | Path | None) -> None:
    """Not even `--overwrite` replaces what the command reads."""
    if any(other and out.resolve() == Path(other).expanduser().resolve() for other in inputs):
        raise FredlibError(f"{out} is also an input of this command; write to another file")


def save(small: Distilled, out: Path, overwrite: bool) -> None:
    """Save the set, and say what was saved."""
    small.save(out, overwrite)
    print(f"{out}: {small}, {len(small.to_bytes()):,} bytes")
    if not small.is_regression:
        print(textwrap.shorten(f"Classes: {', '.join(small.classes)}", 200))

"""`fredlib show`."""

import argparse
from pathlib import Path

import fredlib
from fredlib.cli.outputs import check_not_an_input, user_path
from fredlib.distilled import pictures
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import creating


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The file, the picture, and how much it shows."""
    parser.set_defaults(command=show)
    add = parser.add_argument
    add("file", metavar="FILE", type=user_path, help="a distilled set")
    add("--out", metavar="PNG", type=user_path, help="the picture (default: FILE, ending in .png)")
    add("--overwrite", action="store_true", help="replace it if it exists")
    add("--rows", type=int, default=pictures.ROWS, help="classes to show (default: %(default)s)")
    add("--columns", type=int, default=pictures.COLUMNS, help="examples of each (%(default)s)")


def show(file: Path, out: Path | None, overwrite: bool, rows: int, columns: int) -> None:
    """Write a picture of a distilled set."""
    small = fredlib.load_distilled(file)
    out = out or file.with_suffix(".png")
    if out.suffix.lower() != ".png":
        raise FredlibError(f"the picture is a PNG file, so end its name in .png, not {out.name}")
    check_not_an_input(out, file)
    with creating(out, overwrite) as temporary:
        temporary.write_bytes(pictures.png_bytes(small.picture(rows, columns)))
    print(f"{out}: {small}")

"""`fredlib import`."""

import argparse
from pathlib import Path
from typing import Any

import fredlib
from fredlib.cli import outputs
from fredlib.evaluation.codes import CODES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The other code's files, and what they do not say about themselves."""
    parser.set_defaults(command=import_)
    add = parser.add_argument
    add("path", metavar="PATH", type=outputs.user_path, help="a .pt or .npz file, or a folder")
    outputs.add_output(parser)
    add("--code", choices=CODES, help="the code that made the set; evaluate then uses its recipe")
    add("--data", metavar="SOURCE", help="the real data, for class names, --code and --zca")
    add("--raw", action="store_true", help="the floats are on the data's scale, as pictures are")
    add("--labels", metavar="FILE", help="default: labels_best.pt beside the images")
    add("--run", type=int, help="which run of a res_*.pt (default: 0)")
    stated = parser.add_argument_group("what --code, --raw or an export's manifest leaves open")
    stated.add_argument("--mean", type=float, nargs="+", help="subtracted from 0-1 images")
    stated.add_argument("--std", type=float, nargs="+", help="what they were then divided by")
    stated.add_argument("--zca", action=argparse.BooleanOptionalAction, help="whitened as in MTT")
    stated.add_argument("--lr", type=float, help="the step size for training on the set")


def import_(path: Path, out: Path, overwrite: bool, **options: Any) -> None:
    """Convert a set that other code has saved, so that evaluate can score it."""
    outputs.check_output(out, overwrite, path, options["labels"], options["data"])
    outputs.save(fredlib.import_distilled(path, **options), out, overwrite)

"""Adds `fredlib bench` to the command line. It is imported by `--help`, so it must stay light."""

import argparse
import json
from typing import Any

from fredlib import FredlibError

SUMMARY = "Compare distillation methods on one data set, beside real examples."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The flags of `fredlib bench`."""
    from fredlib.evaluation import PROTOCOLS

    parser.set_defaults(command=_bench)
    parser.usage = "fredlib bench DATA [--losses A,B] [options]"
    parser.add_argument("data", metavar="DATA", help="a data set's name, or a path")

    add = parser.add_argument_group("what to compare; join several values by commas").add_argument
    add("--losses", metavar="A,B", help="default: the default loss")
    add("--parameterizations", metavar="A,B", help="default: each loss's usual one")
    add("--ipc", metavar="N,M", help="budgets in images per class")
    add("--bytes", metavar="N,M", help="budgets in bytes, such as 30k")

    add = parser.add_argument_group("equal for every method").add_argument
    add("--seeds", type=int, default=3, help="distillations of each method (default: 3)")
    add("--steps", type=int, help="default: each loss's own")
    add("--minutes", type=float, help="in place of --steps")
    add("--size", type=int, help="resize images to this side")
    add("--label-column", help="name or position of a table's labels")
    add("--tuning", action="store_true", help="score on validation data, not on the test split")
    add("--protocol", choices=PROTOCOLS, default="short", help="default: short")
    add("--networks", type=int, help="for each set, in place of the protocol's")
    add("--epochs", type=int, help="likewise")
    add(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="any other option of distill, such as -p width 32",
    )

    add = parser.add_argument_group("running").add_argument
    add("--out", metavar="NAME", help="also write NAME.csv, NAME.tex and NAME.png")
    add("--overwrite", action="store_true", help="replace those files")
    add("--dry-run", action="store_true", help="only say what it would cost")
    add("--device", help="auto (the default), cpu, cuda, cuda:1, ...")
    add("--workers", type=int, help="jobs at a time, in processes of their own")
    add("--slurm", nargs="*", metavar="NAME=VALUE", help="submit them, with these sbatch options")
    add("--publish", action="store_true", help="write the records to book/results, not to runs")


def _bench(
    out: str | None,
    overwrite: bool,
    parameters: list[tuple[str, str]],
    slurm: list[str] | None,
    **flags: Any,
) -> int:
    from fredbook.bench import bench, outputs
    from fredlib.cli.outputs import check_output

    for path in outputs.paths(out) if out else []:
        check_output(path, overwrite, flags["data"])
    options = {name.replace("-", "_"): _value(text) for name, text in parameters}
    for name in options.keys() & flags.keys():
        raise FredlibError(f"give {name} as --{name.replace('_', '-')}, not with -p")
    options |= {name: value for name, value in flags.items() if value is not None}
    if slurm is not None:
        from fredbook.experiments.slurm import read_slurm_options  # submitit needs a Unix

        options["slurm"] = read_slurm_options(slurm)
    found = bench(**options)
    if found is None:
        return 0
    print(found)
    if out and found.rows:
        found.save(out, overwrite)
    return 1 if found.failures else 0


def _value(text: str) -> Any:
    """A number, `true` or `false` as in JSON; anything else is text."""
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text

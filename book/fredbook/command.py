"""Adds `fredlib run` to the command line. It is imported by `--help`, so it must stay light."""

import argparse

SUMMARY = "Run a chapter's, a table's or a list's experiments, and write their records."


def add_arguments(sub: argparse.ArgumentParser) -> None:
    """The flags of `fredlib run`."""
    from fredbook.experiments.paper_tables import paper_tables
    from fredbook.experiments.profiles import PROFILES
    from fredbook.run import run

    sub.set_defaults(command=run)
    sub.usage = "fredlib run WHAT [options]"
    sub.add_argument(
        "experiments",
        metavar="WHAT",
        help="a chapter's name or notebook, a JSON file of experiments, JSON itself, "
        f"or one of: {', '.join(paper_tables())}",
    )
    sub.add_argument("--profile", choices=PROFILES, help="a chapter's profile (default: laptop)")
    sub.add_argument(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="another parameter of the chapter, as for papermill",
    )
    sub.add_argument(
        "--dry-run", action="store_true", help="only list what would run, and its cost"
    )
    sub.add_argument(
        "--workers",
        type=int,
        help="jobs at a time (default: one for each GPU, or else 1; 256 on Slurm)",
    )
    sub.add_argument(
        "--slurm",
        nargs="*",
        metavar="NAME=VALUE",
        help="submit job arrays, with these options of sbatch, such as gres=gpu:1 time=240",
    )
    sub.add_argument("--minutes", type=float, help="stop after this long; run again to resume")
    sub.add_argument("--archive", metavar="FILE.zip", help="also pack the finished records")
    sub.add_argument("--publish", action="store_true", help="write to book/results, not to runs")
    sub.add_argument(
        "--device", help="where to compute: auto (the default), cpu, cuda, cuda:1, ..."
    )

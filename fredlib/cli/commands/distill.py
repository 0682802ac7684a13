"""`fredlib distill`."""

import argparse
import functools
import time
from pathlib import Path
from typing import Any

import fredlib
from fredlib.cli import distill_help, flags, outputs
from fredlib.cli.sharing import shared
from fredlib.distillation.plan import option_owners
from fredlib.distillation.reading import read_source
from fredlib.runtime import processes
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.hardware import Hardware


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Its own flags, and one for every setting of every method."""
    parser.set_defaults(command=distill)
    parser.usage = distill_help.USAGE
    distill_help.add_help_flags(parser)
    flags.add_source(parser)
    outputs.add_output(parser)
    flags.add_report(parser)
    add = parser.add_argument
    add("--start-from", metavar="FILE", help="start from this set's examples")
    add("--checkpoint", metavar="FILE", help="save the run here, and resume from here")
    add("--regression", action="store_true", help="a table's labels are quantities")
    owners = {**option_owners(), "hardware": Hardware}
    flags.add_settings(parser, owners, distill_help.resolved_defaults())


@shared
def distill(source: str, out: Path, overwrite: bool, report: str | None, **options: Any) -> None:
    """Learn a small synthetic set and save it."""
    checkpoint = options["checkpoint"]
    # A repeated run may find its own result. Saving still refuses to replace any other content.
    is_repeated = bool(checkpoint) and outputs.user_path(checkpoint).exists()
    inputs = source, checkpoint, options["start_from"]
    processes.from_first(lambda: outputs.check_output(out, overwrite or is_repeated, *inputs))

    began = time.monotonic()
    data: Any = source
    # Both steps need the data, so they are read once, unless an earlier file says how.
    if report and not options["start_from"]:
        label_column, regression = options.pop("label_column"), bool(options["regression"])
        data, options = read_source(
            source, options, label_column=label_column, regression=regression
        )
    try:
        small = fredlib.distill(data, **options)
    except fredlib.Diverged as error:
        # torchrun ends the first process once another fails, so the others wait for its file.
        kept = processes.from_first(functools.partial(_keep_last_finite, error, out, overwrite))
        raise FredlibError(f"{error}. {kept}") from error
    processes.from_first(lambda: outputs.save(small, out, overwrite))

    if report:
        print(f"Reading and distilling took {time.monotonic() - began:,.0f} s.\n")
        same = {name: options[name] for name in (*Hardware.names(), "backbone")}
        print(fredlib.compare(small, data, protocol=report, **same))


def _keep_last_finite(error: "fredlib.Diverged", out: Path, overwrite: bool) -> str:
    """Save the last sound set of a diverged run beside `out`, and say where."""
    kept = out.with_name(f"{out.stem}.last-finite{out.suffix}")
    if kept.exists() and not overwrite:
        return f"{kept} exists, and is left as it was"
    error.distilled.save(kept, overwrite)
    return f"The last finite set is in {kept}"

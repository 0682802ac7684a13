"""`fredlib run`: find the experiments, say what they will cost, and work through them."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from fredbook.benchmark import training_rate
from fredbook.experiments import Experiment, Records, costs, queue
from fredbook.experiments.chapters import chapters, experiments_of
from fredbook.experiments.paper_tables import paper_tables
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.hardware import Hardware

#: FLOP/s that any machine should reach.
SLOWEST_RATE = 10e9


def run(
    experiments: str,
    minutes: float | None,
    archive: str | None,
    publish: bool,
    device: str | None,
    profile: str | None = None,
    parameters: Sequence[tuple[str, str]] = (),
    dry_run: bool = False,
    workers: int | None = None,
    slurm: Sequence[str] | None = None,
) -> int:
    """Run a chapter's, a table's or a list's experiments, and write their records."""
    if workers is not None and workers < 1:
        raise FredlibError(f"--workers must be at least 1, not {workers}")
    if minutes is not None and not minutes >= 0:
        raise FredlibError(f"--minutes must be at least 0, not {minutes}")
    deadline = time.monotonic() + 60 * (math.inf if minutes is None else minutes)
    sbatch = None
    if slurm is not None:
        from fredbook.experiments.slurm import read_slurm_options  # submitit needs a Unix

        sbatch = read_slurm_options(slurm)
    elsewhere = sbatch is not None or dry_run
    if not elsewhere:
        Hardware.of(device).torch_device()
    records = Records(device=device, mode="publish" if publish else "local")
    given = dict(parameters) | ({"profile": profile} if profile else {})
    expand = _expander(experiments, given, device)
    listed = expand()
    if archive:
        queue.check_archive_path(archive, listed)
    while True:
        todo = records.to_do(listed)
        print(forecast(listed, todo, records, elsewhere), flush=True)
        if dry_run:
            print(*(f"{experiment.name()}\n" for experiment in todo), sep="", end="")
            return 0
        left = (deadline - time.monotonic()) / 60
        outcome = queue.work_through(listed, records, left, workers, sbatch)
        if outcome.failed or outcome.waiting or not todo:
            break
        listed = expand()  # a chapter may define further experiments from these results
        if not records.to_do(listed):
            break
    if archive:
        queue.write_archive(listed, records, archive)
    print(outcome, *(f"failed: {name}: {why}" for name, why in outcome.reasons.items()), sep="\n")
    return 1 if outcome.failed else 0


def _expander(
    source: str, parameters: dict[str, str], device: str | None
) -> Callable[[], list[Experiment]]:
    tables = paper_tables()
    notebooks = chapters()
    if source in notebooks or source.endswith(".ipynb"):
        path = notebooks.get(source, Path(source).expanduser())
        return functools.partial(experiments_of, path, parameters, device)
    if parameters:
        raise FredlibError("--profile and -p are for chapters; a table or a list has no parameters")
    if source in tables:
        return tables[source].experiments
    if source.replace("-", "").isalnum() and not Path(source).exists():
        raise unknown("chapter or table", source, [*notebooks, *tables])
    return queue.read_list(source).copy


def forecast(
    listed: list[Experiment], todo: list[Experiment], records: Records, elsewhere: bool
) -> str:
    """How many jobs there are and what they will cost, here or on a machine `elsewhere`."""
    recorded = sum(1 for experiment in listed if records.find(experiment))
    lines = [f"Experiments: {len(listed)}, of which {recorded} recorded. Jobs to run: {len(todo)}."]
    again = records.to_make_again(todo)
    if again:
        lines += [f"Files that the book does not ship, and that are made again: {len(again)}."]
    cost = costs.estimate(again + todo)
    is_counted = cost.unknown < len(again + todo)
    if is_counted and cost.hours(SLOWEST_RATE) < 2 / 60:  # not worth measuring the rate
        lines += ["Estimated cost: under two minutes."]
    elif is_counted:
        if elsewhere and (records.device or "").startswith("cuda"):
            rate = costs.ASSUMED_GPU_RATE
            where = "of one GPU, at an assumed"
        else:
            rate = training_rate(records.device)
            where = "of this machine, at its"
        lines += [
            f"Estimated cost: {_duration(cost.hours(rate))} {where} {rate / 1e9:,.0f} GFLOP/s."
        ]
    if cost.unknown:
        lines += [f"Jobs whose arithmetic is not counted: {cost.unknown}."]
    if seconds := costs.seconds_in_the_book(todo):
        took = _duration(seconds / 3600)
        lines += [f"As many studies of their kinds took {took} on the book's schedules."]
    return "\n".join(lines)


def _duration(hours: float) -> str:
    if hours < 2 / 60:
        return "under two minutes"
    return f"{hours:,.0f} hours" if hours >= 2 else f"{60 * hours:.0f} minutes"

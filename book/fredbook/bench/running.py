"""`bench`: say what a comparison will cost, run what has no record yet, and read the results."""

from collections.abc import Sequence
from typing import Any

from fredbook.bench.design import Design, methods_of
from fredbook.bench.results import Bench, read_results
from fredbook.experiments import Experiment, Records, queue
from fredbook.run import forecast
from fredlib import FredlibError
from fredlib.runtime import progress
from fredlib.runtime.files import PathLike
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

#: Options of `distill` that the comparison sets itself, and the keyword that does so.
_AXES = {"loss": "losses", "parameterization": "parameterizations", "seed": "seeds"}


def bench(
    data: PathLike,
    losses: str | Sequence[str] | None = None,
    *,
    parameterizations: str | Sequence[str] | None = None,
    ipc: int | Sequence[int] | None = None,
    bytes: int | str | Sequence[int | str] | None = None,
    seeds: int = 3,
    protocol: str = "short",
    networks: int | None = None,
    epochs: int | None = None,
    device: str | None = None,
    workers: int | None = None,
    slurm: Json | None = None,
    publish: bool = False,
    dry_run: bool = False,
    records: Records | None = None,
    **options: Any,
) -> Bench | None:
    """Distil `data` by every combination of the methods, and score all sets alike.

    Finished runs are kept as records under `runs/`, so a repeated call only does what is missing.

    Args:
        data: The name of a data set, or a path.
        losses: Their names, as a list or joined by commas. By default, the default loss.
        parameterizations: Likewise. By default each loss has its usual one.
        ipc: Budgets in images per class.
        bytes: Budgets in bytes, such as `"30k"`, which `packed` takes.
        seeds: How many times each method distils.
        protocol: `standard`, `short` or `quick`.
        networks: For each set, in place of the protocol's.
        epochs: Likewise.
        device: Where to compute.
        workers: Run this many jobs at a time, in processes of their own.
        slurm: Submit the jobs, with these options of sbatch.
        publish: Write the records into the book's results.
        dry_run: Only print the cost, and return `None`.
        records: Where to find and keep the runs, in place of `device` and `publish`.
        **options: For every method, `steps` or `minutes` and any other option of `distill`. With
            `tuning=True` the sets are scored on validation data.
    """
    if not isinstance(data, str) and not hasattr(data, "__fspath__"):
        raise FredlibError("bench keeps records, so it needs the data's name or path; save them")
    for name, count in {"seeds": seeds, "workers": workers}.items():
        if count is not None and count < 1:
            raise FredlibError(f"{name} must be at least 1, not {count}")
    for name in options.keys() & _AXES.keys():
        raise FredlibError(f"bench takes {_AXES[name]}, not {name}")
    elsewhere = dry_run or slurm is not None
    if not elsewhere:
        Hardware.of(device).torch_device()

    budgets: list[Json] = [{"ipc": _number(each)} for each in _listed(ipc)]
    budgets += [{"bytes": _number(each)} for each in _listed(bytes)]
    axes = _listed(losses) or [None], _listed(parameterizations) or [None], budgets or [{}]
    methods = methods_of(str(data), *axes, seeds, options)
    records = records or Records(device=device, mode="publish" if publish else "local")
    scoring = {"protocol": protocol, "networks": networks, "epochs": epochs}
    design = Design(methods, {k: v for k, v in scoring.items() if v is not None}, records)

    listed = design.experiments()
    todo = records.to_do(listed) + design.expected_later()
    if todo or dry_run:
        print(forecast(listed, todo, records, elsewhere), flush=True)
    if dry_run:
        return None
    failures = _work(listed, records, workers, slurm)
    rivals = [each for each in design.experiments() if each.name() not in failures]
    failures |= _work(rivals, records, workers, slurm)
    return read_results(design, failures)


def _work(
    listed: list[Experiment], records: Records, workers: int | None, slurm: Json | None
) -> dict[str, str]:
    """Run those without a record. Returns the names of those that failed, each with its cause."""
    if workers is not None or slurm is not None:
        return queue.work_through(listed, records, None, workers, slurm).reasons
    # In this process, so that a loss which the caller has just registered is known.
    failures: dict[str, str] = {}
    todo = records.to_do(listed)
    for number in progress.steps("runs", len(todo)):
        experiment = todo[number]
        causes = [failures[each.name()] for each in experiment.needs() if each.name() in failures]
        if causes:
            failures[experiment.name()] = causes[0]
            continue
        try:
            records(experiment)
        except FredlibError as error:
            failures[experiment.name()] = str(error)
    return failures


def _listed(values: Any) -> list[Any]:
    """`None`, one value, a sequence, or text with commas, as a list."""
    if isinstance(values, str):
        return [each.strip() for each in values.split(",") if each.strip()]
    if values is None:
        return []
    return list(values) if isinstance(values, Sequence) else [values]


def _number(value: Any) -> Any:
    """Digits become a number. The settings check all else, and name what is wrong."""
    return int(value) if isinstance(value, str) and value.isdecimal() else value

"""Computes a chapter's missing records: first a forecast, then the data, then one bar."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from fredbook.benchmark import training_rate
from fredbook.experiments import costs
from fredbook.experiments.records import Experiment
from fredbook.experiments.sources import load_source
from fredlib.data import SOURCES, is_named
from fredlib.data.named import data_root
from fredlib.runtime import progress
from fredlib.runtime.errors import FredlibError

if TYPE_CHECKING:
    from fredbook.experiments.recorder import Records


def compute(experiments: list[Experiment], records: "Records") -> None:
    """Make the records that are missing. If none is, nothing is printed."""
    if not (todo := records.to_do(experiments)):
        return
    sources = list(dict.fromkeys(each for job in todo for each in _sources(job.settings())))
    names = ", ".join(dict.fromkeys(name for name, _ in sources))
    again = records.to_make_again(todo)
    print(f"Runs to compute: {len(todo)}. {_time(again + todo, records)}", flush=True)
    if again:
        print(f"That includes making {len(again)} files again, which the book does not ship.")
    if names:
        print(f"They need this data, which is read or fetched first: {names}.", flush=True)
    _check(sources)
    layout = "{percentage:3.0f}%|{bar:10}| {elapsed} so far, {desc}{postfix}"
    with tqdm(total=len(todo), bar_format=layout, mininterval=0.5, miniters=0) as bar:
        for number, job in enumerate(todo, 1):
            bar.set_postfix_str("", refresh=False)
            bar.set_description_str(f"run {number} of {len(todo)}: {job.kind} {job.label()}")
            with progress.told_to(bar.set_postfix_str):
                records(job)
            bar.update()


def _time(todo: list[Experiment], records: "Records") -> str:
    if records.profile.name == "quick":
        return "At the quick profile each takes seconds."
    cost = costs.estimate(todo)
    studies = costs.seconds_in_the_book(todo) / 3600
    hours = cost.hours(training_rate(records.device) if cost.flop else math.inf) + studies
    amount = f"{hours:,.1f} hours" if hours >= 2 else f"{60 * hours:.0f} minutes"
    amount = "under two minutes" if hours < 2 / 60 else f"about {amount}"
    if not cost.unknown:
        return f"In all they should take {amount} on this machine."
    return (
        f"In all they should take {amount}, and may take much longer: {cost.unknown} of them "
        "cannot be counted, and are guessed from the book's own runs or left out."
    )


def _sources(settings: Any, size: int | None = None) -> Iterator[tuple[str, int | None]]:
    """The named data sets in a record's key. A user's files were read to make the key."""
    if isinstance(settings, str) and is_named(settings):
        yield settings, size
    elif isinstance(settings, dict):
        for key, value in settings.items():
            yield from _sources(value, settings.get("size") if key == "data" else None)
    elif isinstance(settings, list | tuple):
        for value in settings:
            yield from _sources(value)


def _check(sources: list[tuple[str, int | None]]) -> None:
    missing = {}
    for name, size in sources:
        if "-c-stand-in" in name or (data_root() / f"{name}.npz").exists():
            continue  # a stand-in is generated from its clean set
        whole = ":" not in name and SOURCES[name].corrupted
        try:
            load_source(f"{name}:fog:1" if whole else name, size)
        except FredlibError as error:
            missing[name] = f"- {error}"
    if missing:
        lines = "\n".join(missing.values())
        raise FredlibError(f"nothing was run, as data is missing: {', '.join(missing)}.\n{lines}")

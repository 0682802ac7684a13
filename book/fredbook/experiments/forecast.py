"""Computes a chapter's missing records: first a forecast, then the data, then one bar."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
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


@contextmanager
def status_line() -> Iterator[Callable[[str], object]]:
    """Gives the function that draws the bar. `report.begin` puts a notebook's own in its place."""
    yield lambda text: print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)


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
    with status_line() as show:
        _check(sources)
        _run(todo, records, show)


def _run(todo: list[Experiment], records: "Records", show: Callable[[str], object]) -> None:
    def draw(text: str) -> None:
        if text.strip():
            show(text.strip())

    layout = "{percentage:3.0f}%|{bar:10}| {elapsed} so far, {desc}{postfix}"
    screen: Any = SimpleNamespace(write=draw, encoding="utf-8")
    with tqdm(total=len(todo), bar_format=layout, file=screen, position=0) as bar:
        for number, job in enumerate(todo, 1):
            bar.set_postfix_str("", refresh=False)
            bar.set_description_str(f"run {number} of {len(todo)}: {job.kind} {job.label()}")
            with progress.told_to(bar.set_postfix_str):
                records(job)
            bar.update()


def _time(todo: list[Experiment], records: "Records") -> str:
    """A figure only for what is counted from the runs' own settings."""
    if records.profile.name == "quick":
        return "The quick profile makes no forecast."
    cost = costs.estimate(todo)
    hours = cost.hours(training_rate(records.device) if cost.flop else math.inf)
    is_brief = hours < 2 / 60
    amount = f"about {hours:,.1f} hours" if hours >= 2 else f"about {60 * hours:.0f} minutes"
    if not cost.unknown:
        amount = "under two minutes" if is_brief else amount
        return f"In all they should take {amount} on this machine."
    if is_brief:
        return "Their time cannot be forecast, so watch the progress below."
    return (
        f"The time of {cost.unknown} of them cannot be forecast. "
        f"The others should take {amount} on this machine."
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

"""Works through a list of experiments for a given time, and picks up where it stopped."""

import json
import math
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fredbook.experiments.jobs import last_words
from fredbook.experiments.kinds import from_spec
from fredbook.experiments.local import run_locally
from fredbook.experiments.recorder import Records
from fredbook.experiments.records import Experiment
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike, replacing
from fredlib.runtime.settings import Json


@dataclass
class Outcome:
    """What became of each experiment in a list."""

    finished: list[Experiment] = field(default_factory=list)
    failed: list[Experiment] = field(default_factory=list)
    waiting: list[Experiment] = field(default_factory=list)
    #: A failed experiment's name -> why
    reasons: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return (
            f"{len(self.finished)} finished, {len(self.failed)} failed, {len(self.waiting)} to go"
        )


def read_list(source: str) -> list[Experiment]:
    """Experiments from JSON, or from a file of JSON: one description or a list of them."""
    try:
        is_json = source.lstrip().startswith(("[", "{"))
        specs = json.loads(source if is_json else Path(source).read_bytes())
    except (OSError, ValueError) as error:
        raise FredlibError(f"cannot read the list of experiments: {error}") from error
    return [from_spec(spec) for spec in (specs if isinstance(specs, list) else [specs])]


def work_through(
    experiments: list[Experiment],
    records: Records,
    minutes: float | None,
    workers: int | None = None,
    slurm: Json | None = None,
) -> Outcome:
    """Run each experiment that has no record as a job: here, or with `slurm`'s sbatch options.

    A failure does not stop the others. When time is up the running ones are killed; the next call
    resumes them from their checkpoints.
    """
    deadline = time.monotonic() + 60 * (math.inf if minutes is None else minutes)
    todo = records.to_do(experiments)
    if slurm is None or not todo:
        ended = run_locally(todo, records, deadline, workers)
    else:
        from fredbook.experiments.slurm import run_on_slurm  # submitit needs a Unix

        ended = run_on_slurm(todo, records, deadline, workers, slurm)
    if records.mode == "publish":
        for experiment in records.to_do(todo):
            records.shelve(experiment)
    outcome = Outcome()
    for experiment in experiments:
        causes = [each.name() for each in records.to_do([experiment])]
        if not causes:
            outcome.finished.append(experiment)
        elif failed := [name for name in causes if name in ended]:
            outcome.failed.append(experiment)
            outcome.reasons[experiment.name()] = last_words(ended[failed[0]])
        else:
            outcome.waiting.append(experiment)
    return outcome


def check_archive_path(path: PathLike, experiments: list[Experiment]) -> None:
    """An archive grows from one slice to the next, so only one of the same list is replaced."""
    if not Path(path).exists():
        return
    ours = {experiment.name() for experiment in with_needs(experiments)}
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as zipped:
        if all(name.rpartition(".")[0] in ours for name in zipped.namelist()):
            return
    raise FredlibError(f"{path} exists, and is not an archive of this list; name another file")


def with_needs(experiments: list[Experiment]) -> list[Experiment]:
    """The experiments and all that they build on, each once."""
    every = (each for one in experiments for each in (*with_needs(one.needs()), one))
    return list({each.name(): each for each in every}.values())


def write_archive(experiments: list[Experiment], records: Records, path: PathLike) -> None:
    """Zip the records that exist, with those they build on, as `book/results` lays them out."""
    files: dict[str, Path] = {}
    for experiment in with_needs(experiments):
        if record := records.find(experiment):
            for file in record.path.parent.glob(f"{record.path.stem}.*"):
                files[f"{experiment.kind}/{file.name}"] = file
    with (
        replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as zipped,
    ):
        for name in sorted(files):
            zipped.write(files[name], name)

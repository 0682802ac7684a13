"""Finds an experiment's record, or else runs the experiment and writes one."""

import json
import logging
import os
import shlex
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fredbook.experiments import forecast
from fredbook.experiments.profiles import Profile
from fredbook.experiments.records import (
    Experiment,
    Record,
    Workspace,
    each_experiment,
    published_folder,
    runs_folder,
    work_folder,
)
from fredbook.experiments.sittings import read_sittings, sitting, total
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.files import replacing_folder, write_bytes, write_json

RECORD_FORMAT = 1
#: What `$FREDLIB_RECORDS` can say about a record that the book lacks.
MODES = {
    "local": "compute it into runs/",
    "require": "stop with the command that makes it",
    "publish": "compute it into book/results/",
}
#: If this variable names a file, experiments are only listed there, and none is computed.
LISTING = "FREDLIB_LISTING"

logger = logging.getLogger(__name__)


def _shelf(experiment: "Experiment") -> Path:
    return published_folder() / "unfinished" / experiment.name()


def _made_again_at(experiment: Experiment) -> Path:
    return runs_folder() / "records" / f"{experiment.name()}.json"


class Records:
    """`Records(profile)(experiment)` returns the book's record, or else runs the experiment.

    With `rerun`, and always at the `quick` profile, each experiment is computed afresh, once.
    """

    def __init__(
        self,
        profile: str = "laptop",
        rerun: bool = False,
        device: str | None = None,
        mode: str | None = None,
    ) -> None:
        if not isinstance(rerun, bool):  # papermill passes `-p rerun false` as text
            raise FredlibError(f"rerun must be True or False, not {rerun!r}")
        self.profile = Profile(profile)
        self.device = device
        self.rerun = rerun or profile == "quick"
        self.mode = mode or os.environ.get("FREDLIB_RECORDS") or "local"
        if self.mode not in MODES:
            raise unknown("FREDLIB_RECORDS", self.mode, MODES)
        publish = self.mode == "publish" and profile != "quick"
        self.folder = published_folder() if publish else runs_folder() / "records"
        self._fresh: dict[str, Record] = {}

    def __call__(self, experiment: Experiment) -> Record:
        if listing := os.environ.get(LISTING):
            with Path(listing).open("a", encoding="utf-8") as file:
                print(json.dumps(experiment.spec()), file=file)
            blank = Record(self.folder / f"{experiment.name()}.json", experiment.settings(), {}, {})
            return Records(mode="local").find(experiment) or blank
        record = self.find(experiment) or self._make(experiment)
        return replace(record, make_again=partial(self._make_again, experiment))

    def _make(self, experiment: Experiment) -> Record:
        if self.mode == "require" and not self.rerun:
            spec = json.dumps(experiment.spec())
            raise FredlibError(
                f"the book has no record {experiment.name()}; make it with\n"
                f"  fredlib run --publish {shlex.quote(spec)}"
            )
        for needed in experiment.needs():
            self(needed)
        lock = self.lock(experiment)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            self.assist(experiment)
            lock.acquire()
        try:
            if record := self.find(experiment):
                return record
            record = self._fresh[experiment.name()] = self._compute(experiment, self.folder)
            return record
        finally:
            lock.release()

    def _make_again(self, experiment: Experiment, suffix: str) -> Record:
        """A local run, for a file that is absent. The published record stays as it is."""
        name = experiment.name()
        if self.mode == "require":
            raise FredlibError(
                f"the book has the record {name}, but does not ship its {suffix} file; "
                "run without FREDLIB_RECORDS=require to make it again"
            )
        folder = runs_folder() / "records"
        path = _made_again_at(experiment)
        with self.lock(experiment):
            if path.exists() and path.with_suffix(suffix).exists():
                return Record.read(path)
            logger.warning(
                "The %s file of %s is absent, so it is made again, into %s. It may differ "
                "slightly from the one that was recorded.",
                suffix,
                name,
                folder,
            )
            return self._compute(experiment, folder)

    def all(self, experiments: Any) -> Any:
        """The records of all the experiments in nested dicts, lists and tuples, nested alike.

        If any must be computed, it first says how many and for how long, and checks their data.
        """
        if not os.environ.get(LISTING) and (self.rerun or self.mode != "require"):
            asked: list[Experiment] = []
            each_experiment(experiments, asked.append)
            forecast.compute(asked, self)
        return each_experiment(experiments, self)

    def find(self, experiment: Experiment) -> Record | None:
        """The record, if it can be had without computing."""
        name = experiment.name()
        if self.rerun or name in self._fresh:
            return self._fresh.get(name)
        folders = [published_folder()] + ([self.folder] if self.mode == "local" else [])
        paths = (folder / f"{name}.json" for folder in folders)
        return next((Record.read(path) for path in paths if path.exists()), None)

    def to_do(self, experiments: list[Experiment]) -> list[Experiment]:
        """Those without a record, each once and after what it needs."""
        found: dict[str, Experiment] = {}
        for experiment in experiments:
            if not self.find(experiment):
                for each in [*self.to_do(experiment.needs()), experiment]:
                    found[each.name()] = each
        return list(found.values())

    def to_make_again(self, todo: list[Experiment]) -> list[Experiment]:
        """Recorded experiments whose large file is absent, though one of `todo` needs it."""
        found: dict[str, Experiment] = {}
        for experiment in todo:
            for needed in experiment.needs():
                record = self.find(needed)
                if record is None or needed.large_file is None:
                    continue
                places = record.path, _made_again_at(needed)
                if not any(path.with_suffix(needed.large_file).exists() for path in places):
                    found[needed.name()] = needed
        return list(found.values())

    def lock(self, experiment: Experiment) -> FileLock:
        """Held while the experiment runs, so that two workers never both run it."""
        path = runs_folder() / "work" / f"{experiment.name()}.lock"
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(path)

    def assist(self, experiment: Experiment) -> None:
        """Compute those parts of a running experiment that no other process has taken."""
        workspace = Workspace(work_folder(experiment), self)
        for number in range(experiment.part_count()):
            with suppress(Timeout), workspace.part_lock(number).acquire(blocking=False):
                # In this order, because a run writes its record before it deletes its parts.
                if not workspace.part_file(number).exists() and not self.find(experiment):
                    with sitting(workspace.folder, self.device):
                        results = experiment.run_part(workspace, number)
                        write_json(workspace.part_file(number), results)

    def shelve(self, experiment: Experiment) -> None:
        """Copy an unfinished run into the book's results, so that it can go on anywhere."""
        if work_folder(experiment).exists():
            with replacing_folder(_shelf(experiment)) as new:
                half_written = shutil.ignore_patterns(".*")
                shutil.copytree(
                    work_folder(experiment), new, ignore=half_written, dirs_exist_ok=True
                )

    def _compute(self, experiment: Experiment, folder: Path) -> Record:
        name = experiment.name()
        workspace = Workspace(work_folder(experiment), self)
        if not (self.rerun or workspace.folder.exists()) and _shelf(experiment).exists():
            shutil.copytree(_shelf(experiment), workspace.folder)
        with sitting(workspace.folder, "cpu" if experiment.on_cpu else self.device):
            results = experiment.run(workspace)
        sittings = read_sittings(workspace.folder)
        made = sittings[-1] | {
            "data_checksums": workspace.checksums,
            "seconds": total(sittings, "seconds"),
            "cpu_seconds": total(sittings, "cpu_seconds"),
            "resumed": len(sittings) > 1,
            "sittings": sittings,
        }
        path = folder / f"{name}.json"
        for suffix, content in workspace.attachments.items():
            write_bytes(path.with_suffix(suffix), content)
        parts = {"settings": experiment.settings(), "results": results, "provenance": made}
        write_json(path, {"format": RECORD_FORMAT, "kind": experiment.kind, **parts})
        shutil.rmtree(workspace.folder, ignore_errors=True)
        if folder == published_folder():
            shutil.rmtree(_shelf(experiment), ignore_errors=True)
        return Record.read(path)

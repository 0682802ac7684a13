"""Records: each experiment's settings and results, computed once and then read back."""

import json
import os
import re
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from filelock import FileLock, Timeout

from fredbook.experiments.profiles import Profile
from fredbook.experiments.provenance import checkout
from fredbook.experiments.sittings import UNKNOWN, read_sittings, sitting, total
from fredbook.experiments.sources import load_source
from fredlib.data import Dataset
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.files import replacing_folder, write_bytes, write_json
from fredlib.runtime.settings import Json, fingerprint

RECORD_FORMAT = 1
#: What `$FREDLIB_RECORDS` can say about a record that the book lacks.
MODES = {
    "local": "compute it into runs/",
    "require": "stop with the command that makes it",
    "publish": "compute it into book/results/",
}
#: If this variable names a file, experiments are only listed there, and none is computed.
LISTING = "FREDLIB_LISTING"


def published_folder() -> Path:
    """`$FREDLIB_RESULTS`, by default the checkout's `book/results`."""
    return Path(os.environ.get("FREDLIB_RESULTS") or (checkout() or Path()) / "book" / "results")


def runs_folder() -> Path:
    """`$FREDLIB_RUNS`, by default the checkout's `runs`, which git ignores."""
    return Path(os.environ.get("FREDLIB_RUNS") or (checkout() or Path()) / "runs")


def work_folder(experiment: "Experiment") -> Path:
    """Where an unfinished experiment keeps its checkpoints and the log of its sittings."""
    return runs_folder() / "work" / experiment.name()


def _shelf(experiment: "Experiment") -> Path:
    return published_folder() / "unfinished" / experiment.name()


@dataclass
class Workspace:
    """What a running experiment may use."""

    #: For its checkpoints. It outlives a killed run and is deleted after a finished one.
    folder: Path
    #: For the records of experiments that it builds on, and the device.
    records: "Records"

    def __post_init__(self) -> None:
        self.checksums: dict[str, str] = {}
        self.attachments: dict[str, bytes] = {}
        #: What the parts of one sitting share, so that it is loaded once.
        self.memory: dict[str, Any] = {}

    def load(
        self, source: str, size: int | None = None, label_column: str | None = None
    ) -> Dataset:
        """Load a data set, and note its checksum in the record."""
        data = load_source(source, size, label_column)
        self.checksums[data.name] = data.checksum
        return data

    def attach(self, suffix: str, content: bytes) -> None:
        """Keep a small file beside the record; `Record.file(suffix)` finds it."""
        self.attachments[suffix] = content

    def part_file(self, number: int) -> Path:
        """Where the results of a finished part are."""
        return self.folder / f"part-{number}.json"

    def part_lock(self, number: int) -> FileLock:
        """Held by the process that computes a part. It lies beside the folder and outlives it."""
        return FileLock(self.folder.with_name(f"{self.folder.name}.{number}.lock"))

    def parts(self, experiment: "Experiment") -> list[Json]:
        """The results of all its parts. Those that another process is computing are waited for."""
        numbers = range(experiment.part_count())
        for patience in (0, -1):  # first the parts that are free, then the others
            for number in numbers:
                with suppress(Timeout), self.part_lock(number).acquire(patience):
                    if not self.part_file(number).exists():
                        write_json(self.part_file(number), experiment.run_part(self, number))
        return [json.loads(self.part_file(number).read_bytes()) for number in numbers]


class Experiment(ABC):
    """Something worth recording. Building one is cheap and needs no named data set."""

    #: The folder of its records, and its name in a list of experiments.
    kind: ClassVar[str]
    #: Whether it runs on the CPU whatever the device, as a measurement of the CPU must.
    on_cpu: ClassVar[bool] = False

    @abstractmethod
    def arguments(self) -> Json:
        """JSON keywords that rebuild this experiment."""

    @abstractmethod
    def settings(self) -> Json:
        """The record's key: every setting with its default filled in, and the code's revisions."""

    @abstractmethod
    def run(self, workspace: Workspace) -> Json:
        """Compute the results."""

    def needs(self) -> list["Experiment"]:
        """Experiments whose records `run` reads. They are made first, and timed by themselves."""
        return []

    def part_count(self) -> int:
        """How many independent parts it has. Several processes can share them out."""
        return 0

    def run_part(self, workspace: Workspace, number: int) -> Json:
        """Compute one part. `run` gets them all from `Workspace.parts`."""
        raise NotImplementedError

    def spec(self) -> Json:
        """Its entry in a list of experiments."""
        return {"kind": self.kind, **self.arguments()}

    def label(self) -> str:
        """A readable start for the record's file name."""
        return str(self.settings().get("data", self.kind))

    def name(self) -> str:
        """The record's path within a results folder, without the suffix."""
        label = re.sub(r"[^a-z0-9]+", "-", self.label().lower()).strip("-")[:60]
        return f"{self.kind}/{label}-{fingerprint(self.settings())}"


@dataclass(frozen=True, repr=False)
class Record:
    """A finished experiment. `record["name"]` is one of its results."""

    path: Path
    settings: Json
    results: Json
    provenance: Json

    @classmethod
    def read(cls, path: Path) -> "Record":
        """Read a record's JSON file."""
        try:
            content = json.loads(path.read_bytes())
            return cls(path, content["settings"], content["results"], content["provenance"])
        except (ValueError, KeyError, TypeError) as error:
            raise FredlibError(
                f"the record {path} is damaged; delete it to run it again"
            ) from error

    def __getitem__(self, name: str) -> Any:
        return self.results[name]

    def __repr__(self) -> str:
        return f"Record({self.path.stem})"

    @property
    def sittings(self) -> list[Json]:
        """The commit, date, versions, hardware and seconds of each stretch of work on the run.

        A record without this list describes its last sitting alone, so if it was resumed, the work
        before that is one entry whose values are all `None`.
        """
        made = self.provenance
        last = {name: made.get(name) for name in UNKNOWN}
        return made.get("sittings") or ([UNKNOWN, last] if made.get("resumed") else [last])

    @property
    def seconds(self) -> float | None:
        """The time of all sittings on the clock, or `None` if some of it is unknown."""
        return total(self.sittings, "seconds")

    def file(self, suffix: str) -> Path:
        """A file that the experiment attached."""
        return self.path.with_suffix(suffix)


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
        self.profile, self.device = Profile(profile), device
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
        if record := self.find(experiment):
            return record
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
            return self.find(experiment) or self._compute(experiment)
        finally:
            lock.release()

    def all(self, experiments: Any) -> Any:
        """The records of all the experiments in nested dicts, lists and tuples, nested alike.

        If any must be computed, it first says how many and for how long, and checks their data.
        """
        from fredbook.experiments import forecast  # it imports every kind of experiment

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
                partial = shutil.ignore_patterns(".*")
                shutil.copytree(work_folder(experiment), new, ignore=partial, dirs_exist_ok=True)

    def _compute(self, experiment: Experiment) -> Record:
        name, workspace = experiment.name(), Workspace(work_folder(experiment), self)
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
        path = self.folder / f"{name}.json"
        for suffix, content in workspace.attachments.items():
            write_bytes(path.with_suffix(suffix), content)
        parts = {"settings": experiment.settings(), "results": results, "provenance": made}
        write_json(path, {"format": RECORD_FORMAT, "kind": experiment.kind, **parts})
        shutil.rmtree(workspace.folder, ignore_errors=True)
        if self.folder == published_folder():
            shutil.rmtree(_shelf(experiment), ignore_errors=True)
        self._fresh[name] = Record.read(path)
        return self._fresh[name]


def each_experiment(nested: Any, function: Callable[[Experiment], Any]) -> Any:
    """`function` of every experiment in nested dicts, lists and tuples, nested alike."""
    if isinstance(nested, Experiment):
        return function(nested)
    if isinstance(nested, Mapping):
        return {key: each_experiment(value, function) for key, value in nested.items()}
    if isinstance(nested, list | tuple):
        return [each_experiment(value, function) for value in nested]
    raise FredlibError(f"expected experiments in dicts, lists or tuples, not {nested!r}")

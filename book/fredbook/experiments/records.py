"""Records: each experiment's settings and results, computed once and then read back."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from filelock import FileLock, Timeout

from fredbook.experiments.provenance import checkout
from fredbook.experiments.sittings import UNKNOWN, total
from fredbook.experiments.sources import load_source
from fredlib.data import Dataset
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import write_json
from fredlib.runtime.settings import Json, fingerprint

if TYPE_CHECKING:
    from fredbook.experiments.recorder import Records


def published_folder() -> Path:
    """`$FREDLIB_RESULTS`, by default the checkout's `book/results`."""
    return Path(os.environ.get("FREDLIB_RESULTS") or (checkout() or Path()) / "book" / "results")


def runs_folder() -> Path:
    """`$FREDLIB_RUNS`, by default the checkout's `runs`, which git ignores."""
    return Path(os.environ.get("FREDLIB_RUNS") or (checkout() or Path()) / "runs")


def work_folder(experiment: "Experiment") -> Path:
    """Where an unfinished experiment keeps its checkpoints and the log of its sittings."""
    return runs_folder() / "work" / experiment.name()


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
    #: The suffix of a large file that others build on, and that the book may not ship.
    large_file: ClassVar[str | None] = None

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
    #: Runs the experiment again, for a file with this suffix that is absent. `Records` sets it.
    make_again: Callable[[str], "Record"] | None = field(default=None, compare=False)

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
        """A file that the experiment attached. One that the book does not ship is made again."""
        return self.with_file(suffix).path.with_suffix(suffix)

    def with_file(self, suffix: str) -> "Record":
        """This record if that file lies beside it, or else the record of a new run that has it."""
        path = self.path.with_suffix(suffix)
        if path.exists():
            return self
        if self.make_again is None:
            raise FredlibError(f"{path} is absent; ask `Records` for its record to make it again")
        return self.make_again(suffix)


def each_experiment(nested: Any, function: Callable[[Experiment], Any]) -> Any:
    """`function` of every experiment in nested dicts, lists and tuples, nested alike."""
    if isinstance(nested, Experiment):
        return function(nested)
    if isinstance(nested, Mapping):
        return {key: each_experiment(value, function) for key, value in nested.items()}
    if isinstance(nested, list | tuple):
        return [each_experiment(value, function) for value in nested]
    raise FredlibError(f"expected experiments in dicts, lists or tuples, not {nested!r}")

"""The two experiments behind every accuracy: distil a set, and score it."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

from fredbook.experiments.records import Experiment, Record, Workspace
from fredbook.experiments.sources import holds_table, identify_data, load_source
from fredlib import evaluation
from fredlib.data import Dataset
from fredlib.distillation import distill
from fredlib.distillation.plan import Plan, RunSettings, check_options
from fredlib.distillation.presets import expand_preset
from fredlib.distilled import Distilled, load_distilled
from fredlib.evaluation import Protocol, score_full_data, score_networks
from fredlib.evaluation.rivals import sizes_of
from fredlib.evaluation.scores import Evaluation, Score
from fredlib.losses.elbo import AUTOENCODER_OPTIONS, ElboSettings
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

if TYPE_CHECKING:
    pass

#: A running distillation's file in its working folder.
CHECKPOINT = "checkpoint.safetensors"


class Distillation(Experiment):
    """One call of `distill`. The set and its loss curve are kept beside the record.

    With `tuning`, a sixth of the training split is held out and stands in for the test split.
    """

    kind = "distillation"
    large_file = ".safetensors"

    def __init__(
        self,
        data: str,
        tuning: bool = False,
        label_column: str | int | None = None,
        **options: object,
    ) -> None:
        self.data = str(data)
        self.tuning = tuning
        self.options = options
        self.label_column = None if label_column is None else str(label_column)
        check_options(options)
        size = RunSettings.from_options(expand_preset(options, self.data)).size
        #: The arguments of `load_source`.
        self.source = self.data, size, self.label_column
        self.plan = Plan.from_options(options, self.data, table=holds_table(*self.source))

    def arguments(self) -> Json:
        labels = {} if self.label_column is None else {"label_column": self.label_column}
        return {"data": self.data, "tuning": self.tuning, **labels, **self.options}

    def settings(self) -> Json:
        method = self.plan.as_json() | {"revisions": self.plan.revisions()}
        return identify_data(*self.source) | {"tuning": self.tuning} | method

    def label(self) -> str:
        run = self.plan.run
        return f"{super().label()} {run.parameterization} {'start' if run.steps == 0 else run.loss}"

    def untrained(self) -> "Distillation":
        """The set that this run starts from. A kernel loss still picks it and labels it."""
        if "points" in [*self.plan.loss.names(), *self.plan.storage.names()]:
            return self._with(self.plan.as_json() | {"steps": 0, "minutes": None})
        stored = self.plan.storage.as_json() | {"parameterization": self.plan.run.parameterization}
        return self._baseline(**stored, steps=0)

    def as_pixels(self) -> "Distillation":
        """Pixels at the same budget, loss and schedule, with their own default learning rate."""
        run = self.plan.run
        options = self.plan.as_json()
        if isinstance(self.plan.loss, ElboSettings) and self.plan.loss.is_latent:
            return self._with(options | dict.fromkeys([*AUTOENCODER_OPTIONS, "lr"]))
        if run.parameterization == "pixels":
            return self
        schedule = {"loss": run.loss, "steps": run.steps, "minutes": run.minutes}
        return self._baseline(**schedule, **self.plan.loss.as_json(), init=self.plan.storage.init)

    def coreset(self, init: str, **options: object) -> "Distillation":
        """Real examples at the same budget, chosen at `"random"` or by `"herding"`.

        A budget in `points` is rounded up to equal classes, which are counted from the data.
        """
        if points := self.plan.as_json().get("points"):
            options = {"ipc": math.ceil(points / len(load_source(*self.source).classes))} | options
        return self._baseline(init=init, steps=0, **options)

    def _with(self, options: Json) -> "Distillation":
        given = {name: value for name, value in options.items() if value is not None}
        return Distillation(self.data, self.tuning, self.label_column, **given)

    def _baseline(self, **options: object) -> "Distillation":
        run = self.plan.run
        same = self.plan.architecture.as_json() | {"augment": run.augment, "zca": run.zca}
        same |= {"parameterization": "pixels", "ipc": self.plan.storage.ipc, "seed": run.seed}
        # An untrained set is the same under any loss; naming one gives it one record.
        return self._with(same | {"size": run.size, "loss": "dm"} | options)

    def dataset(self, workspace: Workspace) -> Dataset:
        """The data, with the validation split in place of the test split when tuning."""
        data = workspace.load(*self.source)
        return data.for_tuning() if self.tuning else data

    def steps(self) -> int | None:
        """How many steps it takes, unless it runs for a given time."""
        return self.plan.run.steps

    def run(self, workspace: Workspace) -> Json:
        return self._distill(workspace)

    def _distill(self, workspace: Workspace, until: int | None = None) -> Json:
        checkpoint = workspace.folder / CHECKPOINT
        device = workspace.records.device
        options: Json = {"checkpoint": checkpoint, "device": device, **self.options}
        small = distill(self.dataset(workspace), until=until, **options)
        workspace.attach(".safetensors", small.to_bytes())
        curve = [float(f"{value:.4g}") for value in small.losses]
        workspace.attach(".losses", json.dumps(curve, separators=(",", ":")).encode())
        return {
            "examples": len(small.decode()[1]),
            "numbers": small.numbers(),
            "bytes": len(small.to_bytes()),
            "set_checksum": small.checksum,
            "resolved": small.settings,
            "recipe": small.recipe,
        }


def distilled_set(record: Record) -> Distilled:
    """The set of a `Distillation`'s record, with its loss curve."""
    record = record.with_file(".safetensors")
    small = load_distilled(record.file(".safetensors"))
    small.losses.extend(json.loads(record.file(".losses").read_bytes()))
    return small


class Trial(Experiment):
    """One call of `evaluate` on a `Distillation`'s set. Each network is a part of its own.

    `engine` is part of the key only when it is given, which a comparison of engines does.
    """

    kind = "trial"
    scores = staticmethod(score_networks)

    def __init__(
        self, distillation: Distillation | Json, engine: str | None = None, **options: object
    ) -> None:
        if not isinstance(distillation, Distillation):
            distillation = Distillation(**distillation)
        self.distillation = distillation
        self.engine = engine
        self.options = options
        self.protocol = Protocol.resolve(options)

    def arguments(self) -> Json:
        engine = {"engine": self.engine} if self.engine else {}
        return {"distillation": self.distillation.arguments(), **engine, **self.options}

    def settings(self) -> Json:
        engine = {"engine": self.engine} if self.engine else {}
        protocol = self.protocol.as_json() | engine | {"revision": evaluation.REVISION}
        return {"distillation": self.distillation.settings(), "evaluation": protocol}

    def needs(self) -> list[Experiment]:
        return [self.distillation]

    def label(self) -> str:
        return self.distillation.label()

    def subject(self, small: Distilled, data: Dataset) -> tuple[Distilled, Json]:
        """What to train on, and any results that describe it. Controls replace the set."""
        return small, {}

    def part_count(self) -> int:
        assert self.protocol.networks
        return 1 if self.protocol.model == "gp" else self.protocol.networks

    def run_part(self, workspace: Workspace, number: int) -> Json:
        """The score of one network."""
        made, data, small, _ = self._inputs(workspace)
        checksum = made["set_checksum"]
        hardware = Hardware.of(workspace.records.device, self.engine)
        checkpoint = workspace.folder / f"{checksum}-{number}.safetensors"
        score = next(self.scores(small, data, self.protocol, hardware, number, checkpoint))
        checkpoint.unlink(missing_ok=True)
        return {"set_checksum": checksum, "score": score}

    def _inputs(self, workspace: Workspace) -> tuple[Record, Dataset, Distilled, Json]:
        """The distillation's record, its data, and the two halves of `subject`."""
        if "inputs" not in workspace.memory:
            made = workspace.records(self.distillation).with_file(".safetensors")
            data = self.distillation.dataset(workspace)
            workspace.memory["inputs"] = made, data, *self.subject(distilled_set(made), data)
        return workspace.memory["inputs"]

    def run(self, workspace: Workspace) -> Json:
        made, _, _, described = self._inputs(workspace)
        for path in filter(Path.exists, map(workspace.part_file, range(self.part_count()))):
            if json.loads(path.read_bytes())["set_checksum"] != made["set_checksum"]:
                path.unlink()  # the set has been distilled again since
        scores = Evaluation.of([Score(*part["score"]) for part in workspace.parts(self)], {})
        return {
            "accuracies": scores.accuracies,
            "mean": scores.mean,
            "std": scores.std,
            "balanced": scores.balanced,
            "class_accuracies": scores.class_accuracies,
            "split": "validation" if self.distillation.tuning else "test",
            "set_checksum": made["set_checksum"],
            **described,
        }


class FullData(Trial):
    """A `Trial` that trains on the whole training split, with the recipe of the given set."""

    kind = "full-data"
    scores = staticmethod(score_full_data)

    def label(self) -> str:
        return str(self.distillation.settings()["data"])


class OfDistillation(Experiment):
    """An experiment whose one argument is a `Distillation`, which it does not run."""

    def __init__(self, distillation: Distillation | Json) -> None:
        if not isinstance(distillation, Distillation):
            distillation = Distillation(**distillation)
        self.distillation = distillation

    def arguments(self) -> Json:
        return {"distillation": self.distillation.arguments()}


class Sizes(OfDistillation):
    """How large the training split of a `Distillation` is, so that a page needs no data to say."""

    kind = "sizes"

    def settings(self) -> Json:
        of = self.distillation
        return identify_data(*of.source) | {"size": of.plan.run.size, "tuning": of.tuning}

    def run(self, workspace: Workspace) -> Json:
        return sizes_of(self.distillation.dataset(workspace))

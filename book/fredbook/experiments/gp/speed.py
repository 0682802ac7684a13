"""Time to accuracy, and how time and memory grow with the data. Times are CPU seconds."""

import dataclasses
import math
import sys
import time
from dataclasses import dataclass

import torch

from fredbook.experiments.gp.images import with_shared_autoencoder
from fredbook.experiments.gp.study import Study, accuracy, open_loop
from fredbook.experiments.records import Workspace
from fredlib.data import Dataset
from fredlib.distillation import distill, package
from fredlib.runtime.settings import Json


@dataclass(frozen=True)
class Race(Study):
    """Each entrant's own model is scored on validation images after each of its `marks` steps.

    `entrants` maps a name to `marks` and the options of `distill`. A mark's `seconds` are what a
    run that stopped there would have cost: the start, the steps and the fitting of the labels, but
    not the scoring. An autoencoder's training is reported beside them.
    """

    kind = "race"
    on_cpu = True

    data: str
    entrants: dict[str, Json]
    validation: int = 4000

    def runs(self) -> list[Json]:
        return [
            {name: v for name, v in entrant.items() if name != "marks"}
            | {"steps": entrant["marks"][-1]}
            for _, entrant in sorted(self.entrants.items())
        ]

    def run(self, workspace: Workspace) -> Json:
        data = workspace.load(self.data).for_tuning()
        first = torch.arange(len(data.test))[: self.validation]
        data = dataclasses.replace(data, test=data.test.take(first))
        _warm_up(data)
        results = {}
        for (name, entrant), options in zip(
            sorted(self.entrants.items()), self.runs(), strict=True
        ):
            options, seconds = with_shared_autoencoder(data, options, None)
            curve = self._curve(data, options, entrant["marks"])
            results[name] = curve | {"autoencoder_seconds": round(seconds, 1)}
        return results

    def _curve(self, data: Dataset, options: Json, marks: list[int]) -> Json:
        began = time.process_time()
        plan, loop = open_loop(data, options)
        curve: Json = {"steps": marks, "seconds": [], "accuracy": []}
        for mark in marks:
            while loop.done < mark:
                loop.step(marks[-1])
                if not loop.check():
                    raise FloatingPointError(f"{options} diverged")
            paused = time.process_time()
            small = package(plan, data, loop)
            curve["seconds"].append(round(time.process_time() - began, 3))
            curve["accuracy"].append(accuracy(small, data, model="gp"))
            began += time.process_time() - paused
        return curve


def seconds_to(curve: Json, level: float, autoencoder: bool = True) -> float:
    """When a `Race` entrant's accuracy is first seen at `level` or above; infinite if never."""
    pairs = zip(curve["seconds"], curve["accuracy"], strict=True)
    first = next((seconds for seconds, found in pairs if found >= level), math.inf)
    return first + (curve["autoencoder_seconds"] if autoencoder else 0)


@dataclass(frozen=True)
class Scaling(Study):
    """`seconds` of a whole run on the first N training examples, and the process's `peak_mb`.

    The peak is the operating system's, so it includes Python, PyTorch and whatever ran earlier in
    the same process. `fredlib run` gives each experiment a fresh one.
    """

    kind = "scaling"
    on_cpu = True

    data: str
    rows: list[int]
    options: Json

    def runs(self) -> list[Json]:
        return [self.options]

    def run(self, workspace: Workspace) -> Json:
        import resource

        def peak() -> int:
            unit = 1 if sys.platform == "darwin" else 1024
            return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6)

        data = workspace.load(self.data)
        _warm_up(data)
        results: Json = {"idle_mb": peak(), "seconds": [], "peak_mb": []}
        for rows in self.rows:
            part = dataclasses.replace(data, train=data.train.take(torch.arange(rows)))
            began = time.process_time()
            distill(part, **self.options)
            results["seconds"].append(round(time.process_time() - began, 2))
            results["peak_mb"].append(peak())
        return results


def _warm_up(data: Dataset) -> None:
    """Pay for imports before any clock starts."""
    few = dataclasses.replace(data, train=data.train.take(torch.arange(50)))
    for inference in ("collapsed", "svgp"):
        distill(few, loss="elbo", points=2, steps=1, inference=inference)

"""GP distillation against plain coresets, on small tables and on spheres."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass, field

import torch

from fredbook.experiments.gp.study import Study, accuracy
from fredbook.experiments.records import Workspace
from fredbook.synthetic import sphere
from fredlib.data import Dataset, Split
from fredlib.distillation import distill
from fredlib.distilled import Distilled
from fredlib.gp.fit import Fit, centred_one_hot
from fredlib.parameterizations.pixels import Pixels
from fredlib.runtime.randomness import stream
from fredlib.runtime.settings import Json


def resplit(data: Dataset, seed: int) -> Dataset:
    """All rows shuffled, with a new fifth of each class as the test split."""
    rows = Split(torch.cat([data.train.x, data.test.x]), torch.cat([data.train.y, data.test.y]))
    order = torch.randperm(len(rows), generator=stream(seed, "resplit"))
    return Dataset(data.name, *rows.take(order).hold_out(1 / 5), data.classes)


def plain_coreset(start: Distilled, rows: Split) -> Distilled:
    """Real `rows` with their own labels, under the kernel and noise of an untrained set."""
    assert start.fit is not None and start.fit.model is not None
    form = start.parameterization
    pixels = Pixels(form.settings, form.layout, {"pixels": start.normalisation(rows.x)[None]})
    labels = centred_one_hot(rows.y, len(start.classes)).float()
    fit = Fit({"labels": labels}, start.fit.model | {"ridge": start.fit.model["noise"]})
    recipe = start.recipe | {"labels": "hard"}
    return dataclasses.replace(start, parameterization=pixels, fit=fit, recipe=recipe)


def untrained_sets(data: Dataset, options: Json) -> dict[str, Distilled]:
    """The `random` and the `dpp` coreset, and the `start` of GP distillation on the latter."""
    sets = {}
    for name in ("random", "dpp"):
        untrained: Json = {"steps": 0, "start": name}
        start = distill(data, **options | untrained)
        rows = start.normalisation(data.train.x)
        chosen = torch.cdist(start.decode(normalised=True)[0], rows).argmin(1)
        sets[name] = plain_coreset(start, data.train.take(chosen))
    return sets | {"start": start}


@dataclass(frozen=True)
class Coresets(Study):
    """Accuracies by model (`gp`, `network`), then by method, with one value per repeat.

    A repeat is a new split of a table, or a new task on the sphere in `dimensions` dimensions. The
    methods are `random`, `dpp` and `all` rows with their own labels; the DPP rows with labels
    fitted to all rows (`start`), and with the kernel's scales learnt too (`frozen`); and GP
    distillation with each of `kernels`.
    """

    kind = "coresets"
    revision = 2

    data: str
    points: int
    repeats: int = 10
    steps: int = 200
    epochs: int = 200
    kernels: list[str] = field(default_factory=lambda: ["rbf"])
    dimensions: int | None = None

    def runs(self) -> list[Json]:
        return [{"loss": "elbo", "points": self.points, "steps": self.steps}]

    def run(self, workspace: Workspace) -> Json:
        table = None if self.dimensions else workspace.load(self.data)
        results: Json = {"gp": defaultdict(list), "network": defaultdict(list)}
        for seed in range(self.repeats):
            data = resplit(table, seed) if table else sphere(self.dimensions or 0, seed)
            for method, small in self._sets(data, self.runs()[0] | {"seed": seed}).items():
                results["gp"][method].append(accuracy(small, data, model="gp"))
                network = accuracy(small, data, networks=1, epochs=self.epochs, seed=seed)
                results["network"][method].append(network)
        return results

    def _sets(self, data: Dataset, options: Json) -> dict[str, Distilled]:
        sets = untrained_sets(data, options)
        sets["all"] = plain_coreset(sets["start"], data.train)
        sets["frozen"] = distill(data, move_points=False, **options)
        return sets | {kernel: distill(data, kernel=kernel, **options) for kernel in self.kernels}

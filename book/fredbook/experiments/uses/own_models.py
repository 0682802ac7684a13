"""A set, or all of the data, in the small models of `fredbook.models`."""

from dataclasses import dataclass

from fredbook.experiments.controls import holding
from fredbook.experiments.gp.study import Study
from fredbook.experiments.records import Experiment, Workspace
from fredbook.experiments.trials import Distillation, distilled_set
from fredlib import Dataset, Distilled, distill, evaluate
from fredlib.evaluation.comparison import everyday
from fredlib.runtime.settings import Json


def _scores(small: Distilled, data: Dataset, model: str, **options: object) -> Json:
    from fredbook.models import MODELS  # torchvision is slow to import

    network = MODELS[model].build(small.shape, len(small.classes))
    recipe: Json = everyday(len(small.decode()[1])) | MODELS[model].recipe | options
    found = evaluate(small, data, network=network, keep_weights=False, **recipe)
    return {"accuracies": found.accuracies, "balanced": found.balanced}


def scores_in_model(
    sets: dict[int, Distilled], data: Dataset, model: str, examples: int, updates: int
) -> Json:
    """One network for each seed and its set, for the epochs that give `examples` such `updates`."""
    epochs = everyday(examples, updates)["epochs"]
    results: Json = {"accuracies": [], "balanced": []}
    for seed, small in sets.items():
        found = _scores(small, data, model, networks=1, seed=seed, epochs=epochs)
        for name, values in found.items():
            results[name] += values
    return results


@dataclass(frozen=True)
class InModels(Study):
    """Each model, trained `networks` times for about `updates` updates on a `Distillation`'s set.

    With `draws`, the set is replaced by as many random real examples, drawn anew for each network.
    The results hold each model's `accuracies` and `balanced` accuracies.
    """

    kind = "in-models"

    distillation: Json
    models: list[str]
    networks: int = 3
    updates: int = 300
    draws: bool = False

    def needs(self) -> list[Experiment]:
        return [Distillation(**self.distillation)]

    def settings(self) -> Json:
        return super().settings() | {"distillation": self.needs()[0].settings()}

    def label(self) -> str:
        return self.needs()[0].label()

    def part_count(self) -> int:
        return len(self.models)

    def run_part(self, workspace: Workspace, number: int) -> Json:
        run = Distillation(**self.distillation)
        if "data" not in workspace.memory:
            workspace.memory["data"] = run.dataset(workspace)
        data, small = workspace.memory["data"], distilled_set(workspace.records(run))
        first_seed = run.plan.run.seed * self.networks
        sets = dict.fromkeys(range(first_seed, first_seed + self.networks), small)
        if self.draws:
            ipc = len(small.decode()[1]) // len(data.classes)
            sets = {
                seed: distill(data, "pixels", "dm", ipc=ipc, steps=0, seed=seed) for seed in sets
            }
        examples = len(small.decode()[1])
        return scores_in_model(sets, data, self.models[number], examples, self.updates)

    def run(self, workspace: Workspace) -> Json:
        return dict(zip(self.models, workspace.parts(self), strict=True))


@dataclass(frozen=True)
class OnAllData(Study):
    """Each model, trained once for `passes` passes over a training split of equal classes."""

    kind = "on-all-data"

    data: str
    models: list[str]
    passes: int = 2

    def part_count(self) -> int:
        return len(self.models)

    def run_part(self, workspace: Workspace, number: int) -> Json:
        from fredbook.models import MODELS

        data, model = workspace.load(self.data), self.models[number]
        small, order = distill(data, "pixels", "dm", steps=0), data.train.y.argsort(stable=True)
        whole = holding(small, small.normalisation(data.train.x[order]))
        has_epoch_0 = MODELS[model].recipe.get("optimizer") == "sgd"  # as the papers count them
        return _scores(whole, data, model, networks=1, epochs=max(1, self.passes - has_epoch_0))

    def run(self, workspace: Workspace) -> Json:
        return dict(zip(self.models, workspace.parts(self), strict=True))

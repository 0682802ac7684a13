"""Real images under an image codec, scored as a distilled set of the same bytes would be."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from fredbook.experiments.gp.study import Study
from fredbook.experiments.records import Workspace
from fredbook.experiments.trials import Distillation, Trial
from fredbook.experiments.uses.own_models import scores_in_model
from fredlib import Dataset, Distilled
from fredlib.evaluation.codec import codec_set
from fredlib.runtime.settings import Json


@dataclass(frozen=True)
class CodecInModels(Study):
    """`InModels`, for `per_class` random real images of each class in one AVIF file of `bytes`.

    With `tuning`, the validation split stands in for the test split, as for a `Distillation`. The
    results hold each model's scores, and under `file` its `bytes`, `quality` and images `stored`.
    """

    kind = "codec-in-models"

    data: str
    bytes: int
    per_class: int
    models: list[str]
    networks: int = 3
    updates: int = 300
    tuning: bool = False
    size: int | None = None
    seed: int = 0

    def part_count(self) -> int:
        return len(self.models)

    def run_part(self, workspace: Workspace, number: int) -> Json:
        data, small = self._inputs(workspace)
        first_seed = self.seed * self.networks
        sets = dict.fromkeys(range(first_seed, first_seed + self.networks), small)
        examples = self.per_class * len(data.classes)
        return scores_in_model(sets, data, self.models[number], examples, self.updates)

    def run(self, workspace: Workspace) -> Json:
        _, small = self._inputs(workspace)
        scores = dict(zip(self.models, workspace.parts(self), strict=True))
        return scores | {"file": small.settings}

    def _inputs(self, workspace: Workspace) -> tuple[Dataset, Distilled]:
        if "inputs" not in workspace.memory:
            data = workspace.load(self.data, self.size)
            data = data.for_tuning() if self.tuning else data
            small = codec_set(data, self.bytes, self.per_class, self.seed)
            workspace.memory["inputs"] = data, small
        return workspace.memory["inputs"]


class CodecTrial(Trial):
    """A `Trial` of `per_class` random real images of each class in one AVIF file of `bytes`.

    The given run supplies the data, the seed and the recipe; its own examples are not used.
    """

    kind = "codec-trial"

    def __init__(
        self, distillation: Distillation | Json, bytes: int, per_class: int, **options: Any
    ) -> None:
        super().__init__(distillation, **options)
        self.budget = {"bytes": bytes, "per_class": per_class}

    def arguments(self) -> Json:
        return super().arguments() | self.budget

    def settings(self) -> Json:
        return super().settings() | self.budget

    def subject(self, small: Distilled, data: Dataset) -> tuple[Distilled, Json]:
        seed = self.distillation.plan.run.seed
        images = codec_set(data, self.budget["bytes"], self.budget["per_class"], seed)
        return dataclasses.replace(images, recipe=small.recipe), {"file": images.settings}

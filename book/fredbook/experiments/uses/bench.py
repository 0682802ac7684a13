"""The trials of `fredlib bench`. They keep each network's hits, for paired tests."""

import dataclasses
from typing import Any

from fredbook.experiments.records import Workspace
from fredbook.experiments.trials import Distillation, Sizes, Trial
from fredlib import Dataset, Distilled, FredlibError, evaluate
from fredlib.evaluation import Protocol
from fredlib.evaluation.codec import codec_set
from fredlib.evaluation.comparison import everyday, everyday_updates
from fredlib.evaluation.networks import outputs_of
from fredlib.evaluation.rivals import best_codec_count, sizes_of
from fredlib.evaluation.scores import Score
from fredlib.evaluation.training import trained_on_split
from fredlib.gp.fit import Fit
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json


class Outline(Sizes):
    """All that a comparison must know of its data, so that a recorded one can be read without."""

    kind = "outline"

    def run(self, workspace: Workspace) -> Json:
        return self.of(self.distillation.dataset(workspace))

    @staticmethod
    def of(data: Dataset) -> Json:
        """The data's `name`, `shape` and `test_sizes`, and `sizes_of` its training split."""
        if len(data.test) == 0:
            raise FredlibError(f"{data.name} has no examples to test on")
        data.require_training_split()
        test_sizes = data.test.y.bincount().tolist()
        return sizes_of(data) | {"name": data.name, "shape": data.shape, "test_sizes": test_sizes}


class BenchTrial(Trial):
    """A `Trial` of a set, or of a rival that is made from it.

    With `codec_bytes`, real images in an AVIF file of that size replace the set, at the count that
    does best on validation data. With `teacher`, the set's examples get the soft labels of a
    network that is trained on the full data under those options of `evaluate`.
    """

    kind = "bench-trial"

    def __init__(
        self,
        distillation: Distillation | Json,
        codec_bytes: int | None = None,
        teacher: Json | None = None,
        **options: Any,
    ) -> None:
        super().__init__(distillation, **options)
        given = {"codec_bytes": codec_bytes, "teacher": teacher}
        self.rival: Json = {name: value for name, value in given.items() if value is not None}
        self._device: str | None = None

    def arguments(self) -> Json:
        return super().arguments() | self.rival

    def settings(self) -> Json:
        return super().settings() | self.rival

    def run_part(self, workspace: Workspace, number: int) -> Json:
        self._device = workspace.records.device
        return super().run_part(workspace, number)

    def run(self, workspace: Workspace) -> Json:
        self._device = workspace.records.device
        results = super().run(workspace)
        return results | {"hits": [Score(*part["score"]).hits for part in workspace.parts(self)]}

    def subject(self, small: Distilled, data: Dataset) -> tuple[Distilled, Json]:
        if "codec_bytes" in self.rival:
            return self._through_codec(small, data)
        if "teacher" in self.rival:
            return self._with_soft_labels(small, data), {}
        return small, {}

    def _through_codec(self, small: Distilled, data: Dataset) -> tuple[Distilled, Json]:
        def judge(candidate: Distilled, tuning: Dataset) -> float:
            plain = everyday(len(candidate.decode()[1]), everyday_updates(self.protocol))
            plain |= {"network": "bn-cnn", "networks": 1}
            return evaluate(candidate, tuning, device=self._device, **plain).balanced[0]

        file_bytes = self.rival["codec_bytes"]
        per_class = best_codec_count(data, file_bytes, judge) or 1
        images = codec_set(data, file_bytes, per_class, self.distillation.plan.run.seed)
        stored = {"examples": images.settings["stored"], "bytes": images.settings["bytes"]}
        return dataclasses.replace(images, recipe=small.recipe), stored

    def _with_soft_labels(self, small: Distilled, data: Dataset) -> Distilled:
        protocol, hardware = Protocol.resolve(self.rival["teacher"]), Hardware.of(self._device)
        teacher = trained_on_split(small, data.train, protocol, hardware, 0)
        labels = outputs_of(teacher, small, small.features()[0]).detach()
        if self.protocol.labels == "means":  # these are regression targets, centred on zero
            labels = labels.softmax(1) - 1 / len(small.classes)
        return dataclasses.replace(small, fit=Fit({"labels": labels}, temperature=1.0))

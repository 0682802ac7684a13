"""How networks that were trained on a distilled set fare on corrupted test images."""

import dataclasses
from typing import Any

import torch

from fredbook.experiments.records import Workspace
from fredbook.experiments.trials import Distillation, Trial, distilled_set
from fredlib.data import Dataset, Split, load_dataset
from fredlib.data.named import data_root, shifted
from fredlib.evaluation import score_on, trained_network
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json


class Robustness(Trial):
    """A `Trial` on the first `images` of the test split, clean and under each corruption.

    With `generated`, the corruptions are made here; else they are read from `<data>-c`. `also`
    names further test sets, such as `cifar10.1`. The results hold one accuracy per network:
    `clean`, `also[name]` and `corrupted[corruption][severity's place]`.
    """

    kind = "robustness"

    def __init__(
        self,
        distillation: Distillation | Json,
        images: int = 2000,
        generated: bool = True,
        corruptions: Any = shifted.CORRUPTIONS,
        severities: Any = shifted.SEVERITIES,
        also: Any = (),
        **options: Any,
    ) -> None:
        super().__init__(distillation, **options)
        self.tests: Json = {"images": images, "generated": generated, "also": list(also)}
        self.tests |= {"corruptions": list(corruptions), "severities": list(severities)}

    def arguments(self) -> Json:
        return super().arguments() | self.tests

    def settings(self) -> Json:
        return super().settings() | {"tests": self.tests}

    def part_count(self) -> int:
        return 0  # all networks meet each corrupted split while it is in memory

    def run(self, workspace: Workspace) -> Json:
        made = workspace.records(self.distillation)
        small = distilled_set(made)
        data = self.distillation.dataset(workspace)
        data = dataclasses.replace(data, test=self._first(data.test))
        others = {name: workspace.load(name).test for name in self.tests["also"]}
        hardware = Hardware.of(workspace.records.device, self.engine)
        assert self.protocol.networks
        numbers = range(self.protocol.networks)
        trainers = [trained_network(small, self.protocol, hardware, number) for number in numbers]

        def accuracies(test: Split) -> list[float]:
            return [score_on(trainer, small, test).overall for trainer in trainers]

        levels = self.tests["severities"]
        return {
            "clean": accuracies(data.test),
            "also": {name: accuracies(test) for name, test in others.items()},
            "corrupted": {
                name: [accuracies(self._corrupted(data, name, level)) for level in levels]
                for name in self.tests["corruptions"]
            },
            "split": "validation" if self.distillation.tuning else "test",
            "set_checksum": made["set_checksum"],
        }

    def _corrupted(self, data: Dataset, name: str, level: int) -> Split:
        if self.tests["generated"]:
            variant = shifted.parse_variants(name, level)
            return shifted.read_stand_in(data, data_root(), variant).test
        return self._first(load_dataset(f"{data.name}-c:{name}:{level}").test)

    def _first(self, test: Split) -> Split:
        return test.take(torch.arange(min(len(test), self.tests["images"])))

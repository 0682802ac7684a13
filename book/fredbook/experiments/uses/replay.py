"""Class-incremental learning: classes arrive in pairs, and only a small memory of them is kept."""

from dataclasses import dataclass

import torch
from torch import Tensor

from fredbook.experiments.gp.study import Study, by_name
from fredbook.experiments.records import Workspace
from fredlib import Dataset, Distilled, distill, merge
from fredlib.evaluation.scores import score
from fredlib.losses.learnt import adam_step
from fredlib.networks import Architecture
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import derive_seed, stream
from fredlib.runtime.settings import Json

PER_TASK, BATCH, LR = 2, 64, 1e-3


@dataclass(frozen=True)
class Replay(Study):
    """One `network` learns task after task by Adam, from the new classes' data and its memory.

    After each task, `distill(data, classes=task, **options)` joins the memory, by `portable`
    unless they name a loss; without `options` there is none.
    Each batch draws every available class equally often. The seed also orders the
    classes. `accuracies` has a row per seed: after each task, on all of the classes so far.
    """

    kind = "replay"

    data: str
    options: Json | None
    network: str = "bn-cnn"
    updates: int = 300
    seeds: int = 3

    def runs(self) -> list[Json]:
        return [{"loss": "portable"} | self.options] if self.options else []

    def part_count(self) -> int:
        return self.seeds

    def run(self, workspace: Workspace) -> Json:
        return by_name(workspace.parts(self))

    def run_part(self, workspace: Workspace, number: int) -> Json:
        data, hardware = workspace.load(self.data), Hardware.of(workspace.records.device)
        classes = len(data.classes)
        network = Architecture(network=self.network).build(data.shape, classes, hardware, True)
        state = {"weights": network.initial_weights(derive_seed(number, "learner"))}
        generator, memory, accuracies = stream(number, "replay"), None, []
        order = torch.randperm(classes, generator=generator)
        for done, task in enumerate(order.split(PER_TASK), 1):
            x, y = (each.to(network.device) for each in _available(data, task, memory))
            chances = (1 / y.bincount()[y]).cpu()
            for rows in torch.multinomial(
                chances, self.updates * BATCH, True, generator=generator
            ).split(BATCH):
                adam_step(
                    state, "weights", network.gradient(state["weights"], x[rows], y[rows]), LR
                )
            seen = order[: done * PER_TASK].sort().values
            test = data.with_classes([data.classes[label] for label in seen]).test
            batches = (data.normalisation(each).to(network.device) for each in test.x.split(512))
            logits = torch.cat([network.logits(state["weights"], each) for each in batches]).cpu()
            accuracies.append(score(logits[:, seen], test.y))
            if self.options and len(seen) < classes:  # nothing follows the last task
                names = [data.classes[label] for label in task]
                new = distill(
                    data, classes=names, seed=number, device=hardware.device, **self.runs()[0]
                )
                memory = new if memory is None else merge([memory, new])
        kept = (0, 0) if memory is None else (len(memory.decode()[1]), len(memory.to_bytes()))
        return {"accuracies": accuracies, "examples": kept[0], "bytes": kept[1]}


def _available(data: Dataset, task: Tensor, memory: Distilled | None) -> tuple[Tensor, Tensor]:
    """The task's real examples and the memory's, normalised, with the source's class numbers."""
    new = data.train.take(torch.isin(data.train.y, task))
    if memory is None:
        return data.normalisation(new.x), new.y
    x, y = memory.decode(normalised=True)
    numbers = torch.tensor([data.classes.index(name) for name in memory.classes])
    return torch.cat([data.normalisation(new.x), x]), torch.cat([new.y, numbers[y]])

"""One expert: a network's weights before training on real data and after each epoch."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock
from torch import Tensor

from fredlib.problem import Problem
from fredlib.runtime import progress
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import open_tensors, pack_tensors, write_bytes
from fredlib.runtime.randomness import derive_seed
from fredlib.runtime.settings import Json

HEADER_KEY = "fredlib-expert"
#: Raise this when training changes, so that experts made by the old code are not reused.
REVISION = 1


def expert_settings(problem: Problem) -> Json:
    """All that a trajectory depends on. The run's seed is not part of it, so runs share experts."""
    normalisation = problem.normalisation
    return {
        "network": problem.architecture.as_json()["network"],
        "width": getattr(problem.network.module, "width", problem.architecture.width),
        "depth": getattr(problem.network.module, "depth", problem.architecture.depth),
        "data": problem.train.checksum,
        "normalisation mean": [float(f"{value:.5g}") for value in normalisation.mean.tolist()],
        "normalisation std": [float(f"{value:.5g}") for value in normalisation.std.tolist()],
        "zca": normalisation.whitening is not None,
        "augment": str(problem.augment),
        "revision": REVISION,
    }


@dataclass(frozen=True)
class Expert:
    """A safetensors file of flat weight vectors, one per epoch ("0", "1", ...), read lazily."""

    path: Path

    def header(self) -> Json:
        """`epochs`, and for an expert trained here its `settings` and the size of its `team`."""
        with open_tensors(self.path, HEADER_KEY) as (header, _):
            return header

    def snapshot(self, epoch: int) -> Tensor:
        """The weights after `epoch` epochs, on the CPU."""
        with open_tensors(self.path, HEADER_KEY) as (_, file):
            return file.get_tensor(str(epoch)).clone()

    def write(self, snapshots: list[Tensor], **header: object) -> None:
        """Replace the file."""
        tensors = {str(epoch): weights for epoch, weights in enumerate(snapshots)}
        content = pack_tensors(HEADER_KEY, {"epochs": len(snapshots) - 1, **header}, tensors)
        write_bytes(self.path, content)

    def train(self, problem: Problem, number: int, team: int, epochs: int) -> None:
        """Bring expert `number` of `team` up to `epochs`, saving after each.

        Plain SGD has no state but the weights, so a file continues exactly from its last epoch.
        """
        if self.path.exists() and self.header()["epochs"] >= epochs:
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path.with_suffix(".lock")).acquire()
        except OSError as error:
            raise FredlibError(f"cannot train experts in {self.path.parent}: {error}") from error
        with lock:
            seed = derive_seed("expert", number)
            if self.path.exists():
                snapshots = [self.snapshot(epoch) for epoch in range(self.header()["epochs"] + 1)]
            else:
                snapshots = [problem.network.initial_weights(seed)]
            trainer = problem.trainer(problem.network, snapshots[-1].to(problem.device))
            label = f"expert {number + 1} of {team}"
            for epoch in progress.steps(label, epochs, len(snapshots) - 1):
                trainer.epoch(len(problem.train), derive_seed(seed, epoch))
                snapshots.append(trainer.weights)
                self.write(snapshots, settings=expert_settings(problem), team=team)

    def check(self, epochs: int, name: str) -> None:
        """Refuse a trajectory that is too short, not finite, or does not move."""
        if (held := self.header()["epochs"]) < epochs:
            raise FredlibError(
                f"{name} has {held} epochs, but max_start and expert_epochs reach epoch {epochs}"
            )
        seen = set()
        for epoch in range(epochs + 1):
            weights = self.snapshot(epoch)
            if not torch.isfinite(weights).all():
                raise FredlibError(f"{name} has weights that are not finite at epoch {epoch}")
            seen.add(hashlib.sha256(weights.numpy().data).digest())
        if len(seen) <= epochs:
            raise FredlibError(
                f"{name} has equal snapshots, so there is no trajectory to match; on a CPU this "
                "happens when snapshots are saved without being cloned"
            )

"""Gradient matching (Zhao et al.): DC with `augment="none"`, and DSA with the default."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from fredlib.losses.base import Loss, LossSettings, Workload, real_batch_setting
from fredlib.networks import Network
from fredlib.networks.per_class import ClassGradients
from fredlib.networks.training import Trainer, fetch_from
from fredlib.runtime import processes
from fredlib.runtime.randomness import derive_seed
from fredlib.runtime.settings import setting


@dataclass(frozen=True, kw_only=True)
class DCSettings(LossSettings):
    """One iteration of the official code is `outer_steps` of our steps."""

    real_batch: int = real_batch_setting()
    outer_steps: int | None = setting(None, "steps per network (default: by ipc)", at_least=1)
    inner_epochs: int | None = setting(
        None, "epochs that the network trains between them (default: by ipc)", at_least=1
    )


def official_loops(ipc: int) -> tuple[int, int]:
    """(outer steps, inner epochs): the official table, interpolated for the budgets it lacks."""
    if ipc <= 2:
        return 1, 1
    outer = ipc if ipc < 10 else min(50, ipc // 10 * 10)
    return outer, round(float(np.interp(outer, (10, 20, 30, 40, 50), (50, 25, 20, 15, 10))))


def gradient_distance(network: Network, a: Tensor, b: Tensor) -> Tensor:
    """Σ over layers, output units and any rows of 1 - cosine. Biases and norm terms count zero."""
    total, sizes = a.new_zeros(()), [math.prod(shape) for shape in network.shapes.values()]
    layers = zip(network.shapes.values(), a.split(sizes, -1), b.split(sizes, -1), strict=True)
    for shape, *pair in layers:
        if len(shape) > 1:
            ours, theirs = (each.unflatten(-1, (shape[0], -1)) for each in pair)
            lengths = ours.norm(dim=-1) * theirs.norm(dim=-1)
            total = total + (1 - (ours * theirs).sum(-1) / (lengths + 1e-6)).sum()
    return total


class GradientMatching(Loss[DCSettings]):
    """Σ_classes distance(∇_θ loss(real), ∇_θ loss(synthetic)), along a run on the synthetic set."""

    Settings = DCSettings
    default_steps = 300
    default_step = 0.05
    splits = True

    def first_step(self) -> float:
        """Above 32 x 32 the gradient is mostly noise, and the full step would raise the loss."""
        positions = math.prod(self.problem.layout.sides)
        return self.default_step * min(1, max(1 / 4, 32**2 / positions))

    @classmethod
    def passes(cls, settings: DCSettings, work: Workload) -> float:
        outer, inner = official_loops(work.ipc)
        epochs = (settings.inner_epochs or inner) * (1 - 1 / (settings.outer_steps or outer))
        matching = 3 * work.real(settings.real_batch) + 7 * work.batch(settings, per_class=True)
        return matching + 3 * epochs * work.examples

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        network, weights = self.problem.network, self._advance_network(x.detach(), y, step)
        if not (labels := self.own_classes()):
            return processes.total(0 * x.sum())  # a process without a class still gives a gradient
        real, synthetic = zip(*self.class_batches(x, self.settings.real_batch, step), strict=True)
        seeds = [self.problem.seed_for("dropout", step, label) for label in labels]
        target, ours = (self._gradients(weights, each, labels, seeds) for each in (real, synthetic))
        return processes.total(gradient_distance(network, ours, target))

    @functools.cached_property
    def _gradients(self) -> ClassGradients:
        return ClassGradients(self.problem.network)

    def _advance_network(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        """A fresh network every `outer_steps`; in between, the last one trained further."""
        outer, inner = official_loops(self.ipc)
        network, seed = self.problem.network, self.problem.seed_for("network", step)
        if step % (self.settings.outer_steps or outer) == 0:
            weights = network.initial_weights(seed)
        else:
            trainer = Trainer(network, self.state["weights"], self.problem.augment)
            for epoch in range(self.settings.inner_epochs or inner):
                trainer.epoch(fetch_from(x, y), len(x), derive_seed(seed, epoch))
            weights = trainer.weights
        self.state = {"weights": weights}
        return weights

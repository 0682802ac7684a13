"""Gradient matching (Zhao et al.): DC with `augment="none"`, and DSA with the default."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fredlib.losses.base import LossSettings, Workload, real_batch_setting
from fredlib.losses.pairs import Pair, draw_pairs, paired_batches
from fredlib.losses.stepped import Outcome, SteppedLoss
from fredlib.networks import Network
from fredlib.networks.training import PLAIN_SGD, Update, draw_epoch, fetch_from, train_step
from fredlib.networks.updates import State
from fredlib.runtime import processes
from fredlib.runtime.randomness import derive_seed
from fredlib.runtime.settings import setting


@dataclass(frozen=True, kw_only=True)
class DCSettings(LossSettings):
    """One iteration of the official code is `outer_steps` of our steps."""

    real_batch: int = real_batch_setting()
    outer_steps: int | None = setting(None, "steps per network (default: by ipc)", at_least=1)
    inner_epochs: int | None = setting(
        None, "epochs that the network trains between steps (default: by ipc)", at_least=1
    )

    def loops(self, ipc: int) -> tuple[int, int]:
        """(outer steps, inner epochs), with the official ones for those that are not set."""
        outer, inner = official_loops(ipc)
        return self.outer_steps or outer, self.inner_epochs or inner


def official_loops(ipc: int) -> tuple[int, int]:
    """(outer steps, inner epochs): the official table, interpolated for the budgets it lacks."""
    if ipc <= 2:
        return 1, 1
    outer = ipc if ipc < 10 else min(50, ipc // 10 * 10)
    inner = np.interp(outer, (10, 20, 30, 40, 50), (50, 25, 20, 15, 10))
    return outer, round(float(inner))


def gradient_distance(network: Network, a: Tensor, b: Tensor) -> Tensor:
    """Σ over classes, layers and output units of 1 - cosine, for gradients (classes, weights).

    Biases and the parameters of norm layers count zero.
    """
    shapes = list(network.shapes.values())
    sizes = [math.prod(shape) for shape in shapes]
    total = a.new_zeros(())
    for shape, layer_a, layer_b in zip(shapes, a.split(sizes, -1), b.split(sizes, -1), strict=True):
        if len(shape) > 1:
            units_a = layer_a.unflatten(-1, (shape[0], -1))
            units_b = layer_b.unflatten(-1, (shape[0], -1))
            lengths = units_a.norm(dim=-1) * units_b.norm(dim=-1)
            cosines = (units_a * units_b).sum(-1) / (lengths + 1e-6)
            total = total + (1 - cosines).sum()
    return total


class DCDraws(NamedTuple):
    """The network's training on the set before this step, and each class's batches."""

    training: list[Update]
    pairs: list[Pair]
    dropout_seeds: list[int | None]


class GradientMatching(SteppedLoss[DCSettings, DCDraws]):
    """Σ_classes distance(∇_θ loss(real), ∇_θ loss(synthetic)), along a run on the synthetic set.

    Every `outer_steps` the network is fresh. In between, it trains further before each step.
    """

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
        outer, inner = settings.loops(work.ipc)
        epochs_per_step = inner * (1 - 1 / outer)
        matching = 3 * work.real(settings.real_batch) + 7 * work.batch(settings, per_class=True)
        return matching + 3 * epochs_per_step * work.examples

    def fresh_state(self, step: int) -> State:
        outer, _ = self.settings.loops(self.ipc)
        if step % outer:
            return {}
        problem = self.problem
        return {"weights": problem.network.initial_weights(problem.seed_for("network", step))}

    def draw(self, step: int, count: int) -> DCDraws:
        problem, settings = self.problem, self.settings
        outer, inner = settings.loops(self.ipc)
        training: list[Update] = []
        for epoch in range(inner if step % outer else 0):
            seed = derive_seed(problem.seed_for("network", step), epoch)
            training += draw_epoch(problem.network, problem.augment, count, seed)
        labels = self.own_classes()
        pairs = draw_pairs(
            problem, labels, step, count, settings.real_batch, settings.synthetic_batch
        )
        seeds = [problem.seed_for("dropout", step, label) for label in labels]
        return DCDraws(training, pairs, [problem.network.dropout_seed(seed) for seed in seeds])

    def step(self, state: State, x: Tensor, y: Tensor, draws: DCDraws) -> Outcome:
        network = self.problem.network
        from_set = fetch_from(x.detach(), y)
        for update in draws.training:
            state = train_step(state, "weights", network, PLAIN_SGD, from_set, update)
        if not draws.pairs:  # more processes share the run than there are classes
            return Outcome.of(processes.total(0 * x.sum()), x, state)

        weights = state["weights"]
        real_batches, synthetic_batches = paired_batches(self.problem, x, draws.pairs)
        of_real, of_synthetic = [], []
        for pair, seed, real, synthetic in zip(
            draws.pairs, draws.dropout_seeds, real_batches, synthetic_batches, strict=True
        ):
            real_labels = y.new_full((len(real),), pair.label)
            own_labels = y.new_full((len(synthetic),), pair.label)
            of_real.append(network.gradient(weights, real, real_labels, seed))
            of_synthetic.append(
                network.differentiable_gradient(weights, synthetic, own_labels, seed)
            )
        value = gradient_distance(network, torch.stack(of_synthetic), torch.stack(of_real))
        return Outcome.of(processes.total(value), x, state)

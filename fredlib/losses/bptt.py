"""Backpropagation through time, with momentum (Deng and Russakovsky)."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from fredlib.losses.base import Workload, real_batch_setting
from fredlib.losses.stepped import Outcome
from fredlib.losses.unrolled import InnerBatch, UnrolledLoss, UnrolledSettings
from fredlib.networks.updates import State, clipped
from fredlib.runtime.settings import setting

LARGEST_GRADIENT_NORM = 2.0


@dataclass(frozen=True, kw_only=True)
class BPTTSettings(UnrolledSettings):
    """The authors' code unrolls 150 steps."""

    real_batch: int = real_batch_setting()
    momentum: float = setting(0.9, "momentum of the unrolled steps", at_least=0, below=1)


class BPTTDraws(NamedTuple):
    """A fresh network, the batches that train it, and the real batch that scores it."""

    start: Tensor
    batches: list[InnerBatch]
    real_rows: Tensor
    dropout_seed: int | None


class BPTT(UnrolledLoss[BPTTSettings, BPTTDraws]):
    """The cross-entropy, on real data, of a fresh network after training on the synthetic set.

    The gradient for the decoded examples is clipped to length 2.
    """

    Settings = BPTTSettings
    default_step = 0.1

    @classmethod
    def passes(cls, settings: BPTTSettings, work: Workload) -> float:
        return 3 * work.real(settings.real_batch) + 9 * settings.unroll * work.batch(settings)

    def draw(self, step: int, count: int) -> BPTTDraws:
        problem, network = self.problem, self.problem.network
        return BPTTDraws(
            start=network.draw_weights(problem.seed_for("network", step)),
            batches=self.draw_batches(step, count),
            real_rows=problem.balanced_rows(self.settings.real_batch, step),
            dropout_seed=network.dropout_seed(problem.seed_for("dropout", step)),
        )

    def step(self, state: State, x: Tensor, y: Tensor, draws: BPTTDraws) -> Outcome:
        problem, settings = self.problem, self.settings
        lr = draws.start.new_full((), settings.step_size)
        weights = self.train(draws.start, x, y, lr, settings.momentum, draws.batches)
        real, labels = problem.fetch(draws.real_rows)
        value, for_weights = problem.network.loss_and_gradient(
            weights, real, labels, draws.dropout_seed
        )
        (for_x,) = torch.autograd.grad(weights, x, for_weights)
        return Outcome(value, clipped(for_x, LARGEST_GRADIENT_NORM), state)

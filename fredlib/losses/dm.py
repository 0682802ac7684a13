"""Distribution matching (Zhao and Bilen)."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from fredlib.losses.base import LossSettings, Workload, real_batch_setting
from fredlib.losses.pairs import Pair, draw_pairs, paired_batches
from fredlib.losses.stepped import Outcome, SteppedLoss
from fredlib.networks.updates import State
from fredlib.runtime import processes


@dataclass(frozen=True, kw_only=True)
class DMSettings(LossSettings):
    """How many real examples estimate a class mean."""

    real_batch: int = real_batch_setting()


class DMDraws(NamedTuple):
    """A fresh network, and each class's batches."""

    weights: Tensor
    pairs: list[Pair]


class DistributionMatching(SteppedLoss[DMSettings, DMDraws]):
    """Σ_classes |mean φ(real) - mean φ(synthetic)|², with φ a fresh random network's features."""

    Settings = DMSettings
    default_step = 0.1
    splits = True

    @classmethod
    def passes(cls, settings: DMSettings, work: Workload) -> float:
        return work.real(settings.real_batch) + 2 * work.batch(settings, per_class=True)

    def draw(self, step: int, count: int) -> DMDraws:
        problem, settings = self.problem, self.settings
        weights = problem.network.draw_weights(problem.seed_for("network", step))
        pairs = draw_pairs(
            problem, self.own_classes(), step, count, settings.real_batch, settings.synthetic_batch
        )
        return DMDraws(weights, pairs)

    def step(self, state: State, x: Tensor, y: Tensor, draws: DMDraws) -> Outcome:
        if not draws.pairs:  # more processes share the run than there are classes
            return Outcome.of(processes.total(0 * x.sum()), x, state)
        network = self.problem.network
        real, synthetic = paired_batches(self.problem, x, draws.pairs)
        real_means = network.mean_features(draws.weights, real)
        synthetic_means = network.mean_features(draws.weights, synthetic)
        value = (real_means - synthetic_means).square().sum()
        return Outcome.of(processes.total(value), x, state)

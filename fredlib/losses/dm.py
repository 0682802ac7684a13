"""Distribution matching (Zhao and Bilen)."""

from dataclasses import dataclass

from torch import Tensor

from fredlib.losses.base import Loss, LossSettings, Workload, real_batch_setting
from fredlib.runtime import processes


@dataclass(frozen=True, kw_only=True)
class DMSettings(LossSettings):
    """How many real examples estimate a class mean."""

    real_batch: int = real_batch_setting()


class DistributionMatching(Loss[DMSettings]):
    """Σ_classes |mean φ(real) - mean φ(synthetic)|², with φ a fresh random network's features."""

    Settings = DMSettings
    default_step = 0.1
    splits = True

    @classmethod
    def passes(cls, settings: DMSettings, work: Workload) -> float:
        return work.real(settings.real_batch) + 2 * work.batch(settings, per_class=True)

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        if not self.own_classes():
            return processes.total(0 * x.sum())
        network = self.problem.network
        weights = network.initial_weights(self.problem.seed_for("network", step))
        real, synthetic = zip(*self.class_batches(x, self.settings.real_batch, step), strict=True)
        gaps = network.mean_features(weights, real) - network.mean_features(weights, synthetic)
        return processes.total(gaps.square().sum())

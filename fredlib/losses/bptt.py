"""Backpropagation through time, with momentum (Deng and Russakovsky)."""

from dataclasses import dataclass

from torch import Tensor

from fredlib.losses.base import Workload, real_batch_setting
from fredlib.losses.unrolled import UnrolledLoss, UnrolledSettings
from fredlib.runtime.settings import setting

LARGEST_GRADIENT_NORM = 2.0


@dataclass(frozen=True, kw_only=True)
class BPTTSettings(UnrolledSettings):
    """The authors' code unrolls 150 steps."""

    real_batch: int = real_batch_setting()
    momentum: float = setting(0.9, "momentum of the unrolled steps", at_least=0, below=1)


class BPTT(UnrolledLoss[BPTTSettings]):
    """The cross-entropy, on real data, of a fresh network after training on the synthetic set.

    The gradient for the decoded examples is clipped to length 2.
    """

    Settings = BPTTSettings
    default_step = 0.1

    @classmethod
    def passes(cls, settings: BPTTSettings, work: Workload) -> float:
        return 3 * work.real(settings.real_batch) + 9 * settings.unroll * work.batch(settings)

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        problem, settings = self.problem, self.settings
        x = x.view_as(x)  # the hook must not stay on the caller's tensor
        if x.requires_grad:
            x.register_hook(lambda g: g * (LARGEST_GRADIENT_NORM / g.norm()).clamp(max=1))
        start = problem.network.initial_weights(problem.seed_for("network", step))
        lr = start.new_full((), settings.step_size)
        weights = self.train(start, x, y, lr, settings.momentum, step)
        real = problem.balanced_batch(settings.real_batch, step)
        seed = problem.seed_for("dropout", step)
        value, gradient = problem.network.loss_and_gradient(weights, *real, seed)
        return value + (weights - weights.detach()) @ gradient  # has that value and that gradient

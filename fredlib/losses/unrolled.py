"""What trajectory matching and BPTT share: training a network on the set, differentiably."""

from dataclasses import dataclass
from typing import TypeVar

from torch import Tensor

from fredlib.losses.base import Loss, LossSettings
from fredlib.losses.walk_back import Unroll
from fredlib.runtime.randomness import sample_indices
from fredlib.runtime.settings import setting


@dataclass(frozen=True, kw_only=True)
class UnrolledSettings(LossSettings):
    """The inner training run."""

    unroll: int = setting(20, "SGD steps on the synthetic set to differentiate through", at_least=1)
    step_size: float = setting(0.01, "their learning rate; tm learns it from here", above=0)


S = TypeVar("S", bound=UnrolledSettings)


class UnrolledLoss(Loss[S]):
    """A loss on the weights that `unroll` steps on the synthetic set lead to."""

    default_steps = 200

    def train(
        self, start: Tensor, x: Tensor, y: Tensor, lr: Tensor, momentum: float, step: int
    ) -> Tensor:
        """Those weights, differentiable in `x` and `lr`. Batches cycle through shuffled epochs."""
        problem, steps = self.problem, self.settings.unroll
        size = min(len(x), self.settings.synthetic_batch or len(x))
        order = sample_indices(len(x), steps * size, problem.stream("unroll", step))
        batches = order.to(problem.device, non_blocking=True).split(size)

        def batch(examples: Tensor, t: int) -> tuple[Tensor, Tensor, int]:
            chosen = examples.index_select(0, batches[t])
            augmented = problem.augment(chosen, problem.stream("unroll", step, t))
            return augmented, y[batches[t]], problem.seed_for("dropout", step, t)

        return Unroll(problem.network, batch, steps, momentum)(start, x, lr)

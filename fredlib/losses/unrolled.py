"""What trajectory matching and BPTT share: training a network on the set, differentiably."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from fredlib.augment import Transform
from fredlib.losses.base import LossSettings
from fredlib.losses.stepped import SteppedLoss
from fredlib.losses.walk_back import Unroll
from fredlib.networks import FastConvNet
from fredlib.networks.draws import Draws
from fredlib.networks.fast import shortcuts
from fredlib.runtime.randomness import sample_indices
from fredlib.runtime.settings import setting

#: Kept graphs may take this share of a GPU's free memory. A CUDA graph holds a second copy.
FREE_MEMORY_SHARE = 1 / 3


@dataclass(frozen=True, kw_only=True)
class UnrolledSettings(LossSettings):
    """The inner training run."""

    unroll: int = setting(20, "SGD steps on the synthetic set to differentiate through", at_least=1)
    step_size: float = setting(
        0.01, "learning rate of the unrolled steps; tm learns it from here", above=0
    )


class InnerBatch(NamedTuple):
    """The draws of one unrolled step."""

    rows: Tensor
    transform: Transform
    dropout_seed: int | None


S = TypeVar("S", bound=UnrolledSettings)


class UnrolledLoss(SteppedLoss[S, Draws]):
    """A loss on the weights that `unroll` steps on the synthetic set lead to."""

    default_steps = 200
    #: Whether to keep every forward pass in place of walking back. The first step decides.
    _keeps_graphs: bool | None = None

    def begin(self, x: Tensor) -> None:
        network = self.problem.network
        if isinstance(network, FastConvNet) and network.is_replayable and x.is_cuda:
            network.try_padded_channels(x.shape[1:])

    def draw_batches(self, step: int, count: int) -> list[InnerBatch]:
        """The unrolled steps' batches, which cycle through shuffled epochs of `count` examples."""
        problem = self.problem
        size = min(count, self.settings.synthetic_batch or count)
        order = sample_indices(count, self.settings.unroll * size, problem.stream("unroll", step))
        batches = []
        for t, rows in enumerate(order.split(size)):
            transform = problem.augment.draw(problem.stream("unroll", step, t), size)
            seed = problem.network.dropout_seed(problem.seed_for("dropout", step, t))
            batches.append(InnerBatch(rows, transform, seed))
        return batches

    def train(
        self,
        start: Tensor,
        x: Tensor,
        y: Tensor,
        lr: Tensor,
        momentum: float,
        batches: list[InnerBatch],
    ) -> Tensor:
        """The weights after these batches, differentiable in `x` and `lr`."""

        def batch(examples: Tensor, t: int) -> tuple[Tensor, Tensor, int | None]:
            rows, transform, seed = batches[t]
            return transform(examples.index_select(0, rows)), y.index_select(0, rows), seed

        unroll = Unroll(self.problem.network, batch, len(batches), momentum)
        if self._keeps_graphs is None:
            self._keeps_graphs = unroll.network.is_plain or _keeping_pays(unroll, start, x, lr)
        return unroll.keeping_graph(start, x, lr) if self._keeps_graphs else unroll(start, x, lr)


def _keeping_pays(unroll: Unroll, start: Tensor, x: Tensor, lr: Tensor) -> bool:
    """Whether this is a GPU on which keeping every step's graph fits, and saves time."""
    if not (x.is_cuda and unroll.network.is_replayable):
        return False
    free, _ = torch.cuda.mem_get_info(x.device)
    if unroll.steps * unroll.bytes_per_graph(start, x) > FREE_MEMORY_SHARE * free:
        return False

    def gradient_through(end: Tensor) -> tuple[Tensor, ...]:
        return torch.autograd.grad((end - start).square().sum(), x)

    return shortcuts.pays(
        "Keeping the unrolled graphs",
        shortcut=lambda: gradient_through(unroll.keeping_graph(start, x, lr)),
        plain=lambda: gradient_through(unroll(start, x, lr)),
        device=x.device,
        tolerance=0.2,  # the two round differently, and many steps add that up
    )

"""One step of our loss: look at the set and a real batch through a kernel, and add up terms.

It builds on KIP (a kernel machine as the inner problem), RFAD (random networks as the kernel, and
a learnt temperature) and FRePo (a pool of networks that train on the set).
"""

import functools
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor

from fredlib.augment import Transform
from fredlib.losses.joined.kernels import Kernel, KernelDraws
from fredlib.losses.joined.settings import JoinedSettings
from fredlib.losses.joined.terms import FIRST_LOG_SCALE, Term, View, Views
from fredlib.losses.stepped import Outcome, SteppedLoss
from fredlib.networks.training import fetch_from
from fredlib.networks.updates import Adam, State
from fredlib.runtime.randomness import sample_indices

SCALE_LR = 0.01


@dataclass(frozen=True, eq=False)
class Turn:
    """One kind of step: a source of kernels, and the weighted terms that are added up."""

    kernel: Kernel
    terms: list[tuple[float, Term]]
    #: The key in the state of the logarithm of the fit's learnt scale.
    scale: str = "log_scale"


class Batch(NamedTuple):
    """The draws that make one batch, synthetic or real."""

    rows: Tensor
    #: Each row's class, as a position among the step's classes.
    classes: Tensor
    transform: Transform


class JoinedDraws(NamedTuple):
    """The draws of one step."""

    turn: Turn
    #: The classes of this step, by their numbers in the data.
    labels: Tensor
    synthetic: Batch
    real: Batch
    kernel: KernelDraws


S = TypeVar("S", bound=JoinedSettings)


class JoinedLoss(SteppedLoss[S, JoinedDraws]):
    """A weighted sum of terms, through one kernel a step. A preset makes the turns and batches."""

    splits = True

    @abstractmethod
    def make_turns(self) -> list[Turn]:
        """One round of steps, which repeats. A turn may be in it several times."""

    @abstractmethod
    def classes_per_step(self) -> int:
        """How many classes a step draws, unless the settings say."""

    @abstractmethod
    def real_per_class(self, classes: int) -> int:
        """The real examples of each class in a step on this many classes."""

    @abstractmethod
    def draw_support(
        self, labels: Tensor, count: int, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """The rows of a set of `count` that take part in a step on these classes.

        It also returns each row's class, as a position in `labels`.
        """

    @functools.cached_property
    def turns(self) -> list[Turn]:
        """The round, made when the first step needs it, so that `steps=0` costs nothing."""
        return self.make_turns()

    def steps_per_round(self) -> int:
        turns = self.turns
        rounds = max(math.ceil(turn.kernel.members() / turns.count(turn)) for turn in turns)
        return rounds * len(turns)

    def is_replayable(self) -> bool:
        return all(turn.kernel.network.is_replayable for turn in self.turns)

    def fresh_state(self, step: int) -> State:
        turn, number = self._turn_at(step)
        fresh = turn.kernel.fresh_state(self.state, number)
        if turn.scale not in self.state:
            fresh[turn.scale] = torch.full((), FIRST_LOG_SCALE, device=self.problem.device)
        return fresh

    def draw(self, step: int, count: int) -> JoinedDraws:
        turn, number = self._turn_at(step)
        kernel = turn.kernel
        generator = kernel.stream(number)
        labels = self._draw_classes(kernel.real_number(number))

        per_class = self.real_per_class(len(labels))
        real_rows = self.problem.balanced_rows(
            per_class, kernel.real_number(number), labels.tolist()
        )
        real_classes = torch.arange(len(labels)).repeat_interleave(per_class)
        rows, classes = self.draw_support(labels, count, generator)
        for_set, for_real = kernel.draw_transforms(self.settings.augmented, len(rows), generator)
        return JoinedDraws(
            turn=turn,
            labels=labels,
            synthetic=Batch(rows, classes, for_set),
            real=Batch(real_rows, real_classes, for_real),
            kernel=kernel.draw(number, count, real_rows, generator),
        )

    def step(self, state: State, x: Tensor, y: Tensor, draws: JoinedDraws) -> Outcome:
        turn = draws.turn
        kernel = turn.kernel
        weights = kernel.weights(state, draws.kernel)
        support = draws.synthetic.transform(x.index_select(0, draws.synthetic.rows))
        real, real_labels = self.problem.fetch(draws.real.rows)
        real = draws.real.transform(real)

        def view(examples: Tensor, batch: Batch) -> View:
            features, moments = kernel.look(weights, examples)
            return View(features, batch.classes, moments)

        views = Views(
            synthetic=view(support, draws.synthetic),
            real=view(real, draws.real),
            labels=draws.labels,
            head=functools.partial(kernel.head, weights),
            log_scale=state[turn.scale].detach().requires_grad_(),
        )
        value = torch.stack([weight * term(views) for weight, term in turn.terms if weight]).sum()
        for_x, for_scale = torch.autograd.grad(value, [x, views.log_scale], materialize_grads=True)

        state = state | Adam()(state, turn.scale, for_scale, SCALE_LR)
        from_set = fetch_from(x.detach(), y)
        state = kernel.learn(state, draws.kernel, from_set, fetch_from(real, real_labels))
        return Outcome(value.detach(), for_x, state)

    def _turn_at(self, step: int) -> tuple[Turn, int]:
        """The turn that takes this step, and how many steps it has taken before."""
        rounds, place = divmod(step, len(self.turns))
        turn = self.turns[place]
        return turn, rounds * self.turns.count(turn) + self.turns[:place].count(turn)

    def _draw_classes(self, number: int) -> Tensor:
        total = self.problem.layout.classes
        count = self.settings.class_batch or self.classes_per_step()
        if count >= total:
            return torch.arange(total)
        return sample_indices(total, count, self.problem.stream("classes", number))

"""Where our loss gets the network whose features are its kernel.

Each source counts its own turns from 0, since several sources may share a run.
"""

import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fredlib.augment import IDENTITY, SKIPPED, Augmentation, Transform
from fredlib.losses.joined.moments import ChannelMoments
from fredlib.networks import Network
from fredlib.networks.training import Fetch, Update, draw_update, train_step
from fredlib.networks.updates import SGD, Adam, State, restarted
from fredlib.problem import Problem
from fredlib.runtime import processes, progress
from fredlib.runtime.randomness import sample_indices

#: A kernel that goes on learning takes one update per turn, on this many examples.
POOL_BATCH = 64
LEARNER_LR = 3e-3
TEACHER_LR = 4e-3
TEACHER_BATCH = 96
#: So that they do not know the data by heart, networks stop after this many passes over them.
LEARNER_PASSES = 2
TEACHER_PASSES = 20

Moments = list[tuple[Tensor, Tensor]]


class KernelDraws(NamedTuple):
    """What a source draws for one turn."""

    #: The key in the state of the weights that the turn looks through, or blends with.
    name: str
    #: The update that those weights then take, if they learn.
    update: Update | None = None
    #: For a blend, fresh weights and the teacher's share.
    fresh: Tensor | None = None
    share: Tensor | None = None


@dataclass
class Kernel(ABC):
    """A source of weights for one network."""

    problem: Problem
    network: Network

    def members(self) -> int:
        """How many networks take its turns."""
        return 1

    def stream(self, turn: int) -> torch.Generator:
        """The generator of this turn's support and augmentation."""
        return self.problem.stream("support", turn)

    def real_number(self, turn: int) -> int:
        """The number under which this turn's classes and real batch are drawn."""
        return turn

    def draw_transforms(
        self, augmented: str, count: int, generator: torch.Generator
    ) -> tuple[Transform, Transform]:
        """Those of `count` synthetic examples, and of the real batch."""
        if augmented == "both":
            shared = self.problem.augment.draw(generator)
            return shared, shared
        if augmented == "set":
            return self.problem.augment.draw(generator, count), IDENTITY
        return IDENTITY, IDENTITY

    @abstractmethod
    def fresh_state(self, state: State, turn: int) -> State:
        """The entries of the state that are made or replaced before this turn."""

    @abstractmethod
    def draw(self, turn: int, count: int, real: Tensor, generator: torch.Generator) -> KernelDraws:
        """Its own draws, given the size of the set and the rows of the turn's real batch."""

    def weights(self, state: State, draws: KernelDraws) -> Tensor:
        """The flat weights to look through."""
        return state[draws.name]

    def look(self, weights: Tensor, x: Tensor) -> tuple[Tensor, Moments]:
        """The features of a batch, and any moments of its channels. Processes share the rows."""
        return processes.by_rows(functools.partial(self.network.features, weights), x), []

    def head(self, weights: Tensor, features: Tensor) -> Tensor:
        """The logits that the network's last layer gives these features."""
        name, layer = self.network.head()
        learnt = self.network.split(weights)
        parameters = [learnt.get(key, frozen) for key, frozen in layer.named_parameters(name)]
        return F.linear(features, *parameters)

    def learn(self, state: State, draws: KernelDraws, synthetic: Fetch, real: Fetch) -> State:
        """The state after the network's own update, on the whole set or on the real batch."""
        return state


@dataclass
class Pool(Kernel):
    """`size` networks that take turns and train on the set, as in FRePo.

    Each is replaced after `lifetime` of its turns, and their ages are staggered.
    """

    size: int
    lifetime: int

    def members(self) -> int:
        return self.size

    def fresh_state(self, state: State, turn: int) -> State:
        rounds, member = divmod(turn, self.size)
        name = f"network{member}"
        if name in state and not _is_due(rounds, member, self.size, self.lifetime):
            return {}
        weights = self.network.initial_weights(self.problem.seed_for("network", turn))
        return restarted(state, name, weights)

    def draw(self, turn: int, count: int, real: Tensor, generator: torch.Generator) -> KernelDraws:
        name = f"network{turn % self.size}"
        if self.lifetime == 1:
            return KernelDraws(name)
        problem = self.problem
        rows = sample_indices(count, min(count, POOL_BATCH), problem.stream("batch", turn))
        seed = problem.seed_for("training", turn)
        return KernelDraws(name, draw_update(self.network, problem.augment, rows, seed))

    def learn(self, state: State, draws: KernelDraws, synthetic: Fetch, real: Fetch) -> State:
        if draws.update is None:
            return state
        rule = SGD(momentum=0.9)
        state = train_step(state, draws.name, self.network, rule, synthetic, draws.update)
        processes.copy_first(state[draws.name])
        return state


@dataclass
class Learner(Kernel):
    """One everyday network that learns from the real batches, and is replaced when it is old.

    It has the place `place` in a round of `period` steps, and its draws go by the run's step.
    """

    place: int
    period: int
    lifetime: int

    def stream(self, turn: int) -> torch.Generator:
        return self.problem.stream(self._name, self._step(turn))

    def real_number(self, turn: int) -> int:
        return -2 - self._step(turn)  # the pool's turns take 0 and up, and a set's start takes -1

    def draw_transforms(
        self, augmented: str, count: int, generator: torch.Generator
    ) -> tuple[Transform, Transform]:
        """Many people train without augmentation, so half of the turns have none."""
        if augmented == "neither":
            return IDENTITY, IDENTITY
        if torch.rand((), generator=generator) < 0.5:
            return super().draw_transforms("both", count, generator)
        skipped = SKIPPED if self.problem.augment.families else IDENTITY
        return skipped, skipped

    def fresh_state(self, state: State, turn: int) -> State:
        if self._name in state and not _is_due(turn, self.place, self.period, self.lifetime):
            return {}
        seed = self.problem.seed_for(self._name, self._step(turn))
        return restarted(state, self._name, self.network.initial_weights(seed))

    def draw(self, turn: int, count: int, real: Tensor, generator: torch.Generator) -> KernelDraws:
        rows = sample_indices(len(real), POOL_BATCH, generator)
        update = draw_update(self.network, Augmentation(()), rows, seed=0, lr=LEARNER_LR)
        return KernelDraws(self._name, update)

    def look(self, weights: Tensor, x: Tensor) -> tuple[Tensor, Moments]:
        return look_with_moments(self.network, weights, x)

    def learn(self, state: State, draws: KernelDraws, synthetic: Fetch, real: Fetch) -> State:
        assert draws.update is not None
        state = train_step(state, draws.name, self.network, Adam(), real, draws.update)
        processes.copy_first(state[draws.name])
        return state

    @property
    def _name(self) -> str:
        return f"everyday{self.place}"

    def _step(self, turn: int) -> int:
        return turn * self.period + self.place


@dataclass
class Blend(Kernel):
    """Weights (1 - λ) fresh + λ teacher, with λ uniform and drawn for each turn.

    The teacher is trained once, on the real data. The blend is an idea of DANCE (Zhang et al.,
    2024).
    """

    teacher_steps: int
    #: The teacher's key in the state.
    name: str = "teacher"
    #: Whether its looks report the moments of its convolutions.
    has_moments: bool = False
    #: It is one of `blends` sources, each of which draws under numbers of its own.
    place: int = 0
    blends: int = 1

    def stream(self, turn: int) -> torch.Generator:
        return super().stream(self.real_number(turn))

    def real_number(self, turn: int) -> int:
        return turn * self.blends + self.place

    def fresh_state(self, state: State, turn: int) -> State:
        return {} if self.name in state else {self.name: self.teacher}  # a checkpoint brings it

    def draw(self, turn: int, count: int, real: Tensor, generator: torch.Generator) -> KernelDraws:
        number = self.real_number(turn)
        share = torch.rand((), generator=self.problem.stream("blend", number))
        fresh = self.network.draw_weights(self.problem.seed_for("network", number))
        return KernelDraws(self.name, fresh=fresh, share=share)

    def look(self, weights: Tensor, x: Tensor) -> tuple[Tensor, Moments]:
        if self.has_moments:
            return look_with_moments(self.network, weights, x)
        return super().look(weights, x)

    def weights(self, state: State, draws: KernelDraws) -> Tensor:
        assert draws.fresh is not None and draws.share is not None
        return draws.fresh.lerp(state[draws.name], draws.share)

    @functools.cached_property
    def teacher(self) -> Tensor:
        """Weights after Adam, with cosine decay, on augmented real batches of equal classes."""
        problem, network = self.problem, self.network
        steps = teacher_updates(self.teacher_steps, len(problem.train))
        generator = problem.stream(self.name)
        classes = [rows for rows in problem.members if len(rows)]
        per_class = math.ceil(steps * TEACHER_BATCH / len(classes))
        order = torch.cat(
            [rows[sample_indices(len(rows), per_class, generator)] for rows in classes]
        )
        batches = order[torch.randperm(len(order), generator=generator)].split(TEACHER_BATCH)

        start = network.initial_weights(problem.seed_for(self.name))
        trainer = problem.trainer(network, start, Adam())
        for step in progress.steps(self.name, steps):
            transform = problem.augment.draw(generator, len(batches[step]))
            lr = TEACHER_LR * math.cos(math.pi / 2 * step / steps) ** 2
            seed = network.dropout_seed(problem.seed_for(self.name, step))
            trainer.take(Update(batches[step], transform, network.rate(lr), seed))
        weights = trainer.weights
        processes.copy_first(weights)
        return weights


def teacher_updates(most: int, rows: int) -> int:
    """How many updates a teacher takes on this many real examples."""
    return min(most, math.ceil(TEACHER_PASSES * rows / TEACHER_BATCH))


def look_with_moments(network: Network, weights: Tensor, x: Tensor) -> tuple[Tensor, Moments]:
    """The features, and the mean and variance of each channel after each convolution."""
    if not processes.is_first():
        # Moments need the whole batch, so every process takes it. Only one may give a gradient.
        x = x.detach() + 0 * x
    moments = []

    def measure(z: Tensor) -> None:
        moments.append(ChannelMoments.apply(z))

    with network.watching(nn.modules.conv._ConvNd, measure):
        return network.run_features(network.frozen(weights), x), moments


def _is_due(turn: int, place: int, places: int, lifetime: int) -> bool:
    """Whether a network is replaced at this turn of its own. Each place has another birthday."""
    return (turn + place * lifetime // places) % lifetime == 0

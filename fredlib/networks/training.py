"""Training a network: the host draws each update, and one function takes it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.augment import Augmentation, Transform
from fredlib.networks.fast.replay import Replayer, Runner
from fredlib.networks.network import Criterion, Network
from fredlib.networks.updates import SGD, Rule, State, restarted
from fredlib.runtime.randomness import derive_seed, stream

#: rows -> (normalised examples, labels), on the network's device
Fetch = Callable[[Tensor], tuple[Tensor, Tensor]]
LR, BATCH = 0.01, 256
PLAIN_SGD = SGD()


class Update(NamedTuple):
    """The draws of one update."""

    #: Which examples make the batch.
    rows: Tensor
    transform: Transform
    lr: Tensor
    #: For dropout. With `None`, a network that needs random numbers takes the global ones.
    seed: int | None


def draw_update(
    network: Network, augment: Augmentation, rows: Tensor, seed: int, lr: float = LR
) -> Update:
    """An update on these rows, in which each example is augmented in its own way."""
    transform = augment.draw(stream(seed, "augment"), len(rows))
    return Update(rows, transform, network.rate(lr), network.dropout_seed(seed))


def draw_epoch(
    network: Network,
    augment: Augmentation,
    count: int,
    seed: int,
    lr: float = LR,
    batch: int = BATCH,
) -> Iterator[Update]:
    """The updates of one pass over `count` examples in random order."""
    order = torch.randperm(count, generator=stream(seed, "order"))
    for number, rows in enumerate(in_batches(network, order, batch)):
        yield draw_update(network, augment, rows, derive_seed(seed, number), lr)


def in_batches(network: Network, order: Tensor, batch: int) -> list[Tensor]:
    """`order` in batches. BatchNorm cannot learn from a last batch of one, so that is cut."""
    fewest = 2 if network.mixes_batch else 1
    return [rows for rows in order.split(batch) if len(rows) >= fewest]


def train_step(
    state: State,
    name: str,
    network: Network,
    rule: Rule,
    fetch: Fetch,
    update: Update,
    criterion: Criterion = F.cross_entropy,
) -> State:
    """The state after one update of the weights `state[name]`."""
    x, y = fetch(update.rows)
    gradient = network.gradient(state[name], update.transform(x), y, update.seed, criterion)
    return state | rule(state, name, gradient, update.lr)


def fetch_from(x: Tensor, y: Tensor) -> Fetch:
    """Serve batches of tensors that are already on the device."""
    return lambda rows: (x.index_select(0, rows), y.index_select(0, rows))


class Trainer:
    """One network that trains on the examples of one `fetch`.

    Given the `sides` of those examples, a GPU replays each update as a graph. They must then be on
    the device.
    """

    def __init__(
        self,
        network: Network,
        weights: Tensor,
        fetch: Fetch,
        augment: Augmentation,
        rule: Rule = PLAIN_SGD,
        criterion: Criterion = F.cross_entropy,
        sides: tuple[int, ...] | None = None,
    ) -> None:
        self.network = network
        self.augment = augment
        self.state: State = {"weights": weights.clone()}

        def step(state: State, update: Update) -> State:
            return train_step(state, "weights", network, rule, fetch, update, criterion)

        self.runner: Runner[Update] = Runner(step, network.device)
        # Checking a graph repeats a batch, which BatchNorm's running statistics would remember.
        if sides is not None and network.is_replayable and not network.mixes_batch:
            self.runner = Replayer(step, network.device, sides)

    @property
    def weights(self) -> Tensor:
        """A copy of the weights as they stand."""
        return self.state["weights"].clone()

    def take(self, update: Update) -> None:
        """Take an update that has been drawn."""
        self.state = self.runner(self.state, update)

    def step(self, rows: Tensor, seed: int, lr: float = LR) -> None:
        """Draw and take one update on these rows."""
        self.take(draw_update(self.network, self.augment, rows, seed, lr))

    def epoch(self, count: int, seed: int, lr: float = LR, batch: int = BATCH) -> None:
        """One pass over `count` examples in random order."""
        for update in draw_epoch(self.network, self.augment, count, seed, lr, batch):
            self.take(update)

    def forget_momentum(self) -> None:
        """Go on from the same weights, as a new optimiser would."""
        self.state = restarted(self.state, "weights", self.state["weights"])

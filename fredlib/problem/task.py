"""The training split on its device, and the batches that methods draw from it."""

import functools
import math
from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.augment import Augmentation
from fredlib.data import Normalisation, Split
from fredlib.data.copies import first_copies
from fredlib.data.schema import TableSchema
from fredlib.networks import Architecture, Network
from fredlib.networks.draws import upload
from fredlib.networks.training import PLAIN_SGD, Trainer
from fredlib.networks.updates import SGD, Rule
from fredlib.problem.backbone import Backbone
from fredlib.problem.layout import Layout
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import derive_seed, sample_indices, stream

PROBE_STEPS, PROBE_BATCH = 200, 64


class Problem:
    """The training split on its device, the network and augmentation, and the run's seed."""

    def __init__(
        self,
        train: Split,
        classes: int,
        normalisation: Normalisation,
        architecture: Architecture,
        augment: Augmentation,
        hardware: Hardware,
        seed: int,
        schema: TableSchema,
    ) -> None:
        self.train = train
        self.architecture = architecture
        self.augment = augment
        self.hardware = hardware
        self.device = hardware.torch_device()
        self.seed = seed
        #: For a table, its columns.
        self.schema = schema
        self.layout = Layout(tuple(train.x.shape[1:]), classes)
        self.normalisation = normalisation.to(self.device)
        #: This many examples take a few megabytes.
        self.rows_at_once = max(1, 2**20 // math.prod(self.layout.shape))
        is_regression = train.y.is_floating_point()
        labels = torch.zeros(len(train), dtype=torch.long) if is_regression else train.y
        #: How many training examples each class has.
        self.class_sizes: list[int] = labels.bincount(minlength=classes).tolist()
        #: The rows of each class. A regression is one class.
        self.members = list(labels.argsort(stable=True).split(self.class_sizes))
        #: Whether the examples live on the device, where a CUDA graph can fetch them.
        self.is_on_device = _fits_device(train.x, self.device)
        self._x = train.x.to(self.device) if self.is_on_device else train.x
        self._y = train.y.to(self.device)
        #: For some classes, normalised examples that a set starts from in place of real ones.
        self.given: dict[int, Tensor] = {}
        #: For a regression, the targets of those examples, in the source's units.
        self.given_targets: Tensor | None = None
        #: A frozen network whose features herding uses, in place of the `probe`'s.
        self.backbone: Backbone | None = None

    def stream(self, *path: int | str) -> torch.Generator:
        """The random stream at `path` under the run's seed."""
        return stream(self.seed, *path)

    def seed_for(self, *path: int | str) -> int:
        """The seed of that stream."""
        return derive_seed(self.seed, *path)

    @functools.cached_property
    def network(self) -> Network:
        """The network that losses look through."""
        return self.architecture.build(self.layout.shape, self.layout.classes, self.hardware)

    def fetch(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Normalised training examples and their labels, on the device."""
        x = self._x[upload(rows, self._x.device)]
        y = self._y[upload(rows, self.device)]
        return self.normalisation(upload(x, self.device)), y

    def draw(self, label: int, count: int, step: int) -> Tensor:
        """The rows of a `real_batch`."""
        members = self.members[label]
        order = torch.randperm(len(members), generator=self.stream("real", step, label))
        return members[order[:count]]

    def real_batch(self, label: int, count: int, step: int) -> Tensor:
        """`count` different examples of a class (all, if it has fewer), fresh for every step."""
        return self.fetch(self.draw(label, count, step))[0]

    def real_batches(self, labels: Sequence[int], count: int, step: int) -> list[Tensor]:
        """The `real_batch` of each of these classes."""
        return [self.real_batch(label, count, step) for label in labels]

    def balanced_rows(
        self, per_class: int, step: int, labels: Sequence[int] | None = None
    ) -> Tensor:
        """Equally many rows of all classes, or of these. A class that has too few repeats them."""
        rows = []
        for label in labels or range(self.layout.classes):
            members = self.members[label]
            chosen = sample_indices(len(members), per_class, self.stream("real", step, label))
            rows.append(members[chosen])
        return torch.cat(rows)

    def balanced_batch(
        self, per_class: int, step: int, labels: Sequence[int] | None = None
    ) -> tuple[Tensor, Tensor]:
        """The examples and labels of `balanced_rows`."""
        return self.fetch(self.balanced_rows(per_class, step, labels))

    def trainer(self, network: Network, weights: Tensor, rule: Rule = PLAIN_SGD) -> Trainer:
        """A trainer of this network on the real data, under the run's augmentation."""
        sides = self.layout.sides if self.is_on_device else None
        return Trainer(network, weights, self.fetch, self.augment, rule, sides=sides)

    def batches_of(self, label: int) -> Iterator[Tensor]:
        """Every example of a class, a few megabytes at a time."""
        return (self.fetch(rows)[0] for rows in self.members[label].split(self.rows_at_once))

    def value_range(self) -> Tensor:
        """(2, C): each channel's least and greatest normalised value in the training split."""
        batches = (x for label in range(self.layout.classes) for x in self.batches_of(label))
        ends = [torch.stack(x.transpose(0, 1).flatten(1).aminmax(dim=1)) for x in batches]
        return torch.stack(torch.cat(ends).aminmax(dim=0))

    @functools.cached_property
    def first_copies(self) -> Tensor:
        """(N,): for each training example, the row of the first one that equals it."""
        return first_copies(self.train.x)

    @functools.cached_property
    def probe(self) -> Tensor:
        """Weights after a brief training on real data, for herding and the gradient mask."""
        weights = self.network.initial_weights(self.seed_for("probe"))
        trainer = Trainer(self.network, weights, self.fetch, Augmentation(()), SGD(momentum=0.9))
        order = sample_indices(len(self.train), PROBE_STEPS * PROBE_BATCH, self.stream("probe"))
        for step, rows in enumerate(order.split(PROBE_BATCH)):
            trainer.step(rows, self.seed_for("probe", step))
        return trainer.weights

    def features_of(self, label: int) -> Tensor:
        """The features of every example of a class, for herding."""
        if self.backbone is not None:
            return self.backbone.of(self.train)[self.members[label]]
        return torch.cat([self.network.features(self.probe, x) for x in self.batches_of(label)])

    def input_gradients(self, label: int, count: int = 256) -> Tensor:
        """Gradients of the probe network's cross-entropy for `count` examples of a class."""
        weights = self.probe
        x = self.real_batch(label, count, step=-1).requires_grad_()
        with torch.enable_grad():
            log_probabilities = F.log_softmax(self.network.logits(weights, x), 1)
            return torch.autograd.grad(-log_probabilities[:, label].sum(), x)[0]


def _fits_device(x: Tensor, device: torch.device) -> bool:
    """Data live on a GPU unless they would fill more than half of its free memory."""
    return device.type != "cuda" or x.nbytes <= torch.cuda.mem_get_info(device)[0] / 2

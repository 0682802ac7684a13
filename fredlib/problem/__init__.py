"""Everything a method may know about the task. The test split is not part of it."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.augment import Augmentation
from fredlib.data import Normalisation, Split
from fredlib.networks import Architecture, Network
from fredlib.networks.training import Trainer
from fredlib.problem.backbone import Backbone
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import derive_seed, sample_indices, stream

PROBE_STEPS, PROBE_BATCH = 200, 64


@dataclass(frozen=True)
class Layout:
    """What decoding needs to know: one example's shape (C, *sides) and the number of classes."""

    shape: tuple[int, ...]
    classes: int

    @property
    def sides(self) -> tuple[int, ...]:
        """The spatial sizes."""
        return self.shape[1:]

    def budget(self, ipc: int) -> int:
        """The numbers in `ipc` full examples per class."""
        return ipc * self.classes * math.prod(self.shape)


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
    ) -> None:
        self.train, self.architecture, self.augment = train, architecture, augment
        self.hardware, self.device, self.seed = hardware, hardware.torch_device(), seed
        self.layout = Layout(tuple(train.x.shape[1:]), classes)
        self.normalisation = normalisation.to(self.device)
        labels = torch.zeros(len(train)).long() if train.y.is_floating_point() else train.y
        counts = labels.bincount(minlength=classes).tolist()
        self.members = list(labels.argsort(stable=True).split(counts))
        self._x, self._y = train.x.to(_home(train.x, self.device)), train.y.to(self.device)
        #: For some classes, normalised examples that a set starts from in place of real ones.
        self.given: dict[int, Tensor] = {}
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

    def fetch(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        """Normalised training examples and their labels, on the device."""
        x = self._x[indices.to(self._x.device, non_blocking=True)]
        y = self._y[indices.to(self.device, non_blocking=True)]
        return self.normalisation(x.to(self.device, non_blocking=True)), y

    def draw(self, label: int, count: int, step: int) -> Tensor:
        """The indices of a `real_batch`."""
        members, generator = self.members[label], self.stream("real", step, label)
        return members[torch.randperm(len(members), generator=generator)[:count]]

    def real_batch(self, label: int, count: int, step: int) -> Tensor:
        """`count` different examples of a class (all, if it has fewer), fresh for every step."""
        return self.real_batches([label], count, step)[0]

    def real_batches(self, labels: Sequence[int], count: int, step: int) -> Sequence[Tensor]:
        """The `real_batch` of each of these classes, fetched at once."""
        chosen = [self.draw(label, count, step) for label in labels]
        return self.fetch(torch.cat(chosen))[0].split(list(map(len, chosen))) if chosen else []

    def balanced_batch(
        self, per_class: int, step: int, labels: Sequence[int] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Equally many examples of all classes, or of these, and their labels.

        A class that has too few repeats them.
        """
        chosen = [
            self.members[n][
                sample_indices(len(self.members[n]), per_class, self.stream("real", step, n))
            ]
            for n in labels or range(self.layout.classes)
        ]
        return self.fetch(torch.cat(chosen))

    def batches_of(self, label: int) -> Iterator[Tensor]:
        """Every example of a class, a few megabytes at a time."""
        size = max(1, 2**20 // math.prod(self.layout.shape))
        return (self.fetch(indices)[0] for indices in self.members[label].split(size))

    def value_range(self) -> Tensor:
        """(2, C): each channel's least and greatest normalised value in the training split."""
        batches = (x for label in range(self.layout.classes) for x in self.batches_of(label))
        ends = [torch.stack(x.transpose(0, 1).flatten(1).aminmax(dim=1)) for x in batches]
        return torch.stack(torch.cat(ends).aminmax(dim=0))

    @functools.cached_property
    def probe(self) -> Tensor:
        """Weights after a brief training on real data, for herding and the gradient mask."""
        weights = self.network.initial_weights(self.seed_for("probe"))
        trainer = Trainer(self.network, weights, Augmentation(()), momentum=0.9)
        order = sample_indices(len(self.train), PROBE_STEPS * PROBE_BATCH, self.stream("probe"))
        for step, indices in enumerate(order.split(PROBE_BATCH)):
            trainer.step(*self.fetch(indices), self.seed_for("probe", step))
        return trainer.weights

    def features_of(self, label: int) -> Tensor:
        """The features of every example of a class, for herding."""
        if self.backbone is not None:
            return self.backbone.of(self.train)[self.members[label]]
        return torch.cat([self.network.features(self.probe, x) for x in self.batches_of(label)])

    def input_gradients(self, label: int, count: int = 256) -> Tensor:
        """Gradients of the probe network's cross-entropy for `count` examples of a class."""
        x, weights = self.real_batch(label, count, step=-1).requires_grad_(), self.probe
        with torch.enable_grad():
            log_probabilities = F.log_softmax(self.network.logits(weights, x), 1)
            return torch.autograd.grad(-log_probabilities[:, label].sum(), x)[0]


def _home(x: Tensor, device: torch.device) -> torch.device:
    """Data live on the device unless they would fill more than half of its free memory."""
    if device.type == "cuda" and x.nbytes > torch.cuda.mem_get_info(device)[0] / 2:
        return torch.device("cpu")
    return device

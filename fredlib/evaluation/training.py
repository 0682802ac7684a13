"""Training an evaluation's networks: on a distilled set, or on all of the real data.

Every network takes the same update, `networks.training.train_step`. A *course* is the sequence of
its draws: the papers' schedule for SGD, or a constant rate for everything else.
"""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fredlib.augment import Augmentation
from fredlib.data import Split
from fredlib.distilled import Distilled
from fredlib.evaluation.protocol import Protocol
from fredlib.gp.fit import centred_one_hot
from fredlib.networks import Architecture, Network
from fredlib.networks.draws import upload
from fredlib.networks.together import train_together
from fredlib.networks.training import BATCH, Fetch, Trainer, Update, fetch_from, in_batches
from fredlib.networks.updates import ADAPTIVE, SGD, Rule
from fredlib.runtime import processes, progress
from fredlib.runtime.checkpoint import Checkpoint
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import derive_seed, sample_indices, seeded, stream
from fredlib.runtime.settings import Json

#: More networks than this train in turn, so that memory does not grow with their number.
MOST_TOGETHER = 10
PAPERS_SGD = SGD(momentum=0.9, weight_decay=5e-4)
#: Squared error on a wide last layer diverges at the rate that suits cross-entropy. So there SGD
#: clips its gradient, and takes a tenth of the rate.
CAUTIOUS_SGD = SGD(momentum=0.9, longest=1.0)


@dataclass
class Course:
    """One network, and how it trains on `count` examples."""

    trainer: Trainer
    seed: int
    count: int
    epochs: int
    batch: int
    lr: float
    #: Whether it follows the papers' schedule, and not a constant rate.
    is_papers: bool

    @property
    def length(self) -> int:
        """How many epochs it has. The official code runs epochs 0 to E inclusive."""
        return self.epochs + 1 if self.is_papers else self.epochs

    def lr_at(self, epoch: int) -> float:
        """The papers take a tenth of the rate after epoch E/2 + 1, with a new optimiser."""
        if not self.is_papers or epoch <= self.epochs // 2 + 1:
            return self.lr
        if epoch == self.epochs // 2 + 2:
            self.trainer.forget_momentum()
        return self.lr / 10

    def run(self, first: int = 0) -> Iterator[None]:
        """Train from this epoch on, and yield after each. Only the papers' schedule can resume."""
        return self._papers_epochs(first) if self.is_papers else self._constant_epochs()

    def _papers_epochs(self, first: int) -> Iterator[None]:
        for epoch in range(first, self.length):
            lr = self.lr_at(epoch)
            self.trainer.epoch(self.count, derive_seed(self.seed, epoch), lr, self.batch)
            yield

    def _constant_epochs(self) -> Iterator[None]:
        """One generator serves all batches, and one all dropout."""
        trainer, network = self.trainer, self.trainer.network
        generator = stream(self.seed, "batches")
        lr = network.rate(self.lr)
        with nullcontext() if network.is_pure else seeded(self.seed, network.device):
            for _ in range(self.length):
                order = torch.randperm(self.count, generator=generator)
                for rows in in_batches(network, order, self.batch):
                    trainer.take(Update(rows, trainer.augment.draw(generator, len(rows)), lr, None))
                yield


def trained_network(
    distilled: Distilled,
    protocol: Protocol,
    hardware: Hardware,
    number: int,
    checkpoint: PathLike | None = None,
) -> Trainer:
    """Network `number` of the protocol, after its training on the set.

    Training by the papers' schedule is saved in `checkpoint` as it goes, and resumes from there.
    """
    course = course_on_set(distilled, protocol, hardware, number)
    trainer = course.trainer
    can_resume = course.is_papers and not trainer.network.mixes_batch  # it holds no statistics
    saved = Checkpoint(
        checkpoint if can_resume else None, {"seed": course.seed, "epochs": course.epochs}
    )
    first = 0
    resumed = saved.load() if saved.path is not None else None
    if resumed is not None:
        position, tensors = resumed
        first = position["epoch"]
        device = trainer.network.device
        trainer.state = {
            "weights": tensors["w"].to(device),
            "weights.velocity": tensors["v"].to(device),
        }

    label = f"network {number + 1} of {protocol.networks}"
    epochs = progress.steps(label, course.length, first)
    for epoch, _ in zip(epochs, course.run(first), strict=True):
        if saved.due():
            state = trainer.state
            saved.save(
                {"epoch": epoch + 1}, {"w": state["weights"], "v": state["weights.velocity"]}
            )
    return trainer


def trained_together(
    distilled: Distilled, protocol: Protocol, hardware: Hardware, first: int
) -> list[Trainer]:
    """The networks from `first` on, trained side by side; none where that would not gain."""
    assert protocol.networks
    numbers = range(first, protocol.networks)
    workers = torch.get_num_threads() if hardware.torch_device().type == "cpu" else 2
    is_users = isinstance(protocol.recipe_for(distilled)["network"], nn.Module)
    if is_users or processes.count() > 1 or not 1 < workers <= len(numbers) <= MOST_TOGETHER:
        return []
    courses = [course_on_set(distilled, protocol, hardware, first)]
    if not courses[0].trainer.network.is_pure:
        return []
    courses += [course_on_set(distilled, protocol, hardware, number) for number in numbers[1:]]
    trainers = [course.trainer for course in courses]
    first_batch = torch.arange(min(courses[0].count, courses[0].batch))
    with progress.steps(f"{len(courses)} networks", len(courses) * courses[0].length) as bar:
        train_together(trainers, [course.run() for course in courses], bar.update, first_batch)
    return trainers


def trained_on_split(
    distilled: Distilled, train: Split, protocol: Protocol, hardware: Hardware, number: int
) -> Trainer:
    """Network `number`, trained on real examples with the recipe of `distilled`.

    It takes one update per epoch of the protocol, as on a set of up to 256 examples.
    """
    device = hardware.torch_device()
    normalise = distilled.normalisation.to(device)

    def fetch(rows: Tensor) -> tuple[Tensor, Tensor]:
        real = train.take(rows.cpu())
        return normalise(upload(real.x, device)), upload(real.y, device)

    course = _course(distilled, protocol, hardware, number, fetch, len(train), squared=False)
    batch = min(course.batch, len(train))
    order = sample_indices(len(train), course.epochs * batch, stream(course.seed, "order"))
    batches = order.split(batch)
    for step in progress.steps(f"full data, network {number + 1}", course.epochs):
        course.trainer.step(batches[step], derive_seed(course.seed, step), course.lr_at(step))
    return course.trainer


def course_on_set(
    distilled: Distilled, protocol: Protocol, hardware: Hardware, number: int
) -> Course:
    """Network `number` before its training on the set."""
    x, y, squared = training_set(distilled, protocol.recipe_for(distilled).get("labels"), hardware)
    fetch = fetch_from(x, y)
    course = _course(distilled, protocol, hardware, number, fetch, len(x), squared, x.shape[2:])
    if not squared:
        # Later networks reuse what the first compiled, so the cost is spread over all of them.
        updates = (protocol.networks or 1) * course.length * math.ceil(len(x) / course.batch)
        course.trainer.network.expect_updates(updates, x[: course.batch], y[: course.batch])
    return course


def training_set(small: Distilled, form: str | None, on: Hardware) -> tuple[Tensor, Tensor, bool]:
    """The examples, their labels in this `form`, and whether to train by squared error."""
    device = on.torch_device()
    x, classes = small.decode(normalised=True)
    x = x.to(device)
    if small.is_regression and form not in (None, "means"):
        raise FredlibError(f"a regression has no {form} labels")
    if small.is_regression or form == "means":
        means = small.labels
        if means is None:
            means = centred_one_hot(classes, len(small.classes))
        return x, means.float().to(device), True
    soft = small.soft_labels()
    if soft is None and form == "soft":
        raise FredlibError("this set has no soft labels")
    labels = classes if soft is None or form == "hard" else soft
    return x, labels.to(device), False


def _course(
    distilled: Distilled,
    protocol: Protocol,
    hardware: Hardware,
    number: int,
    fetch: Fetch,
    count: int,
    squared: bool,
    sides: tuple[int, ...] | None = None,
) -> Course:
    assert protocol.epochs
    recipe = protocol.recipe_for(distilled)
    rule: Rule = ADAPTIVE.get(
        recipe.get("optimizer", "sgd"), CAUTIOUS_SGD if squared else PAPERS_SGD
    )
    is_papers = rule is PAPERS_SGD
    network = _network(distilled, recipe, hardware, whole_batches=not is_papers)
    seed = derive_seed(protocol.seed, "evaluation", number)
    trainer = Trainer(
        network,
        network.initial_weights(seed, keep=bool(protocol.keep_weights)),
        fetch,
        Augmentation.parse(recipe["augment"], distilled.shape),
        rule,
        criterion=F.mse_loss if squared else F.cross_entropy,
        sides=sides,
    )
    lr = recipe["lr"] / 10 if rule is CAUTIOUS_SGD else recipe["lr"]
    return Course(trainer, seed, count, protocol.epochs, protocol.batch or BATCH, lr, is_papers)


def _network(
    distilled: Distilled, recipe: Json, hardware: Hardware, whole_batches: bool
) -> Network:
    architecture = Architecture.from_options(recipe)
    network = architecture.build(distilled.shape, len(distilled.classes), hardware, batch_norm=True)
    if whole_batches and not network.is_pure:
        network.chunk = None  # so that dropout draws as it does in a user's own loop
    return network

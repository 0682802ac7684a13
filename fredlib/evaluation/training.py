"""Training an evaluation's networks: on a distilled set, or on all of the real data."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from fredlib.augment import Augmentation
from fredlib.data import Split
from fredlib.distilled import Distilled
from fredlib.evaluation.protocol import Protocol
from fredlib.gp.fit import centred_one_hot
from fredlib.networks import Architecture
from fredlib.networks.together import train_together
from fredlib.networks.training import ADAPTIVE, Trainer, fetch_from, train_on_targets
from fredlib.runtime import processes, progress
from fredlib.runtime.checkpoint import Checkpoint
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import derive_seed, sample_indices, stream

#: More networks than this train in turn, so that memory does not grow with their number.
MOST_TOGETHER = 10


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
    assert protocol.epochs
    recipe = protocol.recipe_for(distilled)
    x, y, squared = training_set(distilled, recipe.get("labels"), hardware)
    adam = recipe.get("optimizer") in ADAPTIVE and recipe["optimizer"]
    trainer, seed = fresh_trainer(distilled, protocol, hardware, number)
    label = f"network {number + 1} of {protocol.networks}"
    if adam or squared:
        train_on_targets(trainer, x, y, squared, adam, protocol.epochs, seed, label)
    else:
        checkpoint = None if trainer.network.mixes_batch else checkpoint  # it holds no statistics
        saved = Checkpoint(checkpoint, {"seed": seed, "epochs": protocol.epochs})
        _train(trainer, x, y, protocol.epochs, seed, label, saved)
    return trainer


def trained_together(
    distilled: Distilled, protocol: Protocol, hardware: Hardware, first: int
) -> list[Trainer]:
    """The networks from `first` on, trained side by side; none where that would not gain."""
    assert protocol.networks and protocol.epochs
    recipe, numbers = protocol.recipe_for(distilled), range(first, protocol.networks)
    workers = torch.get_num_threads() if hardware.torch_device().type == "cpu" else 2
    if processes.count() > 1 or not 1 < workers <= len(numbers) <= MOST_TOGETHER:
        return []
    x, y, squared = training_set(distilled, recipe.get("labels"), hardware)
    if squared or recipe.get("optimizer") in ADAPTIVE or isinstance(recipe["network"], nn.Module):
        return []
    fresh = [fresh_trainer(distilled, protocol, hardware, number) for number in numbers]
    trainers = [trainer for trainer, _ in fresh]
    jobs = [_epochs(trainer, x, y, protocol.epochs, seed) for trainer, seed in fresh]
    with progress.steps(f"{len(jobs)} networks", len(jobs) * (protocol.epochs + 1)) as bar:
        return trainers if train_together(trainers, jobs, bar.update, x[:256], y[:256]) else []


def trained_on_split(
    distilled: Distilled, train: Split, protocol: Protocol, hardware: Hardware, number: int
) -> Trainer:
    """Network `number`, trained on real examples with the recipe of `distilled`.

    It takes one update per epoch of the protocol, as on a set of up to 256 examples.
    """
    assert protocol.epochs
    trainer, seed = fresh_trainer(distilled, protocol, hardware, number)
    device, batch = trainer.network.device, min(trainer.batch, len(train))
    normalise = distilled.normalisation.to(device)
    order = sample_indices(len(train), protocol.epochs * batch, stream(seed, "order"))
    for step in progress.steps(f"full data, network {number + 1}", protocol.epochs):
        real = train.take(order[step * batch : (step + 1) * batch])
        trainer.step(normalise(real.x.to(device)), real.y.to(device), derive_seed(seed, step))
        _follow_schedule(trainer, step, protocol.epochs)
    return trainer


def fresh_trainer(
    distilled: Distilled, protocol: Protocol, hardware: Hardware, number: int
) -> tuple[Trainer, int]:
    """The trainer of network `number`, and its seed."""
    recipe, shape = protocol.recipe_for(distilled), distilled.shape
    network = Architecture.from_options(recipe).build(shape, len(distilled.classes), hardware, True)
    augment = Augmentation.parse(recipe["augment"], shape)
    seed = derive_seed(protocol.seed, "evaluation", number)
    weights = network.initial_weights(seed, bool(protocol.keep_weights))
    return Trainer(network, weights, augment, recipe["lr"], 0.9, 5e-4, protocol.batch or 256), seed


def training_set(small: Distilled, form: str | None, on: Hardware) -> tuple[Tensor, Tensor, bool]:
    """The examples, their labels in this `form`, and whether to train by squared error."""
    x, y = (tensor.to(on.torch_device()) for tensor in small.decode(normalised=True))
    if small.is_regression and form not in (None, "means"):
        raise FredlibError(f"a regression has no {form} labels")
    if small.is_regression or form == "means":
        means = small.labels
        means = centred_one_hot(y, len(small.classes)) if means is None else means
        return x, means.float().to(y.device), True
    soft = small.soft_labels()
    if soft is None and form == "soft":
        raise FredlibError("this set has no soft labels")
    return x, (y if soft is None or form == "hard" else soft.to(y.device)), False


def _train(
    trainer: Trainer, x: Tensor, y: Tensor, epochs: int, seed: int, label: str, saved: Checkpoint
) -> None:
    first = 0
    if saved.path is not None and (resumed := saved.load()):
        first, trainer.lr = resumed[0]["epoch"], resumed[0]["lr"]
        trainer.weights, trainer.velocity = (resumed[1][n].to(x.device) for n in ("w", "v"))
    training = _epochs(trainer, x, y, epochs, seed, first)
    for epoch, _ in zip(progress.steps(label, epochs + 1, first), training, strict=True):
        if saved.due() and trainer.velocity is not None:
            position = {"epoch": epoch + 1, "lr": trainer.lr}
            saved.save(position, {"w": trainer.weights, "v": trainer.velocity})


def _epochs(
    trainer: Trainer, x: Tensor, y: Tensor, epochs: int, seed: int, first: int = 0
) -> Iterator[None]:
    """The official schedule: epochs 0 to E inclusive, and a tenth of the rate after E/2 + 1."""
    for epoch in range(first, epochs + 1):
        trainer.epoch(fetch_from(x, y), len(x), derive_seed(seed, epoch))
        _follow_schedule(trainer, epoch, epochs)
        yield


def _follow_schedule(trainer: Trainer, epoch: int, epochs: int) -> None:
    if epoch == epochs // 2 + 1:
        trainer.lr, trainer.velocity = trainer.lr / 10, None

"""Scoring by neural networks, which is the papers' protocol."""

import dataclasses
import logging
import timeit
from collections.abc import Iterator

import torch

from fredlib.data import Dataset, Split
from fredlib.distilled import Distilled
from fredlib.evaluation.model import Model
from fredlib.evaluation.protocol import Protocol
from fredlib.evaluation.scores import Score
from fredlib.evaluation.training import (
    course_on_set,
    trained_network,
    trained_on_split,
    trained_together,
    training_set,
)
from fredlib.networks.training import BATCH, Trainer
from fredlib.runtime import processes
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.randomness import derive_seed, seeded
from fredlib.runtime.settings import Json

logger = logging.getLogger(__name__)


class Networks(Model):
    """Networks that train by the set's recipe, under the protocol's overrides."""

    def scores(
        self, test: Split, first: int = 0, checkpoint: PathLike | None = None
    ) -> Iterator[Score]:
        small, protocol, hardware = self.distilled, self.protocol, self.hardware
        if checkpoint is None and not protocol.builds_networks:
            trainers = trained_together(small, protocol, hardware, first)
            if trainers:
                return (score_on(trainer, small, test) for trainer in trainers)

        def score(number: int) -> Score:
            own_checkpoint = checkpoint if number == first else None
            trainer = trained_network(small, self._built(number), hardware, number, own_checkpoint)
            return score_on(trainer, small, test)

        return processes.each(score, self.numbers(first))

    def scores_of_all_data(self, data: Dataset, first: int = 0) -> Iterator[Score]:
        def score(number: int) -> Score:
            trainer = trained_on_split(
                self.distilled, data.train, self._built(number), self.hardware, number
            )
            return score_on(trainer, self.distilled, data.test)

        return processes.each(score, self.numbers(first))

    def settings(self) -> Json:
        recipe = self.protocol.recipe_for(self.distilled)
        settings = dataclasses.replace(self.protocol, **recipe).as_json()
        if self.protocol.keep_weights and not self.protocol.builds_networks:
            settings["shared_start"] = True
        return settings

    def seconds(self, tested: int, all_data: int = 0) -> float:
        assert self.protocol.epochs
        x, y, _ = training_set(self.distilled, None, self.hardware)
        per_epoch = min(all_data, self.protocol.batch or BATCH) if all_data else len(x)
        some = torch.arange(min(per_epoch, 32)) % len(x)
        brief = dataclasses.replace(self._built(0), epochs=1, networks=1)  # so that none compiles
        trainer = course_on_set(self.distilled, brief, self.hardware, 0).trainer

        def update() -> None:
            trainer.network.gradient(trainer.weights, x[some], y[some]).cpu()

        per_example = min(timeit.repeat(update, number=1, repeat=2)) / len(some)
        examples = self.protocol.epochs * per_epoch + tested // 3  # a test costs a third as much
        return per_example * examples * len(self.numbers())

    def _built(self, number: int) -> Protocol:
        """The protocol of one network. A caller's function builds it, under the network's seed."""
        build = self.protocol.network
        if not (self.protocol.builds_networks and callable(build)):
            return self.protocol
        wanted = "network must be a function without arguments that returns an nn.Module"
        try:
            with seeded(derive_seed(self.protocol.seed, "build", number)):
                module = build()
        except TypeError as error:
            raise FredlibError(f"{wanted}, but calling it failed: {error}") from error
        if not isinstance(module, torch.nn.Module):
            raise FredlibError(f"{wanted}, not a {type(module).__name__}")
        return dataclasses.replace(self.protocol, network=module)


def score_on(trainer: Trainer, distilled: Distilled, test: Split) -> Score:
    """The score of a network that was trained on `distilled`."""
    if not trainer.weights.isfinite().all():
        logger.warning("A network diverged; its learning rate may be too large.")
    outputs = outputs_of(trainer, distilled, test.x)
    if distilled.fit is not None and distilled.is_regression:
        outputs = distilled.fit.in_units(outputs)
    return Score.of(outputs, test.y)


def outputs_of(trainer: Trainer, distilled: Distilled, x: torch.Tensor) -> torch.Tensor:
    """The trained network's outputs (N, classes) for unnormalised examples, on the CPU."""
    network, weights = trainer.network, trainer.weights
    normalise = distilled.normalisation.to(network.device)
    batches = (normalise(batch.to(network.device)) for batch in x.split(512))
    return torch.cat([network.logits(weights, batch) for batch in batches]).cpu()

"""`compare`: was distilling worth it? A set beside its rivals, chance and the full data."""

import dataclasses
import logging
import math
from typing import Any

import torch

from fredlib.data import Dataset, overlap
from fredlib.distilled import Distilled, as_distilled
from fredlib.evaluation.codes import with_recipe
from fredlib.evaluation.held_out import load_both_splits
from fredlib.evaluation.model import Model
from fredlib.evaluation.networks import Networks
from fredlib.evaluation.protocol import Protocol
from fredlib.evaluation.report import Comparison, Entry
from fredlib.evaluation.rivals import rivals_of, sizes_of
from fredlib.evaluation.scores import Evaluation
from fredlib.evaluation.scoring import model_for
from fredlib.evaluation.table_report import TableReport
from fredlib.evaluation.task import as_task_of
from fredlib.networks.training import BATCH
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import stream
from fredlib.runtime.settings import Json

EVERYDAY_BATCH = 64
#: A rival's batches are as large as the set's, so that both cost the same, but at least this.
SMALLEST_BATCH = 32
#: Everyday networks take this many updates per epoch of the protocol, up to a limit.
UPDATES_PER_EPOCH, MOST_UPDATES = 5, 300
#: At Adam's usual rate, a linear layer on few columns would not leave its random start in time.
LINEAR_RATE = 0.03
#: The full data are only a reference, so one network learns them, in small batches.
FULL_DATA_BATCH = 32
FULL_DATA_FEWEST_UPDATES, FULL_DATA_UPDATES_PER_EPOCH = 300, 3
FULL_DATA_FEWEST_PASSES, FULL_DATA_MOST_PASSES = 2, 30
#: The validation examples on which a rival's settings are chosen.
MOST_VALIDATION_EXAMPLES = 2000

logger = logging.getLogger(__name__)


def compare(
    small: Distilled | PathLike,
    data: Any,
    *,
    device: str | torch.device | None = None,
    engine: str | None = None,
    label_column: str | int | None = None,
    allow_overlap: bool = False,
    **options: Any,
) -> Comparison | TableReport:
    """Score a set and what you could keep in its place. Print the result.

    The rival of equal bytes is real images in one AVIF file, at the count that does best on
    validation data; for other data it is a random subset. `options` are those of `evaluate`.
    It logs how long it will take. `protocol="quick"` is the quick form.

    A table is also scored in scikit-learn's everyday models, beside k-means. That part is the
    result's `table`, and for a regression it is the whole result.
    """
    small = as_distilled(small)
    options, recipe = with_recipe(small, options)
    protocol, hardware = Protocol.resolve(options), Hardware.of(device, engine)
    data = as_task_of(small, load_both_splits(small, data, label_column, allow_overlap))
    if small.is_regression:
        data.require_training_split()
        return TableReport.of(small, data, protocol)
    if not data.train.y.bincount(minlength=len(data.classes)).all():
        raise FredlibError(f"the report needs training examples of every class from {data.name}")

    contest = _Contest(small, protocol, hardware)
    entries, models = contest.line_up(data)
    reference = contest.reference(models, len(data.train))
    _announce_time(models, reference, data, protocol)

    copies = overlap.copies(data.test, data.train)
    scores = {
        name: {key: _evaluated(draws, data, copies) for key, draws in by_set.items()}
        for name, by_set in models.items()
    }
    full = Evaluation.of(list(reference.scores_of_all_data(data)), reference.settings(), copies)
    sizes = sizes_of(data) | {"test_sizes": data.test.y.bincount().tolist()}
    table = None
    if len(small.shape) == 1 and len(data.test.y.unique()) > 1:
        table = TableReport.of(small, data, protocol)
    return Comparison(small, sizes, entries, scores, full, recipe, table)


def everyday(examples: int, updates: int = MOST_UPDATES) -> Json:
    """Options of `evaluate` for the way in which most people train: plain Adam, no augmentation."""
    epochs = math.ceil(updates / math.ceil(examples / EVERYDAY_BATCH))
    plain = {"optimizer": "adam", "lr": 1e-3, "augment": "none"}
    return plain | {"batch": EVERYDAY_BATCH, "epochs": epochs}


def everyday_updates(protocol: Protocol) -> int:
    """How many updates an everyday network takes beside this protocol."""
    assert protocol.epochs
    return min(MOST_UPDATES, UPDATES_PER_EPOCH * protocol.epochs)


def full_data_updates(passes: float, train_size: int, protocol: Protocol) -> int:
    """The updates of so many passes over the full data, or as many as a small split needs."""
    assert protocol.epochs
    fewest = max(FULL_DATA_FEWEST_UPDATES, FULL_DATA_UPDATES_PER_EPOCH * protocol.epochs)
    return max(fewest, math.ceil(passes * train_size / FULL_DATA_BATCH))


def other_models(small: Distilled, updates: int) -> dict[str, Json]:
    """The models in which the report also scores a set, each as options of `evaluate`."""
    plain = everyday(_count(small), updates)
    if len(small.shape) > 1:
        return {name: plain | {"network": name} for name in ("lenet", "bn-cnn")}
    linear = {"network": "linear", "lr": LINEAR_RATE}
    return {"mlp": plain | {"network": "mlp"}, "linear": plain | linear}


#: By the name of the model and then by the set: one `Model` for each draw of that set.
Models = dict[str, dict[str, list[Model]]]


@dataclasses.dataclass(frozen=True)
class _Contest:
    """Decides which models train on which sets, and for how long."""

    small: Distilled
    #: The caller's own. It describes the first model.
    protocol: Protocol
    hardware: Hardware

    def line_up(self, data: Dataset) -> tuple[dict[str, Entry], Models]:
        """The sets, and their untrained models."""
        small, protocol = self.small, self.protocol
        assert protocol.networks
        entries = {"distilled": Entry("distilled", "the set", _count(small), len(small.to_bytes()))}
        models: Models = {
            name: {"distilled": [model_for(small, own, self.hardware)]}
            for name, own in self._protocols(small).items()
        }
        seeds = range(protocol.seed, protocol.seed + protocol.networks)
        for key, rival in rivals_of(small, data, self._validation_score).items():
            draws = {seed: self._with_own_network(rival.draw(seed)) for seed in seeds}
            first = draws[protocol.seed]
            entries[key] = Entry(
                rival.name, rival.phrase, first.settings["stored"], first.settings["bytes"]
            )
            for name, own in self._protocols(first).items():
                models[name][key] = [
                    model_for(draw, dataclasses.replace(own, networks=1, seed=seed), self.hardware)
                    for seed, draw in draws.items()
                ]
        return entries, models

    def reference(self, models: Models, train_size: int) -> Model:
        """The first model, set up to learn the full data.

        It is shown as many examples as the set's networks are, within limits that let it learn a
        small training split and see all of a large one.
        """
        assert self.protocol.epochs
        rival = next(iter(models.values()))["equal count"][0]
        if not isinstance(rival, Networks):
            return rival
        passes = self.protocol.epochs * _count(self.small) / train_size
        passes = min(max(passes, FULL_DATA_FEWEST_PASSES), FULL_DATA_MOST_PASSES)
        updates = full_data_updates(passes, train_size, self.protocol)
        protocol = dataclasses.replace(rival.protocol, epochs=updates, batch=FULL_DATA_BATCH)
        return dataclasses.replace(rival, protocol=protocol)

    def _protocols(self, contestant: Distilled) -> dict[str, Protocol]:
        """How each kind of model trains on the set or on a rival, the caller's own first."""
        first = model_for(self.small, self.protocol, self.hardware)
        protocols = {first.name(): self._at_equal_updates(contestant)}
        if self.protocol.backbone is None:
            same = {"networks": self.protocol.networks, "seed": self.protocol.seed}
            for name, options in other_models(contestant, everyday_updates(self.protocol)).items():
                protocols.setdefault(name, Protocol.resolve(options | same))
        return protocols

    def _at_equal_updates(self, contestant: Distilled) -> Protocol:
        """The caller's protocol, changed so that `contestant` gets as many updates as the set."""
        protocol, ours, theirs = self.protocol, _count(self.small), _count(contestant)
        assert protocol.epochs
        if theirs == ours:
            return protocol
        updates = protocol.epochs * math.ceil(ours / (protocol.batch or BATCH))
        batch = protocol.batch or min(max(ours, SMALLEST_BATCH), BATCH)
        batches = max(1, round(theirs / batch))
        even_batch = max(2, math.ceil(theirs / batches))
        return dataclasses.replace(protocol, epochs=math.ceil(updates / batches), batch=even_batch)

    def _with_own_network(self, rival: Distilled) -> Distilled:
        """A rival with the set's network and augmentation. A learnt step size is not shared."""
        shared = ("network", "width", "depth", "augment")
        recipe = {name: value for name, value in self.small.recipe.items() if name in shared}
        return dataclasses.replace(rival, recipe=rival.recipe | recipe)

    def _validation_score(self, candidate: Distilled, tuning: Dataset) -> float:
        """The balanced accuracy of one quick model, by which a rival's settings are chosen."""
        options: Json = {"backbone": self.protocol.backbone, "augment": "none"}
        if self.protocol.backbone is None:
            options = everyday(_count(candidate), everyday_updates(self.protocol)) | {
                "network": "bn-cnn"
            }
        model = model_for(candidate, Protocol.resolve(options | {"networks": 1}), self.hardware)
        order = torch.randperm(len(tuning.test), generator=stream("validation"))
        validation = tuning.test.take(order[:MOST_VALIDATION_EXAMPLES])
        return Evaluation.of(list(model.scores(validation)), {}).balanced[0]


def _announce_time(models: Models, reference: Model, data: Dataset, protocol: Protocol) -> None:
    seconds = reference.seconds(len(data.test), len(data.train))
    for by_set in models.values():
        seconds += sum(len(draws) * draws[0].seconds(len(data.test)) for draws in by_set.values())
    hint = "" if protocol.protocol == "quick" else "; under the quick protocol it is shorter"
    logger.warning("The report will take about %.0f min%s.", max(1, seconds / 60), hint)


def _evaluated(draws: list[Model], data: Dataset, copies: int) -> Evaluation:
    scores = [score for model in draws for score in model.scores(data.test)]
    return Evaluation.of(scores, draws[0].settings(), copies)


def _count(small: Distilled) -> int:
    return len(small.decode(normalised=True)[1])

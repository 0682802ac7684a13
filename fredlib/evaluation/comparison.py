"""Was distilling worth it? A set beside chance, random real examples, and all of the data."""

import bisect
import dataclasses
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import pandas as pd
import torch

from fredlib.data import Dataset, load_dataset, tables
from fredlib.distillation import distill
from fredlib.distilled import Distilled, as_distilled
from fredlib.evaluation.held_out import with_classes_of
from fredlib.evaluation.protocol import Protocol
from fredlib.evaluation.scores import Evaluation, Score, difference, spread
from fredlib.evaluation.scoring import evaluate, model_for, score_full_data
from fredlib.networks.training import ADAPTIVE
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json, describe_module

#: Networks trained on the full data. They are the costliest part, and only a reference.
FULL_DATA_NETWORKS = 2
#: The other kinds of network in a report. A table has no use for convolutions.
OTHER_NETWORKS, OTHER_TABLE_NETWORKS = ("lenet", "bn-cnn"), ("mlp", "linear")
#: They train by `everyday`, for this many updates per epoch of the protocol, up to a limit.
UPDATES_PER_EPOCH, MOST_UPDATES = 5, 300
RIVALS = ("equal bytes", "equal count")

logger = logging.getLogger(__name__)


def everyday(examples: int, updates: int = MOST_UPDATES) -> Json:
    """Options of `evaluate` for the way in which most people train: plain Adam, no augmentation."""
    epochs = math.ceil(updates / math.ceil(examples / 64))
    return {"optimizer": "adam", "lr": 1e-3, "augment": "none", "batch": 64, "epochs": epochs}


def sizes_of(data: Dataset) -> Json:
    """The training split as it is held: 8 bits per value for images, else 32, uncompressed."""
    if data.is_regression:
        raise FredlibError("the report compares classifiers; score a regression with evaluate")
    counts = data.train.y.bincount(minlength=len(data.classes))
    return {"class_sizes": counts.tolist(), "example_bytes": data.train.x[0].nbytes}


def subset_size(per_class: int, sizes: Json) -> int:
    """The different examples in a subset. A smaller class gives all that it has."""
    return sum(min(per_class, size) for size in sizes["class_sizes"])


def affordable_per_class(file_bytes: int, sizes: Json) -> int:
    """The real examples per class that fit a file of this size; at least one."""
    counts = range(1, max(sizes["class_sizes"]) + 1)
    room = file_bytes // sizes["example_bytes"]
    return max(1, bisect.bisect_right(counts, room, key=lambda n: subset_size(n, sizes)))


@dataclass(frozen=True)
class Comparison:
    """The scores of a distilled set, of random subsets of equal bytes, and of the full data."""

    small: Distilled
    #: The result of `sizes_of`.
    sizes: Json
    distilled: Evaluation
    random: Evaluation
    full: Evaluation
    #: For each kind of network, the scores of "distilled" and of each of `RIVALS`.
    networks: dict[str, dict[str, Evaluation]] = dataclasses.field(default_factory=dict)

    def scores(self) -> dict[str, Evaluation]:
        """The three, under the names that the report uses."""
        return {"distilled": self.distilled, "random subset": self.random, "full data": self.full}

    def rows(self) -> list[dict[str, str]]:
        """The summary table."""
        file_bytes, real = len(self.small.to_bytes()), self._real_examples()
        examples = len(self.small.decode()[1]), *real
        sizes = file_bytes, *(count * self.sizes["example_bytes"] for count in real)
        return [
            {
                "Set": name,
                "Examples": f"{count:,}",
                "Bytes": f"{size:,}",
                "Compression": f"{sizes[-1] / size:,.1f}×",
                "Accuracy (%)": spread(found.accuracies),
                "Balanced (%)": spread(found.balanced),
            }
            for (name, found), count, size in zip(
                self.scores().items(), examples, sizes, strict=True
            )
        ]

    def _real_examples(self) -> tuple[int, int]:
        per_class = affordable_per_class(len(self.small.to_bytes()), self.sizes)
        return subset_size(per_class, self.sizes), sum(self.sizes["class_sizes"])

    def class_rows(self) -> list[dict[str, str]]:
        """The accuracy within each class."""

        def cell(found: Evaluation, label: int) -> str:
            values = [row[label] for row in found.class_accuracies]
            tested = [value for value in values if value is not None]
            return spread(tested) if tested else "not tested"

        return [
            {"Class": name} | {title: cell(found, label) for title, found in self.scores().items()}
            for label, name in enumerate(self.small.classes)
        ]

    def network_rows(self) -> list[dict[str, str]]:
        """Accuracy, and in brackets balanced accuracy, in each kind of network and by chance."""
        sizes = self.sizes.get("test_sizes") or self.sizes["class_sizes"]
        titles = ["Distilled", *(f"Random, {rival}" for rival in RIVALS)]
        chance = f"{100 * max(sizes) / sum(sizes):.1f} ({100 / sum(map(bool, sizes)):.1f})"
        rows = [{"Network": "chance"} | dict.fromkeys(titles, chance)]
        for name, found in self.networks.items():
            cells = (f"{spread(e.accuracies)} ({fmean(e.balanced):.1f})" for e in found.values())
            rows.append({"Network": name} | dict(zip(titles, cells, strict=True)))
        return rows

    def _failures(self) -> Iterator[str]:
        """A sentence for each rival that the set does not beat in every kind of network."""
        for rival in RIVALS:
            found = self.networks.items()
            if lost := [n for n, each in found if len(_wins(each["distilled"], each[rival])) < 2]:
                yield f" It is no better than random examples of {rival} in {', '.join(lost)}."

    def verdict(self, emphasis: str = "") -> str:
        """The set wins if it leads by over two standard errors on both measures."""
        leads, won = _leads(self.distilled, self.random), _wins(self.distilled, self.random)
        rival = "a random subset of equal bytes"
        outcome = [
            f"Distillation did not beat {rival}.",
            f"Distillation beat {rival} in {''.join(won)} only.",
            f"Distillation beat {rival}.",
        ][len(won)]
        if len(set(self._real_examples())) == 1:
            outcome += " The file is no smaller than the whole training split."
        if self.networks:
            outcome += "".join(self._failures()) or " It beat both rivals in every kind of network."
        unknown = "seed" if self.networks else "seed, subset"
        found = (f"{gap:+.1f} ± {error:.1f} in {name}" for name, (gap, error) in leads.items())
        return (
            f"{emphasis}{outcome}{emphasis} Its lead is {' and '.join(found)}. These are points ± "
            "their standard error over networks, and a lead of over two errors counts as a win. "
            f"Another {unknown} or test split would move them further."
        )

    def method(self) -> str:
        """How the scores were measured."""
        ours, full = len(self.distilled.accuracies), len(self.full.accuracies)
        epochs = self.distilled.settings["epochs"]
        how = (
            f"networks trained for {epochs:,} epochs; for the full data, of {full} trained for one "
            "update per epoch of the others."
        )
        if self.distilled.settings.get("model") == "probe":
            how = f"linear probes on {self.distilled.settings['backbone']}."
        if self.networks:
            how += " Each has a random subset of its own. Chance always names the largest class."
        if others := list(self.networks)[1:]:
            how += f" {' and '.join(others)} take {_updates(epochs)} updates of plain Adam."
        return f"Mean ± standard deviation on the test split, of {ours} {how}"

    def __str__(self) -> str:
        texts = [pd.DataFrame(r).to_string(index=False) for r in (self.rows(), self.class_rows())]
        if self.networks:
            table = pd.DataFrame(self.network_rows()).to_string(index=False)
            texts.append(f"Accuracy (%), with the balanced accuracy in brackets:\n{table}")
        return "\n\n".join([*texts, self.method(), self.verdict()])


def _leads(ours: Evaluation, theirs: Evaluation) -> dict[str, tuple[float, float]]:
    return {
        "accuracy": difference(ours.accuracies, theirs.accuracies),
        "balanced accuracy": difference(ours.balanced, theirs.balanced),
    }


def _wins(ours: Evaluation, theirs: Evaluation) -> list[str]:
    return [name for name, (gap, error) in _leads(ours, theirs).items() if gap > 2 * error]


def _updates(epochs: int) -> int:
    return min(MOST_UPDATES, UPDATES_PER_EPOCH * epochs)


def compare(
    small: Distilled | PathLike,
    data: Any,
    *,
    device: str | torch.device | None = None,
    engine: str | None = None,
    **options: Any,
) -> Comparison:
    """Score a set and its references. Print the result. `options` are those of `evaluate`.

    It first logs how long it will take. `protocol="quick"` is the quick form.
    """
    small, label_column = as_distilled(small), options.pop("label_column", None)
    if label_column is None and tables.is_table(data):
        label_column = small.schema.label_column
    data = load_dataset(data, size=small.settings.get("size"), label_column=label_column)
    data = with_classes_of(small, data) if "class_numbers" in small.settings else data
    protocol, hardware = Protocol.resolve(options), Hardware.of(device, engine)
    options["keep_weights"] = protocol.keep_weights
    sizes = sizes_of(data) | {"test_sizes": data.test.y.bincount().tolist()}
    counts = (
        affordable_per_class(len(small.to_bytes()), sizes),
        len(small.decode()[1]) // len(data.classes),
    )
    sets = {"distilled": [small]}
    for rival, count in zip(RIVALS, counts, strict=True):
        sets[rival] = [
            _subset(small, data, max(1, count), n) for n in range(protocol.networks or 1)
        ]
    jobs = {
        (name, title): [(each, own | {"seed": protocol.seed + n}) for n, each in enumerate(draws)]
        for title, draws in sets.items()
        for name, own in _recipes(small, len(draws[0].decode()[1]), options, len(draws)).items()
    }
    fewer, subset = dataclasses.replace(protocol, networks=FULL_DATA_NETWORKS), sets[RIVALS[0]][0]
    if protocol.optimizer in ADAPTIVE:  # the full data take SGD, which needs the set's own rate
        fewer = dataclasses.replace(fewer, optimizer=None, lr=None)
    seconds = model_for(subset, fewer, hardware).seconds(len(data.test), len(data.train))
    for job in jobs.values():
        model = model_for(job[0][0], Protocol.resolve(job[0][1]), hardware)
        seconds += len(job) * model.seconds(len(data.test))
    hint = "" if protocol.protocol == "quick" else "; under the quick protocol it is shorter"
    logger.warning("The report will take about %.0f min%s.", max(1, seconds / 60), hint)
    found: dict[str, dict[str, Evaluation]] = {}
    for (name, title), job in jobs.items():
        parts = [evaluate(each, data, device=device, engine=engine, **own) for each, own in job]
        scores = [
            Score(*s) for p in parts for s in zip(p.accuracies, p.class_accuracies, strict=True)
        ]
        found.setdefault(name, {})[title] = Evaluation.of(scores, parts[0].settings)
    full = Evaluation.of(list(score_full_data(subset, data, fewer, hardware)), fewer.as_json())
    ours, random, _ = next(iter(found.values())).values()
    return Comparison(small, sizes, ours, random, full, found)


def _subset(small: Distilled, data: Dataset, per_class: int, draw: int) -> Distilled:
    """Random real examples, with the set's recipe."""
    seed, zca = (small.settings.get("seed") or 0) + draw, small.normalisation.whitening is not None
    subset = distill(data, "pixels", "dm", ipc=per_class, steps=0, seed=seed, zca=zca)
    own = {n: v for n, v in small.recipe.items() if n in ("network", "width", "depth", "augment")}
    return dataclasses.replace(subset, recipe=subset.recipe | own)


def _recipes(small: Distilled, examples: int, options: Json, draws: int) -> dict[str, Json]:
    """The options of `evaluate` for each kind of network, the caller's own first."""
    protocol = Protocol.resolve(options)
    first = (
        protocol.recipe_for(small)["network"] if protocol.backbone is None else protocol.backbone
    )
    found = {first if isinstance(first, str) else describe_module(first): options}
    if protocol.backbone is None and protocol.epochs:
        plain = everyday(examples, _updates(protocol.epochs)) | {"networks": protocol.networks}
        for name in OTHER_TABLE_NETWORKS if len(small.shape) == 1 else OTHER_NETWORKS:
            found.setdefault(name, plain | {"network": name})
    return {name: own | ({"networks": 1} if draws > 1 else {}) for name, own in found.items()}

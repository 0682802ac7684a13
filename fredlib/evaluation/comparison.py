"""Was distilling worth it? A set beside real examples in the same bytes, and beside all of them."""

import bisect
import dataclasses
from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch

from fredlib.data import Dataset, load_dataset, tables
from fredlib.distillation import distill
from fredlib.distilled import Distilled, load_distilled
from fredlib.evaluation import Protocol, evaluate, score_full_data
from fredlib.evaluation.scores import Evaluation, difference, spread
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

#: Networks trained on the full data. They are the costliest part, and only a reference.
FULL_DATA_NETWORKS = 2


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
    """The scores of a distilled set, of a random subset of equal bytes, and of the full data."""

    small: Distilled
    #: The result of `sizes_of`.
    sizes: Json
    distilled: Evaluation
    random: Evaluation
    full: Evaluation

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

    def verdict(self, emphasis: str = "") -> str:
        """The set wins if it leads by over two standard errors on both measures."""
        leads = {
            "accuracy": difference(self.distilled.accuracies, self.random.accuracies),
            "balanced accuracy": difference(self.distilled.balanced, self.random.balanced),
        }
        won = [name for name, (gap, error) in leads.items() if gap > 2 * error]
        rival = "a random subset of equal bytes"
        outcome = [
            f"Distillation did not beat {rival}.",
            f"Distillation beat {rival} in {''.join(won)} only.",
            f"Distillation beat {rival}.",
        ][len(won)]
        if len(set(self._real_examples())) == 1:
            outcome += " The file is no smaller than the whole training split."
        found = (f"{gap:+.1f} ± {error:.1f} in {name}" for name, (gap, error) in leads.items())
        return (
            f"{emphasis}{outcome}{emphasis} Its lead is {' and '.join(found)}. These are points ± "
            "their standard error over networks, and a lead of over two errors counts as a win. "
            "Another seed, subset or test split would move them further."
        )

    def method(self) -> str:
        """How the scores were measured."""
        ours, full = len(self.distilled.accuracies), len(self.full.accuracies)
        return (
            f"Mean ± standard deviation on the test split, of {ours} networks trained for "
            f"{self.distilled.settings['epochs']:,} epochs; for the full data, of {full} trained "
            "for one update per epoch of the others."
        )

    def __str__(self) -> str:
        texts = (pd.DataFrame(r).to_string(index=False) for r in (self.rows(), self.class_rows()))
        return "\n\n".join([*texts, self.method(), self.verdict()])


def compare(
    small: Distilled | PathLike,
    data: Any,
    *,
    device: str | torch.device | None = None,
    engine: str | None = None,
    **options: Any,
) -> Comparison:
    """Score a set and its two references. Print the result. `options` are those of `evaluate`."""
    small = small if isinstance(small, Distilled) else load_distilled(small)
    label_column = options.pop("label_column", None)
    if label_column is None and tables.is_table(data):
        label_column = small.schema.label_column
    data = load_dataset(data, size=small.settings.get("size"), label_column=label_column)
    sizes, protocol = sizes_of(data), Protocol.resolve(options)
    same: Json = {name: small.recipe.get(name) for name in ("network", "width", "depth", "augment")}
    same |= {"zca": small.normalisation.whitening is not None, "seed": small.settings.get("seed")}
    if protocol.network is not None:
        same |= {"network": protocol.network, "width": None, "depth": None}
    ipc = affordable_per_class(len(small.to_bytes()), sizes)
    subset = distill(data, "pixels", ipc=ipc, steps=0, **same)
    ours, random = (
        evaluate(each, data, device=device, engine=engine, **options) for each in (small, subset)
    )
    fewer = dataclasses.replace(protocol, networks=FULL_DATA_NETWORKS)
    full = list(score_full_data(subset, data, fewer, Hardware.of(device, engine)))
    return Comparison(small, sizes, ours, random, Evaluation.of(full, fewer.as_json()))

"""From a model's outputs to its scores, and the scores of several models together."""

import base64
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from torch import Tensor

from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json


def score(outputs: Tensor, y: Tensor) -> float:
    """In per cent: the accuracy of scores (N, classes), or the R² of predicted targets (N,)."""
    if not y.is_floating_point():
        return 100 * int((outputs.argmax(1) == y).sum()) / len(y)
    if y.min() == y.max():
        raise FredlibError("the test targets are all equal, so R² is undefined")
    return 100 * (1 - float((outputs - y).square().mean() / y.double().var(correction=0)))


def standard_error(values: Sequence[float]) -> float:
    """Of the mean. One value has an unknown, so infinite, error."""
    return float(np.std(values, ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else math.inf


def difference(a: Sequence[float], b: Sequence[float], paired: bool = False) -> tuple[float, float]:
    """mean(a) - mean(b), and its standard error."""
    gap = float(np.mean(a) - np.mean(b))
    if paired:
        return gap, standard_error(np.subtract(a, b).tolist())
    return gap, math.hypot(standard_error(a), standard_error(b))


def closest(
    pairs: Iterable[tuple[Sequence[float], Sequence[float]]],
) -> tuple[Sequence[float], Sequence[float]]:
    """The pair whose first leads by the fewest standard errors. It decides an "always ahead"."""

    def lead(pair: tuple[Sequence[float], Sequence[float]]) -> float:
        gap, error = difference(*pair)
        return gap / max(error, 1e-12)

    return min(pairs, key=lead)


def spread(values: Sequence[float], digits: int = 1) -> str:
    """Mean ± population standard deviation."""
    values = [float(value) for value in values]  # pstdev fails on NumPy's integers
    return f"{statistics.fmean(values):.{digits}f} ± {statistics.pstdev(values):.{digits}f}"


class Score(NamedTuple):
    """One model's result on a test split. A regression has only `overall`."""

    #: Its `score`.
    overall: float
    #: Its accuracy within each class, or `None` for a class without test examples.
    by_class: list[float | None]
    #: One bit for each test example, in the order of their classes: whether it was right.
    hits: str = ""
    #: For two classes, its ROC AUC in per cent, if it was measured.
    auc: float | None = None

    @classmethod
    def of(cls, outputs: Tensor, y: Tensor) -> "Score":
        """From the model's `outputs`, (N, classes) or for a regression (N,), and the truth `y`."""
        if y.is_floating_point():
            return cls(score(outputs, y), [])
        is_right = outputs.argmax(1) == y
        tested = y.bincount(minlength=outputs.shape[1]).tolist()
        right = y[is_right].bincount(minlength=outputs.shape[1]).tolist()
        by_class = [100 * r / n if n else None for r, n in zip(right, tested, strict=True)]
        bits = np.packbits(is_right[y.argsort(stable=True)].numpy())
        return cls(score(outputs, y), by_class, base64.b64encode(bits.tobytes()).decode())


@dataclass(frozen=True)
class Evaluation:
    """Test accuracies in per cent (for a regression, R²), and the settings behind them."""

    accuracies: list[float]
    settings: Json
    #: For each network, its accuracy within each class.
    class_accuracies: list[list[float | None]] = field(default_factory=list)
    #: For each network, the test examples that it got right. `hit_rates` reads them.
    hits: list[str] = field(default_factory=list, repr=False)
    #: How many test examples equal a training example. `None` if there was no training split.
    copies: int | None = None
    #: For an imported set, whose recipe the networks were trained by. `settings` has the details.
    recipe: str | None = field(default=None, compare=False)
    #: For scikit-learn's models on two classes, each fit's ROC AUC in per cent.
    aucs: list[float] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        scores: list[Score],
        settings: Json,
        copies: int | None = None,
        recipe: str | None = None,
    ) -> "Evaluation":
        """Gather one score per network."""
        accuracies = [each.overall for each in scores]
        class_accuracies = [each.by_class for each in scores]
        hits = [each.hits for each in scores if each.hits]
        aucs = [each.auc for each in scores if each.auc is not None]
        return cls(accuracies, settings, class_accuracies, hits, copies, recipe, aucs)

    @property
    def mean(self) -> float:
        """The mean over networks."""
        return statistics.fmean(self.accuracies)

    @property
    def std(self) -> float:
        """The spread between networks: their population standard deviation, as in the papers."""
        return statistics.pstdev(self.accuracies)

    @property
    def balanced(self) -> list[float]:
        """For each network, its mean accuracy over the classes that were tested."""
        return [
            statistics.fmean(value for value in row if value is not None)
            for row in self.class_accuracies
            if row
        ]

    def hit_rates(self, tested: int) -> np.ndarray:
        """For each of the `tested` examples, by class, the share of networks that got it right."""
        packed = [np.frombuffer(base64.b64decode(each), np.uint8) for each in self.hits]
        return np.unpackbits(np.stack(packed), axis=1, count=tested).mean(0)

    def as_json(self) -> Json:
        """`mean`, `std` and `balanced`, and every field but `hits`."""
        names = ["mean", "std", "balanced", "accuracies", "settings", "class_accuracies"]
        names += ["copies", "recipe", "aucs"]
        return {name: getattr(self, name) for name in names}

    def __str__(self) -> str:
        text = f"{self.mean:.1f}"
        if self.settings.get("model") != "gp":
            text += f" ± {self.std:.1f}"
        text += f"% test {self.settings.get('measure', 'accuracy')}"
        if self.balanced and abs(statistics.fmean(self.balanced) - self.mean) >= 0.05:
            text += f", {statistics.fmean(self.balanced):.1f}% balanced"
        if self.aucs:
            text += f", {statistics.fmean(self.aucs):.1f}% ROC AUC"
        text += f" ({self._how()})"
        if self.copies:
            text += f". Test examples that are copies of training examples: {self.copies:,}"
        return text

    def _how(self) -> str:
        settings, count = self.settings, len(self.accuracies)
        if settings.get("model") == "gp":
            return "the set's own kernel model"
        if settings.get("model") == "probe":
            return f"linear probes: {count}, on {settings['backbone']}"
        if "estimator" in settings:
            return f"{settings['model']}, fits: {count}"
        how = f"networks: {count}, epochs: {settings['epochs']}"
        if settings.get("shared_start"):
            how += "; all share one start, the module's own weights"
        if self.recipe is not None:
            how += f"; {self.recipe}"
        return how

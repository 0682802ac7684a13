"""A distilled table in everyday models, beside k-means, random rows and the whole table.

Classes are scored by ROC AUC, averaged over each class against the rest, and a regression by R².
Both are means of one number for each test row, from which a lead gets its interval.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from fredlib.data import Dataset, Split
from fredlib.distilled import Distilled
from fredlib.evaluation.estimators import MOST_ROWS, at_most, name_of, outputs_of
from fredlib.evaluation.leads import CONFIDENCE, Lead, Outcome
from fredlib.evaluation.protocol import ESTIMATORS, Protocol
from fredlib.evaluation.scores import standard_error
from fredlib.evaluation.table_rivals import class_counts, random_rows, rounded_k_means_rows
from fredlib.runtime.errors import FredlibError

MOST_TEST_ROWS = 20_000
#: With fewer, the spread between draws is too uncertain to decide anything.
FEWEST_DRAWS = 4
RIVALS = {"k-means": rounded_k_means_rows, "random rows": random_rows}


@dataclass(frozen=True)
class Result:
    """One model's score in per cent, and each test row's pull on it."""

    score: float
    #: (N,), with mean 0. Their variance over N is the variance of the score between test splits.
    influences: np.ndarray

    @classmethod
    def of(cls, outputs: Tensor, y: Tensor) -> "Result":
        """From a model's targets (N,) or class scores (N, C), and the truth `y`."""
        if y.is_floating_point():
            return cls._of_regression(outputs.numpy(), y.double().numpy())
        tested = y.unique().tolist()
        if len(tested) < 2:
            raise FredlibError("the test rows have only one class, so ROC AUC is undefined")
        each = [cls._of_class(outputs[:, n].numpy(), (y == n).numpy()) for n in tested]
        return cls.mean(each)

    @classmethod
    def mean(cls, results: Sequence["Result"]) -> "Result":
        """The mean of several on one test split."""
        influences = np.mean([each.influences for each in results], axis=0)
        return cls(statistics.fmean(each.score for each in results), influences)

    @classmethod
    def _of_regression(cls, predicted: np.ndarray, y: np.ndarray) -> "Result":
        if y.min() == y.max():
            raise FredlibError("the test targets are all equal, so R² is undefined")
        errors = (predicted - y) ** 2 / y.var()
        deviations = (y - y.mean()) ** 2 / y.var()
        return cls(100 * (1 - errors.mean()), 100 * (errors.mean() * deviations - errors))

    @classmethod
    def _of_class(cls, scores: np.ndarray, is_member: np.ndarray) -> "Result":
        """DeLong's form: each row's share of the other side that it is ranked rightly against."""
        inside, outside = scores[is_member], scores[~is_member]
        right = np.empty(len(scores))
        right[is_member] = _share_below(inside, outside)
        right[~is_member] = 1 - _share_below(outside, inside)
        auc = right[is_member].mean()
        sizes = np.where(is_member, len(inside), len(outside))
        return cls(100 * auc, 100 * (right - auc) * len(scores) / sizes)


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each value, the share of `others` below it. Equal ones count half."""
    ascending = np.sort(others)
    below = ascending.searchsorted(values, "left") + ascending.searchsorted(values, "right")
    return below / (2 * len(others))


def results_of(
    rows: Split, data: Dataset, seed: int = 0, estimators: Sequence[Any] = ESTIMATORS
) -> list[Result]:
    """For each estimator, its result on the test split of `data` after training on `rows`."""
    test = at_most(data.test, MOST_TEST_ROWS, "test rows")
    classes = len(data.classes)
    return [
        Result.of(outputs_of(estimator, rows, test.x, classes, data.schema, seed), test.y)
        for estimator in estimators
    ]


@dataclass(frozen=True)
class TableReport:
    """The scores of a distilled table, of its rivals and of all rows, in each of several models."""

    #: `"ROC AUC"` or `"R²"`.
    measure: str
    models: list[str]
    #: The rows of `"distilled"`, `"k-means"`, `"random rows"` and `"all rows"`.
    sizes: dict[str, int]
    #: For each of those, by draw and then by model.
    results: dict[str, list[list[Result]]]

    @classmethod
    def of(cls, small: Distilled, data: Dataset, protocol: Protocol) -> "TableReport":
        """Train the four everyday models, and the protocol's own if that is another estimator."""
        assert protocol.networks
        estimators: list[Any] = list(ESTIMATORS)
        if protocol.names_estimator and not isinstance(protocol.model, str):
            estimators.append(protocol.model)
        own = Split(*small.features())
        counts = class_counts(own, len(data.classes))
        seeds = range(protocol.seed, protocol.seed + max(protocol.networks, FEWEST_DRAWS))
        draws = {"distilled": [own for _ in seeds]}
        draws |= {name: [draw(data, counts, s) for s in seeds] for name, draw in RIVALS.items()}
        draws["all rows"] = [at_most(data.train, MOST_ROWS, "all rows")]
        results = {
            name: [results_of(rows, data, seeds[n], estimators) for n, rows in enumerate(sets)]
            for name, sets in draws.items()
        }
        sizes = {name: len(sets[0]) for name, sets in draws.items()}
        measure = "R²" if data.is_regression else "ROC AUC"
        return cls(measure, list(map(name_of, estimators)), sizes, results)

    def scores(self, name: str = "distilled") -> dict[str, float]:
        """One set's score in each model, in per cent and averaged over draws."""
        by_model = np.mean([[each.score for each in draw] for draw in self.results[name]], axis=0)
        return dict(zip(self.models, by_model.tolist(), strict=True))

    def mean(self, name: str = "distilled") -> float:
        """That, averaged over the models."""
        return statistics.fmean(self.scores(name).values())

    def gap_closed(self, name: str = "distilled") -> float | None:
        """In per cent of the way from random rows to all rows; `None` if those are no better."""
        if self._outcome("all rows", "random rows") is not Outcome.WIN:
            return None
        start = self.mean("random rows")
        return 100 * (self.mean(name) - start) / (self.mean("all rows") - start)

    def lead(self, rival: str, name: str = "distilled") -> Lead:
        """In the mean over the models. It counts the noise of the test split and of the draws."""
        from scipy.stats import t as student  # slow to import

        ours, theirs = ([Result.mean(draw) for draw in self.results[n]] for n in (name, rival))
        gap = self.mean(name) - self.mean(rival)
        influences = Result.mean(ours).influences - Result.mean(theirs).influences
        repeated = [side for side in (ours, theirs) if len(side) > 1]
        of_draws = sum(standard_error([each.score for each in side]) ** 2 for side in repeated)
        variance = influences.var() / len(influences) + of_draws
        freedom = (len(repeated[0]) - 1) * (variance / of_draws) ** 2 if of_draws else math.inf
        return Lead(gap, float(student.ppf((1 + CONFIDENCE) / 2, freedom)) * math.sqrt(variance))

    def outcome(self, rival: str = "k-means") -> Outcome:
        """A win is clearly ahead of the rival, and clearly better than a constant guess."""
        return self._outcome("distilled", rival)

    def rows(self) -> list[dict[str, str]]:
        """The table of scores."""
        rows = []
        for name, size in self.sizes.items():
            row = {"Set": name, "Rows": f"{size:,}"}
            row |= {model: f"{score:.1f}" for model, score in self.scores(name).items()}
            gap = self.gap_closed(name)
            row["Mean"] = f"{self.mean(name):.1f}"
            row["Gap closed"] = "–" if gap is None else f"{gap:.0f}%"
            rows.append(row)
        return rows

    def method(self) -> str:
        """How the scores were measured."""
        return (
            f"Test {self.measure} (%) of scikit-learn's models, averaged over "
            f"{len(self.results['distilled'])} draws. The rivals have as many rows of each class "
            "as the set, and k-means centres are rounded to whole numbers and categories. The gap "
            "is from random rows to all rows, where those are clearly better."
        )

    def verdict(self) -> str:
        """The outcome against each rival, with the lead's 95% interval."""
        return " ".join(
            f"Against {rival}, the set's mean lead is {self.lead(rival)}: {self.outcome(rival)}."
            for rival in RIVALS
        )

    def __str__(self) -> str:
        import pandas as pd  # slow to import

        table = pd.DataFrame(self.rows()).to_string(index=False)
        return "\n\n".join([table, self.method(), self.verdict()])

    def _outcome(self, name: str, rival: str) -> Outcome:
        from scipy.stats import norm  # slow to import

        lead = self.lead(rival, name)
        if lead.gap < -lead.margin:
            return Outcome.LOSS
        own = Result.mean([each for draw in self.results[name] for each in draw])
        margin = norm.ppf((1 + CONFIDENCE) / 2) * own.influences.std() / len(own.influences) ** 0.5
        chance = 0 if self.measure == "R²" else 50
        if own.score - margin <= chance:
            return Outcome.CHANCE
        return Outcome.WIN if lead.gap > lead.margin else Outcome.UNDECIDED

"""A few rows of a table, made by one method, in scikit-learn's models."""

import itertools
import time
from dataclasses import dataclass
from typing import Any

import torch

from fredbook.experiments.gp.study import Study, by_name, rounded
from fredbook.experiments.records import Workspace
from fredlib.data import Dataset, Split
from fredlib.distillation import distill
from fredlib.evaluation.estimators import at_most, outputs_of
from fredlib.evaluation.protocol import ESTIMATORS
from fredlib.evaluation.table_report import Result, results_of
from fredlib.evaluation.table_rivals import k_means_rows, random_rows, rounded_k_means_rows
from fredlib.problem.clusters import share_out, some_of
from fredlib.runtime.errors import unknown
from fredlib.runtime.settings import Json

#: The options of `distill` for each method that calls it.
DISTILLED: dict[str, Json] = {
    "distilled": {"loss": "table"},
    "points only": {"loss": "table", "steps": 250},
    "elbo": {"loss": "elbo"},
}
#: Models that the method does not simulate.
OTHER_MODELS = ("SVM", "extra trees", "histogram boosting")
#: An SVM's settings: C, and gamma as a multiple of scikit-learn's default. (1, 1) is the default.
SVM_GRID = list(itertools.product((0.1, 1, 10, 100), (0.1, 0.3, 1, 3, 10)))
#: The rows on which a small set's SVMs are validated, and those of a class that coreax sees.
VALIDATION_ROWS, HERDED_ROWS = 1000, 4000


@dataclass(frozen=True)
class TableScores(Study):
    """For each seed: the test scores of `ESTIMATORS`, and the processor's seconds to make the rows.

    `method` is one of `DISTILLED`, `k-means`, `rounded k-means`, `random rows`, `coreax` or
    `all rows`. `other_models` adds the scores of `OTHER_MODELS`. `svm_grid` adds a score
    for each of `SVM_GRID`: on the test split for all rows, and otherwise on training rows.
    """

    kind = "table-scores"

    data: str
    method: str
    points: int | None = None
    seeds: int = 1
    other_models: bool = False
    svm_grid: bool = False
    #: Shortens a run, for the quick profile.
    steps: int | None = None

    def label(self) -> str:
        return f"{super().label()} {self.method} {self.points or ''}".strip()

    def runs(self) -> list[Json]:
        if self.method not in DISTILLED:
            return []
        shortened = {} if self.steps is None else {"steps": self.steps}
        return [DISTILLED[self.method] | {"points": self.points} | shortened]

    def run(self, workspace: Workspace) -> Json:
        data = workspace.load(self.data)
        by_seed = by_name([self._one_seed(data, seed) for seed in range(self.seeds)])
        measure = "R²" if data.is_regression else "ROC AUC"
        return by_seed | {"measure": measure, "training_rows": len(data.train)}

    def _one_seed(self, data: Dataset, seed: int) -> Json:
        began = time.process_time()
        rows = self._rows(data, seed)
        found: Json = {"making_seconds": rounded(time.process_time() - began, 3)}
        found["scores"] = _scores(results_of(rows, data, seed, ESTIMATORS))
        if self.other_models:
            found["other_scores"] = _scores(results_of(rows, data, seed, _other_models(data)))
        if self.svm_grid:
            began = time.process_time()
            found["grid"] = self._grid(rows, data)
            found["grid_seconds"] = rounded(time.process_time() - began, 3)
        return found

    def _rows(self, data: Dataset, seed: int) -> Split:
        if self.method == "all rows":
            return data.train
        if self.method in DISTILLED:
            return Split(*distill(data, seed=seed, device="cpu", **self.runs()[0]).features())
        rivals = {
            "k-means": k_means_rows,
            "rounded k-means": rounded_k_means_rows,
            "random rows": random_rows,
            "coreax": herded_rows,
        }
        if self.method not in rivals:
            raise unknown("method", self.method, [*DISTILLED, *rivals, "all rows"])
        assert self.points
        sizes = [len(data.train)] if data.is_regression else data.train.y.bincount().tolist()
        return rivals[self.method](data, share_out(self.points, sizes), seed)

    def _grid(self, rows: Split, data: Dataset) -> list[float]:
        scored = data.test
        if self.method != "all rows":
            scored = at_most(data.train, VALIDATION_ROWS, "validation")
        results = []
        for penalty, gamma in SVM_GRID:
            svm = _svm(data, C=penalty, gamma=gamma / data.shape[0])
            outputs = outputs_of(svm, rows, scored.x, len(data.classes), data.schema, 0)
            results.append(Result.of(outputs, scored.y))
        return _scores(results)


def herded_rows(data: Dataset, counts: list[int], seed: int) -> Split:
    """Real rows of each class, by coreax's kernel herding with its median heuristic.

    A regression's target counts as a column. coreax is not among the book's requirements.
    """
    import jax.numpy as jnp
    from coreax import Data, SquaredExponentialKernel
    from coreax.kernels import median_heuristic
    from coreax.solvers import KernelHerding

    x, y = data.normalisation(data.train.x), data.train.y
    classes = y
    if data.is_regression:
        x = torch.cat([x, ((y - y.mean()) / y.std())[:, None]], 1)
        classes = torch.zeros(len(y))
    chosen = []
    for label, count in enumerate(counts):
        members = some_of((classes == label).nonzero()[:, 0], HERDED_ROWS, seed, "herding", label)
        rows = jnp.asarray(x[members].numpy())
        kernel = SquaredExponentialKernel(length_scale=float(median_heuristic(rows[:1000])))
        coreset, _ = KernelHerding(count, kernel).reduce(Data(rows))
        chosen.append(members[coreset.unweighted_indices.ravel().tolist()])
    return data.train.take(torch.cat(chosen))


def _svm(data: Dataset, **settings: float) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC, SVR

    return make_pipeline(StandardScaler(), (SVR if data.is_regression else SVC)(**settings))


def _other_models(data: Dataset) -> list[Any]:
    from sklearn import ensemble

    if data.is_regression:
        trees = [ensemble.ExtraTreesRegressor(), ensemble.HistGradientBoostingRegressor()]
    else:
        trees = [ensemble.ExtraTreesClassifier(), ensemble.HistGradientBoostingClassifier()]
    return [_svm(data), *trees]


def _scores(results: list[Result]) -> list[float]:
    return rounded([each.score for each in results])

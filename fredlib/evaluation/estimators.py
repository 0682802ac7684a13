"""Scoring by scikit-learn's estimators, which train on a set's rows with their hard labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fredlib.data import Dataset, Split
from fredlib.data.normalisation import source_scale
from fredlib.data.schema import TableSchema
from fredlib.evaluation.model import Model
from fredlib.evaluation.scores import Score
from fredlib.problem.clusters import some_of
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.settings import Json

#: In place of a larger training split, an estimator gets about this many of its rows.
MOST_ROWS = 50_000
NEIGHBOURS = 5


def named_estimator(name: str, is_regression: bool, rows: int) -> Any:
    """One of `protocol.ESTIMATORS` with scikit-learn's defaults, to be trained on `rows` rows."""
    from sklearn import ensemble, linear_model, neighbors  # slow to import
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    count = min(NEIGHBOURS, rows)
    if is_regression:
        estimators = {
            "linear": make_pipeline(StandardScaler(), linear_model.Ridge()),
            "neighbours": make_pipeline(StandardScaler(), neighbors.KNeighborsRegressor(count)),
            "forest": ensemble.RandomForestRegressor(),
            "boosting": ensemble.GradientBoostingRegressor(),
        }
    else:
        logistic = linear_model.LogisticRegression(max_iter=1000)
        estimators = {
            "linear": make_pipeline(StandardScaler(), logistic),
            "neighbours": make_pipeline(StandardScaler(), neighbors.KNeighborsClassifier(count)),
            "forest": ensemble.RandomForestClassifier(),
            "boosting": ensemble.GradientBoostingClassifier(),
        }
    return estimators[name]


def name_of(estimator: Any) -> str:
    """A name itself, or the class of an estimator; for a pipeline, that of its last step."""
    if isinstance(estimator, str):
        return estimator
    return name_of(estimator[-1]) if hasattr(estimator, "steps") else type(estimator).__name__


def outputs_of(
    estimator: Any, train: Split, x: Tensor, classes: int, schema: TableSchema, seed: int
) -> Tensor:
    """Train a copy of the estimator, or a named one. Return its targets (N,) or scores (N, C).

    `seed` becomes every `random_state` that the estimator leaves unset.
    """
    from sklearn.base import clone, is_classifier, is_regressor

    is_regression = train.y.is_floating_point()
    if isinstance(estimator, str):
        estimator = named_estimator(estimator, is_regression, len(train))
    if not (is_regressor(estimator) if is_regression else is_classifier(estimator)):
        wanted = "regressor" if is_regression else "classifier"
        raise FredlibError(f"these data need a {wanted}, which {name_of(estimator)} is not")
    model = clone(estimator)
    unset = [
        name
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(unset, seed))
    inputs = _inputs(model, x, schema)
    try:
        model.fit(_inputs(model, train.x, schema), train.y.numpy())
        if is_regression:
            return torch.from_numpy(model.predict(inputs)).double().view(-1)
        known = _class_scores(model, inputs)
    except ValueError as error:
        raise FredlibError(f"{name_of(model)} failed on {len(train)} rows: {error}") from error
    scores = np.full((len(x), classes), known.min() - 1.0)  # for classes that it has not seen
    scores[:, model.classes_] = known
    return torch.from_numpy(scores)


def _class_scores(model: Any, inputs: Any) -> np.ndarray:
    """(N, the classes that it has seen), the higher the likelier."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(inputs)
    if not hasattr(model, "decision_function"):
        return (model.predict(inputs)[:, None] == model.classes_).astype(float)
    margins = model.decision_function(inputs)
    return np.stack([-margins, margins], 1) if margins.ndim == 1 else margins


def _inputs(model: Any, x: Tensor, schema: TableSchema) -> Any:
    """Features as an array. A pipeline that starts by picking columns gets the table's own."""
    from sklearn.compose import ColumnTransformer

    features = source_scale(x).flatten(1)
    if not (hasattr(model, "steps") and isinstance(model[0], ColumnTransformer)):
        return features.double().numpy()
    frame = schema.to_frame(features, torch.zeros(len(x)), ())
    label = schema.types.label_position if schema.types else frame.shape[1] - 1
    frame = frame.iloc[:, [at for at in range(frame.shape[1]) if at != label]].copy()
    for at, column in enumerate(schema.feature_columns(features.shape[1])):
        if column.categories:  # a category that is too rare to be stored counts as missing
            is_known = features[:, column.features].amax(1) > 0
            frame.isetitem(at, frame.iloc[:, at].where(is_known.numpy()))
    return frame


def at_most(split: Split, count: int, purpose: str) -> Split:
    """The split, or about `count` random rows of it in which every class keeps its share."""
    if len(split) <= count:
        return split
    groups = torch.zeros(len(split)) if split.y.is_floating_point() else split.y
    chosen = []
    for number, group in enumerate(groups.unique()):
        members = (groups == group).nonzero()[:, 0]
        share = max(2, len(members) * count // len(split))
        chosen.append(some_of(members, share, purpose, number))
    return split.take(torch.cat(chosen))


class Estimators(Model):
    """`protocol.model`, fitted once for each seed."""

    def scores(
        self, test: Split, first: int = 0, checkpoint: PathLike | None = None
    ) -> Iterator[Score]:
        return self._scores(Split(*self.distilled.features()), test, self.numbers(first))

    def scores_of_all_data(self, data: Dataset, first: int = 0) -> Iterator[Score]:
        train = at_most(data.train, MOST_ROWS, "all rows")
        return self._scores(train, data.test, self.numbers(first))

    def settings(self) -> Json:
        return {"model": name_of(self.protocol.model), "estimator": str(self.protocol.model)}

    def _scores(self, train: Split, test: Split, numbers: range) -> Iterator[Score]:
        from sklearn.metrics import roc_auc_score

        classes, schema = len(self.distilled.classes), self.distilled.schema
        for number in numbers:
            seed = self.protocol.seed + number
            outputs = outputs_of(self.protocol.model, train, test.x, classes, schema, seed)
            score = Score.of(outputs, test.y)
            if classes == 2 and len(test.y.unique()) == 2:
                score = score._replace(auc=100 * float(roc_auc_score(test.y, outputs[:, 1])))
            yield score

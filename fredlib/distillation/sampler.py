"""Distillation as a step of an imbalanced-learn pipeline."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from fredlib.data import load_dataset
from fredlib.distillation.run import distill
from fredlib.runtime.errors import FredlibError

LABEL = "label"


class TableSampler(BaseEstimator):
    """Replaces the training rows by a few distilled ones, with equally many of each class.

    Args:
        points: The rows to return; by default 50, as in `distill`.
        regression: Whether `y` holds quantities, not classes.
        random_state: The seed of the run.
        options: Any other options of `distill`, such as `{"steps": 300}`.
    """

    def __init__(
        self,
        points: int | None = None,
        regression: bool = False,
        random_state: int | None = 0,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.points = points
        self.regression = regression
        self.random_state = random_state
        self.options = options

    def fit(self, X: Any, y: Any) -> "TableSampler":
        """Distil all rows of `X`. The set is kept as `distilled_`."""
        frame = _as_frame(X)
        labels = np.asarray(y)
        if labels.shape != (len(frame),):
            raise FredlibError(f"y must have one label for each of {len(frame)} rows")
        if pd.isna(labels).any():
            raise FredlibError("y has a missing label")
        if not self.regression:
            self.classes_, labels = np.unique(labels, return_inverse=True)

        # Plain names keep the reader from taking a column for an identifier, and leaving it out.
        names = [f"x{place}" for place in range(frame.shape[1])]
        table = frame.set_axis(names, axis=1).reset_index(drop=True)
        table.insert(0, LABEL, labels)
        data = load_dataset(
            (table, table),  # with a test table of its own, none of the rows is held out
            label_column=LABEL,
            regression=self.regression,
            keep_rare_categories=True,
        )
        left_out = [frame.columns[at] for at, name in enumerate(names) if name not in data.columns]
        if left_out:
            raise FredlibError(
                f"the columns {left_out} are empty, or hold dates, identifiers or free text; "
                "drop or encode them before the sampler"
            )
        options: dict[str, Any] = {"points": self.points, "seed": self.random_state}
        options |= self.options or {}
        self.distilled_ = distill(data, **options)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The distilled rows and their labels, as DataFrame and Series if `X` and `y` are such."""
        table = self.fit(X, y).distilled_.to_frame()
        labels = table.pop(LABEL).to_numpy()
        if not self.regression:
            labels = self.classes_[labels]
        if isinstance(y, pd.Series):
            labels = pd.Series(labels, name=y.name, dtype=y.dtype)
        if isinstance(X, pd.DataFrame):
            return table.set_axis(X.columns, axis=1), labels
        return table.to_numpy(), labels


def _as_frame(rows: Any) -> pd.DataFrame:
    if isinstance(rows, pd.DataFrame):
        return rows
    array = rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows)
    if array.ndim != 2:
        raise FredlibError(f"X must have the shape (rows, columns), not {array.shape}")
    return pd.DataFrame(array)

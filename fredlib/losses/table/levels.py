"""The few values that each cell of a distilled table may take.

They keep a column's kind and range, and each stands for several real rows, so that none gives away
one row's value. They also leave a tree few places to split, which makes trees quick to simulate.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.data import Normalisation
from fredlib.problem.clusters import some_of
from fredlib.problem.table import Table
from fredlib.runtime.errors import FredlibError

#: A column has about this many levels. Narrow tables can afford more, and wide ones fewer.
LEVELS_IN_ALL = 400
FEWEST_LEVELS = 10
MOST_LEVELS = 24
#: A level is a value that this many rows share, or the mean of this many.
ROWS_PER_LEVEL = 3
#: The levels come from as many rows of each class as the smallest has, within these limits.
FEWEST_ROWS = 500
MOST_ROWS = 5000
MOST_DECIMALS = 6
#: The file's means and deviations come from at most this many rows.
SCALE_ROWS = 50_000


class Levels:
    """The levels of every feature of a table, standardised."""

    def __init__(self, table: Table) -> None:
        self.table = table
        smallest_class = min(len(members) for members in table.problem.members)
        per_class = min(max(smallest_class, FEWEST_ROWS), MOST_ROWS)
        sample = table.source_rows(torch.cat(table.sample(per_class, "levels")))
        numbers = max(1, len(table.columns) - len(table.categorical))
        count = min(max(LEVELS_IN_ALL // numbers, FEWEST_LEVELS), MOST_LEVELS)
        found = [column_levels(values, count) for values in sample.T.numpy()]
        for features in table.categorical:
            found[features] = [np.array([0.0, 1.0])] * len(found[features])

        longest = max(2, *map(len, found))
        padded = np.stack([np.pad(each, (0, longest - len(each)), "edge") for each in found], 1)
        self._source_values = torch.from_numpy(padded).float()
        #: (features, levels), ascending. A feature with fewer repeats its last.
        self.values = table.standardised(self._source_values).T.contiguous()
        self._midpoints = (self.values[:, 1:] + self.values[:, :-1]) / 2
        gaps = self.values[: table.width].diff()
        is_split = gaps > 0
        if not is_split.any():
            raise FredlibError(
                f"no column has two values that {ROWS_PER_LEVEL} rows each could stand behind, so "
                "this table is too small or too uniform; loss='dm' or 'elbo' starts from real rows"
            )
        self._split_gaps = gaps[is_split]
        #: For each place at which a tree can split, its feature and its threshold.
        self.split_features = is_split.nonzero()[:, 0]
        self.split_thresholds = self._midpoints[: table.width][is_split]

    def nearest(self, rows: Tensor) -> Tensor:
        """`rows` (N, features) with each number at its nearest level, and one category a column."""
        return self.values.T.gather(0, self._places(rows))

    def in_source_units(self, rows: Tensor) -> Tensor:
        """`nearest`, without the rounding errors that undoing the standardisation would bring."""
        return self._source_values.gather(0, self._places(rows))

    def clipped_scale(self) -> Normalisation:
        """Each feature's mean and deviation, over training rows that are clipped to its levels.

        The plain ones would give away an outlier, or the one row that differs from all others.
        """
        problem = self.table.problem
        chosen = some_of(torch.arange(len(problem.train)), SCALE_ROWS, problem.seed, "scale")
        rows = self.table.source_rows(chosen)
        return Normalisation.fit(rows.clamp(self._source_values[0], self._source_values[-1]))

    def _places(self, rows: Tensor) -> Tensor:
        places = torch.searchsorted(self._midpoints, rows.T.contiguous()).T
        for features in self.table.categorical:
            shares = rows[:, features] * self.table.std[features] + self.table.mean[features]
            places[:, features] = F.one_hot(shares.argmax(1), shares.shape[1])
        return places

    def excess(self, rows: Tensor) -> Tensor:
        """How far each value lies outside the range of its levels."""
        return rows - rows.detach().clamp(self.values[:, 0], self.values[:, -1])

    def sides(self, rows: Tensor) -> Tensor:
        """(..., splits): 1 where a row lies above a split's threshold, and otherwise 0."""
        features = self.split_features.expand(*rows.shape[:-1], -1)
        return rows.gather(-1, features).gt_(self.split_thresholds)

    def soft_sides(self, rows: Tensor) -> Tensor:
        """`sides` with a gradient: a sigmoid that rises between the two levels of each split."""
        beyond = rows[..., self.split_features] - self.split_thresholds
        return torch.sigmoid(4 * beyond / self._split_gaps)


def column_levels(values: np.ndarray, count: int) -> np.ndarray:
    """About `count` levels for a column of numbers, ascending.

    A column with few values keeps those that several rows share. Any other keeps its commonest
    values, such as a zero for "none", and the centres of bins of the rest.
    """
    distinct, rows = np.unique(values, return_counts=True)
    is_shared = rows >= ROWS_PER_LEVEL
    if len(distinct) <= count and rows[is_shared].sum() > len(values) / 2:
        return distinct[is_shared].astype(float)
    common = distinct[is_shared & (rows >= len(values) / count)]
    rest = np.sort(values[~np.isin(values, common)]).astype(float)
    if len(common) and len(rest) < ROWS_PER_LEVEL:
        return common.astype(float)
    centres = _rounded_like(_bin_centres(rest, max(1, count - len(common))), distinct)
    return np.unique(np.concatenate([common, centres]))


def _bin_centres(ascending: np.ndarray, count: int) -> np.ndarray:
    """The mean of each bin's middle rows. Bins narrow towards the ends, where values are sparse."""
    even = np.linspace(0, 1, count + 1)
    shares = (even + (1 - np.cos(math.pi * even)) / 2) / 2
    edges = [0]
    for edge in (shares * len(ascending)).round().astype(int):
        if edges[-1] + ROWS_PER_LEVEL <= edge <= len(ascending) - ROWS_PER_LEVEL:
            edges.append(edge)
    centres = []
    for values in np.split(ascending, edges[1:]):
        first = max(0, len(values) - ROWS_PER_LEVEL) // 2
        centres.append(values[first : first + ROWS_PER_LEVEL].mean())
    return np.array(centres)


def _rounded_like(means: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """To as many decimals as the column's float32 values have, so that whole numbers stay whole."""
    for decimals in range(MOST_DECIMALS + 1):
        if (distinct.astype(float).round(decimals).astype(np.float32) == distinct).all():
            return means.round(decimals)
    return means

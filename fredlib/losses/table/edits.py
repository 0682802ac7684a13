"""Candidate sets, each of which differs from the current one in a few cells."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fredlib.problem.table import Table

#: An edit replaces one column of a row, and up to this share of the others.
MOST_COLUMNS = 0.3
#: Two rows count as alike in proportion to exp(-this · the squared distance of their outputs).
LIKENESS = 8.0
#: Where an edit takes its cells from, and how often.
SOURCES = {"like donor": 1, "swap": 2, "any donor": 1, "any row": 1, "point": 1}


class Labelled(NamedTuple):
    """`rows` (N, features), all of whose values are levels, and their `outputs` (N, C)."""

    rows: Tensor
    outputs: Tensor


class Editor:
    """Draws edits of the `current` rows. New cells come from those, or from `donors`."""

    def __init__(self, table: Table, current: Labelled, donors: Labelled, seed: int) -> None:
        self.rows = current.rows.numpy()
        self.outputs = current.outputs.numpy()
        self.donors = donors.rows.numpy()
        self.donor_outputs = donors.outputs.numpy()
        self.random = np.random.default_rng(seed)
        widths = [features.stop - features.start for features in table.columns]
        self.column_of = np.repeat(np.arange(len(widths)), widths)

        # Trees split where a feature goes with the labels, so edits there matter most.
        relevance = _squared_correlations(self.rows, self.outputs)
        if table.is_regression:
            relevance[-1] = relevance[:-1].max()
        by_column = np.bincount(self.column_of, relevance) + 1e-3
        self.column_odds = by_column / by_column.sum()

    def candidates(self, count: int, editable: Tensor, edits: int, points: Tensor) -> Tensor:
        """(count, m, features). Each has `edits` edits, of rows whose index is in `editable`.

        `points` (m, features) are the GP's, which may lend a row some cells of its own point.
        """
        sets = np.repeat(self.rows[None], count, axis=0)
        sources = [name for name, times in SOURCES.items() for _ in range(times)]
        for rows in sets:
            for row in self.random.choice(editable.numpy(), edits):
                self._edit(rows, row, self.random.choice(sources), points[row].numpy())
        return torch.from_numpy(sets)

    def variants(self, row: int, count: int, changes: int) -> Tensor:
        """(count, features): one row, with `changes` random cells taken from random donors."""
        found = np.repeat(self.rows[None, row], count, axis=0)
        for variant in found:
            columns = self.random.integers(len(self.column_odds), size=changes)
            donor_of = self.random.integers(len(self.donors), size=len(self.column_odds))
            cells = np.flatnonzero(np.isin(self.column_of, columns))
            variant[cells] = self.donors[donor_of[self.column_of[cells]], cells]
        return torch.from_numpy(found)

    def _edit(self, rows: np.ndarray, row: int, source: str, point: np.ndarray) -> None:
        cells = self._cells()
        match source:
            case "like donor":
                rows[row, cells] = self.donors[self._alike(row, self.donor_outputs), cells]
            case "swap":  # within a class this keeps the means, and changes what trees can separate
                other = self._alike(row, self.outputs)
                rows[row, cells], rows[other, cells] = rows[other, cells], rows[row, cells]
            case "any donor":
                rows[row, cells] = self.random.choice(self.donors)[cells]
            case "any row":
                rows[row, cells] = self.random.choice(self.rows)[cells]
            case "point":
                rows[row, cells] = point[cells]

    def _cells(self) -> np.ndarray:
        """A mask of features: those of one relevant column, and perhaps of a few others."""
        columns = len(self.column_odds)
        others = int(MOST_COLUMNS * columns * self.random.random() ** 2)
        is_chosen = np.zeros(columns, bool)
        is_chosen[self.random.permutation(columns)[:others]] = True
        is_chosen[self.random.choice(columns, p=self.column_odds)] = True
        return is_chosen[self.column_of]

    def _alike(self, row: int, outputs: np.ndarray) -> int:
        """The index of a random one of `outputs` that is close to the row's own."""
        log_odds = -LIKENESS * np.square(outputs - self.outputs[row]).sum(1)
        return int((log_odds + self.random.gumbel(size=len(outputs))).argmax())


def joined(current: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """The set with the edits of both candidates. Where they meet in a row, the first holds."""
    return torch.where((first != current).any(1, keepdim=True), first, second)


def _squared_correlations(rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """(features,): the share of the outputs' variance that a line in each feature explains."""
    rows = rows - rows.mean(0)
    outputs = outputs - outputs.mean(0)
    explained = np.square(rows.T @ outputs).sum(1) / (np.square(rows).sum(0) + 1e-6)
    return explained.astype(float) / (np.square(outputs).sum() + 1e-6)

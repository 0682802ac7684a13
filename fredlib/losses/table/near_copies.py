"""Which rows give a real row away.

A row is a *near-copy* of a training row if it lies within half the distance from that row to its
nearest different neighbour. Then it points to that one row, and to no other. Distances are between
standardised numbers and 0/1 categories, and labels play no part.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from fredlib.problem.table import Table

#: Squared distances below this are rounding: the rows are equal.
EQUAL = 1e-10
#: Values in one block of training rows, or of distances.
BLOCK = 2**21


class Closeness(NamedTuple):
    """For each of some rows."""

    is_near_copy: Tensor
    #: How many training rows equal its nearest one, which counts too.
    shared_by: Tensor


def closeness(table: Table, rows: Tensor) -> Closeness:
    """Compare standardised `rows` (N, features) with every training row."""
    nearest = torch.zeros(len(rows), dtype=torch.long)
    to_nearest = torch.full((len(rows),), torch.inf, dtype=torch.float64)
    for indices, distances in _squared_distances(table, rows):
        least, places = distances.min(1)
        nearest = torch.where(least < to_nearest, indices[places], nearest)
        to_nearest = torch.minimum(least, to_nearest)

    shared_by = torch.zeros_like(nearest)
    to_neighbour = torch.full_like(to_nearest, torch.inf)
    for _, distances in _squared_distances(table, table.rows(nearest)):
        is_equal = distances < EQUAL
        shared_by += is_equal.sum(1)
        others = distances.masked_fill_(is_equal, torch.inf)
        to_neighbour = torch.minimum(others.amin(1), to_neighbour)
    return Closeness(to_nearest < to_neighbour / 4 + EQUAL, shared_by)


def _squared_distances(table: Table, rows: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """For each block of training rows, their indices (n,) and their distances (N, n)."""

    def placed(standardised: Tensor) -> Tensor:
        return (standardised * table.weights)[:, : table.width].double()

    ours = placed(rows)
    size = max(1, BLOCK // max(ours.shape))
    for indices in torch.arange(len(table.problem.train)).split(size):
        real = placed(table.rows(indices))
        lengths = ours.square().sum(1)[:, None] + real.square().sum(1)
        yield indices, lengths.addmm_(ours, real.T, alpha=-2)

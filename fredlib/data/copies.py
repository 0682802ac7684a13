"""Finds copies among examples, and chooses a part to hold out that splits none of them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from fredlib.runtime.randomness import stream

#: Equal rows are no copies in a table whose columns each have at most this many different values,
FEW_VALUES = 20
#: if it also has this many rows for each combination of them.
ROWS_PER_POSSIBLE_ROW = 5


def first_copies(x: Tensor) -> Tensor:
    """(N,): for each example of `x` (N, ...), the position of the first one that equals it."""
    # Of 64 bits: among a million examples, two collide once in 37 million runs.
    hashes: list[int] = []
    for batch in x.split(1024):
        values = batch.contiguous().flatten(1).numpy()
        if batch.is_floating_point():  # equal values can differ in their bytes
            values = values + 0.0
            values[np.isnan(values)] = np.nan
        examples = values.view(f"V{values.shape[1] * values.itemsize}")
        hashes += map(hash, examples.ravel().tolist())
    _, firsts, groups = np.unique(np.array(hashes), return_index=True, return_inverse=True)
    return torch.from_numpy(firsts[groups])


def originals(firsts: Tensor) -> Tensor:
    """The positions of the examples that are no copies of earlier ones."""
    return (firsts == torch.arange(len(firsts))).nonzero()[:, 0]


def find_copies(
    x: Tensor, widths: Sequence[int] = (), rows_per_possible_row: int = ROWS_PER_POSSIBLE_ROW
) -> Tensor | None:
    """`first_copies`, or `None` if there are no copies.

    Three yes-or-no columns allow eight different rows, so among hundreds of rows equal ones are
    inevitable. Those are separate observations, and do not count as copies.

    Args:
        widths: How many features each of a table's columns takes; one each by default.
    """
    firsts = first_copies(x)
    different = originals(firsts)
    if len(different) in (1, len(x)):
        return None
    most = len(x) // rows_per_possible_row
    if x.dim() == 2 and len(different) <= most and _allows_at_most(most, x[different], widths):
        return None
    return firsts


def _allows_at_most(most: int, rows: Tensor, widths: Sequence[int]) -> bool:
    """Whether each column has few values, and those can be combined in at most `most` ways."""
    possible = 1
    for column in rows.split(list(widths) or 1, dim=1):
        if len(originals(first_copies(column[:1024]))) > FEW_VALUES:  # spares most tables the rest
            return False
        values = len(originals(first_copies(column)))
        possible *= values
        if values > FEW_VALUES or possible > most:
            return False
    return True


def choose_held_out(y: Tensor, fraction: float, firsts: Tensor | None = None) -> Tensor:
    """bool (N,): about `fraction` of each class, and the same examples on every call.

    Every class keeps an example that is not held out. The targets of a regression are one class.

    Args:
        firsts: The result of `first_copies`. Examples that share a value stay on one side.
    """
    classes = torch.zeros(len(y), dtype=torch.long) if y.is_floating_point() else y
    if firsts is None:
        firsts = torch.arange(len(y))
    leaders, copy_counts = firsts.unique(return_counts=True)
    by_class = classes[leaders].argsort(stable=True)
    labels, class_sizes = classes[leaders].unique(return_counts=True)

    held = torch.zeros(len(y), dtype=torch.bool)
    for label, members in zip(labels.tolist(), by_class.split(class_sizes.tolist()), strict=True):
        shuffled = members[torch.randperm(len(members), generator=stream("hold-out", label))]
        held[leaders[shuffled[_filling(copy_counts[shuffled], fraction)]]] = True
    held = held[firsts]

    # Copies with different labels follow their first, which can take all of a class with it.
    is_lost = ~torch.isin(classes, classes[~held].unique())
    return held & ~torch.isin(firsts, firsts[is_lost])


def _filling(sizes: Tensor, fraction: float) -> Tensor:
    """The first of these groups that together fill `fraction` of all, or else the smallest one."""
    if len(sizes) == 1:
        return torch.zeros(0, dtype=torch.long)
    total = int(sizes.sum())
    room = min(total - 1, max(1, round(fraction * total)))
    chosen = []
    for position, size in enumerate(sizes.tolist()):
        if size <= room:
            chosen.append(position)
            room -= size
        if room == 0:
            break
    return torch.tensor(chosen or [int(sizes.argmin())])

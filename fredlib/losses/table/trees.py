"""Greedy decision trees for many candidate sets at once, as a few matrix products.

A row is given by its `sides`: for each of K possible splits, 1 if it lies above the threshold.
There are P candidate sets, each of which grows T trees.
"""

from typing import NamedTuple

import torch
from torch import Tensor

#: scikit-learn's default for gradient boosting.
BOOSTING_DEPTH = 3


class Sides(NamedTuple):
    """Those of the sets' `rows` (P, m, K), and of the `queries` to predict for (K, B)."""

    rows: Tensor
    queries: Tensor


class Trees(NamedTuple):
    """Full binary trees. Node n has the children 2n and 2n + 1 on the next level."""

    #: For each level, the split of each node: (P, T, nodes).
    splits: list[Tensor]
    #: (P, T, m): the leaf of each training row.
    leaves: Tensor

    def leaf_sums(self, values: Tensor) -> Tensor:
        """`values` (P, T, m), added within each leaf: (P, T, leaves)."""
        sums = values.new_zeros(*self.leaves.shape[:2], 2 ** len(self.splits))
        return sums.scatter_add_(2, self.leaves, values)

    def query_leaves(self, queries: Tensor) -> Tensor:
        """(P, T, B): the leaf of each query."""
        count = queries.shape[1]
        nodes = torch.zeros(*self.leaves.shape[:2], count, dtype=torch.long)
        for splits in self.splits:
            is_above = queries.gather(0, splits.gather(2, nodes).view(-1, count))
            nodes = 2 * nodes + is_above.view_as(nodes)
        return nodes


def grow(sides: Tensor, targets: Tensor, counts: Tensor, preferences: list[Tensor]) -> Trees:
    """Give each node the split that lowers the squared error of its rows most.

    If n rows weigh in a node, a of them lie above a split, and the residuals of those add up to s,
    the error falls by |s|² n / (a (n - a)). For one-hot targets that is Gini's criterion.

    Args:
        sides: (P, m, K).
        targets: (P, T, C, m).
        counts: (P, T, m), how often each row counts.
        preferences: For each level, factors on the gains that broadcast to (T, nodes, K).
    """
    sets, trees, outputs, rows = targets.shape
    nodes = torch.zeros(sets, trees, rows, dtype=torch.long)
    splits = []
    for level, preference in enumerate(preferences):
        weights = (nodes[:, :, None] == torch.arange(2**level)[:, None]) * counts[:, :, None]
        total = weights.sum(-1, keepdim=True)
        weighted = weights[:, :, :, None] * targets[:, :, None]
        means = weighted.sum(-1, keepdim=True) / total[..., None].clamp(min=1e-6)
        residuals = weighted - weights[:, :, :, None] * means

        above = (weights.flatten(1, 2) @ sides).view(sets, trees, 2**level, -1)
        sums = (residuals.flatten(1, 3) @ sides).view(sets, trees, 2**level, outputs, -1)
        squares = sums.square_().sum(3) if outputs > 1 else sums.square_()[:, :, :, 0]
        gains = squares.div_((total - above).mul_(above).add_(1e-3)).mul_(preference)
        best = torch.from_numpy(gains.numpy().argmax(-1))  # several times as fast as PyTorch's
        is_useful = gains.gather(3, best[..., None])[..., 0] > 1e-7
        splits.append(best * is_useful)  # split 0 sends every row the same way
        nodes = 2 * nodes + sides.mT.gather(1, splits[-1].gather(2, nodes)).long()
    return Trees(splits, nodes)


def with_idle_split(rows: Tensor, queries: Tensor) -> Sides:
    """From the sides of rows (P, m, K) and queries (B, K). The new split 0 divides nothing."""
    pad = torch.nn.functional.pad
    return Sides(pad(rows, (1, 0)), pad(queries, (1, 0)).T.to(torch.uint8).contiguous())


def forest(
    sides: Sides,
    labels: Tensor,
    features: Tensor,
    tried: int,
    shape: tuple[int, int],
    generator: torch.Generator,
) -> Tensor:
    """A random forest's predictions (P, B, C) for `labels` (P, m, C). All sets share the draws.

    `features` (K - 1,) has the feature of each real split, and a node may split `tried` of them.
    `shape` is the number of trees and their depth.
    """
    trees, depth = shape
    sets, rows, outputs = labels.shape
    distinct, features = features.unique(return_inverse=True)
    preferences = []
    for level in range(depth):
        lots = torch.rand(trees, 2**level, len(distinct), generator=generator)
        is_tried = lots <= lots.kthvalue(min(tried, len(distinct)), keepdim=True).values
        allowed = torch.nn.functional.pad(is_tried[..., features], (1, 0))
        # If none of a node's features divides its rows, it falls back on the others.
        preferences.append((allowed + 1e-3) * _tie_breaks(allowed.shape, generator))
    drawn = torch.randint(rows, (trees, rows), generator=generator)
    counts = torch.zeros(trees, rows).scatter_add_(1, drawn, torch.ones(trees, rows))
    counts = counts.expand(sets, -1, -1)

    grown = grow(sides.rows, labels.mT[:, None].expand(-1, trees, -1, -1), counts, preferences)
    sizes = grown.leaf_sums(counts).clamp(min=1)
    leaves = grown.query_leaves(sides.queries)
    values = [grown.leaf_sums(counts * labels[:, None, :, c]) / sizes for c in range(outputs)]
    return torch.stack([each.gather(2, leaves).mean(1) for each in values], -1)


def boosting(
    sides: Sides,
    labels: Tensor,
    is_regression: bool,
    schedule: tuple[int, float],
    generator: torch.Generator,
) -> Tensor:
    """Gradient boosting's outputs (P, B, C): targets, or for each class its log-odds.

    `schedule` is the number of rounds and the learning rate. A round grows one tree per output.
    """
    rounds, rate = schedule
    targets = labels.mT
    start = targets.mean(-1, keepdim=True)
    if not is_regression:
        start = start.logit(eps=1e-3)
    fitted = start.expand_as(targets)
    ones = torch.ones_like(targets)
    all_trees, all_steps = [], []
    for ties in _tie_breaks((rounds, sides.rows.shape[2]), generator):
        predicted = fitted if is_regression else fitted.sigmoid()
        residuals = targets - predicted
        curvatures = ones if is_regression else predicted * (1 - predicted)
        grown = grow(sides.rows, residuals[:, :, None], ones, [ties] * BOOSTING_DEPTH)
        steps = rate * grown.leaf_sums(residuals) / grown.leaf_sums(curvatures).clamp(min=1e-9)
        fitted = fitted + steps.gather(2, grown.leaves)
        all_trees.append(grown)
        all_steps.append(steps)

    levels = zip(*(each.splits for each in all_trees), strict=True)
    leaves = torch.cat([each.leaves for each in all_trees], 1)
    together = Trees([torch.cat(level, 1) for level in levels], leaves)
    added = torch.cat(all_steps, 1).gather(2, together.query_leaves(sides.queries))
    return (start + added.unflatten(1, (rounds, -1)).sum(1)).mT


def _tie_breaks(shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Factors just above 1. In a few rows many splits are equally good, and any may be taken."""
    return 1 + 1e-3 * torch.rand(shape, generator=generator)

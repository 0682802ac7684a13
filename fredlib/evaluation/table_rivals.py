"""What a user could keep in place of a distilled table: random rows, or k-means centres.

Both get as many rows of each class as the set has, so that only the rows themselves differ.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.data import Dataset, Split
from fredlib.data.column_types import REAL
from fredlib.problem.clusters import MOST_ROWS, cluster_centres, some_of


def class_counts(rows: Split, classes: int) -> list[int]:
    """The rows of each class, but at least one. A regression is one class."""
    if rows.y.is_floating_point():
        return [len(rows)]
    return rows.y.bincount(minlength=classes).clamp(min=1).tolist()


def random_rows(data: Dataset, counts: list[int], seed: int) -> Split:
    """Different training rows of each class."""
    by_class = [
        some_of(members, count, seed, "random rows", label)
        for label, (members, count) in enumerate(zip(_members(data), counts, strict=True))
    ]
    return data.train.take(torch.cat(by_class))


def k_means_rows(data: Dataset, counts: list[int], seed: int) -> Split:
    """The centres within each class, with numbers standardised and categories as 0 and 1.

    A regression's target counts as one more number. Centres are not rounded to whole categories.
    """
    (width,) = data.shape
    scale = data.normalisation.std.expand(width).clone()
    for column in data.schema.feature_columns(width):
        if column.categories:
            scale[column.features] = 1
    if data.is_regression:
        scale = torch.cat([scale, data.train.y.std(correction=0).clamp(min=1e-12)[None]])

    by_class = []
    for label, (members, count) in enumerate(zip(_members(data), counts, strict=True)):
        own = data.train.take(some_of(members, max(MOST_ROWS, count), seed, "k-means", label))
        rows = torch.cat([own.x, own.y[:, None]], 1) if data.is_regression else own.x
        by_class.append(cluster_centres(rows / scale, min(count, len(own)), seed) * scale)
    centres = torch.cat(by_class)
    if data.is_regression:
        return Split(centres[:, :-1], centres[:, -1])
    return Split(centres, torch.repeat_interleave(torch.tensor(list(map(len, by_class)))))


def rounded_k_means_rows(data: Dataset, counts: list[int], seed: int) -> Split:
    """Those centres, each with its likeliest categories and with its whole numbers rounded."""
    centres = k_means_rows(data, counts, seed)
    x = centres.x.clone()
    for column in data.schema.feature_columns(x.shape[1]):
        block = x[:, column.features]
        if column.categories:
            x[:, column.features] = F.one_hot(block.argmax(1), block.shape[1]).float()
        elif column.kind != REAL:
            x[:, column.features] = block.round()
    return Split(x, centres.y)


def _members(data: Dataset) -> list[Tensor]:
    if data.is_regression:
        return [torch.arange(len(data.train))]
    return [(data.train.y == label).nonzero()[:, 0] for label in range(len(data.classes))]

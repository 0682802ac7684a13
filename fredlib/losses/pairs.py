"""For each class, a real and a synthetic batch under the same augmentation."""

from typing import NamedTuple

import torch
from torch import Tensor

from fredlib.augment import Transform, transform_each
from fredlib.problem import Problem
from fredlib.runtime.randomness import sample_indices


class Pair(NamedTuple):
    """The draws for one class."""

    label: int
    real_rows: Tensor
    #: Which of the class's synthetic examples take part; `None` for all.
    synthetic_rows: Tensor | None
    transform: Transform


def draw_pairs(
    problem: Problem,
    labels: range,
    step: int,
    count: int,
    real_batch: int,
    synthetic_batch: int | None,
) -> list[Pair]:
    """The draws for each of these classes, for a set of `count` examples in all."""
    per_class = count // problem.layout.classes
    pairs = []
    for label in labels:
        generator = problem.stream("pair", step, label)
        transform = problem.augment.draw(generator)
        synthetic_rows = draw_rows(per_class, synthetic_batch, generator)
        pairs.append(Pair(label, problem.draw(label, real_batch, step), synthetic_rows, transform))
    return pairs


def paired_batches(
    problem: Problem, x: Tensor, pairs: list[Pair]
) -> tuple[list[Tensor], list[Tensor]]:
    """The real batches, and the synthetic ones from the set `x`, one of each per pair."""
    if not pairs:
        return [], []
    real, _ = problem.fetch(torch.cat([pair.real_rows for pair in pairs]))
    real_batches = real.split([len(pair.real_rows) for pair in pairs])
    by_class = x.chunk(problem.layout.classes)
    synthetic_batches = [take_rows(by_class[pair.label], pair.synthetic_rows) for pair in pairs]
    transforms = [pair.transform for pair in pairs]
    return transform_each(transforms, real_batches), transform_each(transforms, synthetic_batches)


def draw_rows(count: int, most: int | None, generator: torch.Generator) -> Tensor | None:
    """`most` of `count` rows at random, or `None` if that would be all of them."""
    if most is None or most >= count:
        return None
    return sample_indices(count, most, generator)


def take_rows(x: Tensor, rows: Tensor | None) -> Tensor:
    """The rows that `draw_rows` chose."""
    return x if rows is None else x.index_select(0, rows)

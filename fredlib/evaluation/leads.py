"""Whether one set really scores higher than another, or only by luck.

Two things are random: which examples are in the test split, and each network's training. A lead's
variance is the sum of both parts,

    Σ_c w_c² Var_c(d) / n_c  +  s² / networks, for each of the two sets.

Here d is the difference between the sets' hit rates on one test example, class c has n_c test
examples and the weight w_c in the measure, and s is the spread of a set's networks.
"""

import enum
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F

from fredlib.evaluation.scores import Evaluation, Score, standard_error

MEASURES = ("accuracy", "balanced accuracy")
CONFIDENCE = 0.95


class Outcome(enum.StrEnum):
    """How a set fares against a rival."""

    WIN = "a win"
    ONE_MEASURE = "a win on one measure only"
    UNDECIDED = "undecided"
    CHANCE = "not clearly above chance"
    LOSS = "a loss"


@dataclass(frozen=True)
class Lead:
    """A difference in points, which lies within `gap ± margin` with a confidence of 95%."""

    gap: float
    margin: float

    def __str__(self) -> str:
        if math.isinf(self.margin):
            return f"{self.gap:+.1f} points (a single run gives no interval)"
        low, high = self.gap - self.margin, self.gap + self.margin
        return f"{self.gap:+.1f} points ({low:+.1f} to {high:+.1f})"


def lead(ours: Evaluation, theirs: Evaluation, test_sizes: Sequence[int], measure: str) -> Lead:
    """By how much `ours` is ahead. `test_sizes` counts the test examples of each class."""
    from scipy.stats import t as student  # slow to import

    sides = [_values(each, measure) for each in (ours, theirs)]
    gap = statistics.fmean(sides[0]) - statistics.fmean(sides[1])
    if min(map(len, sides)) < 2:
        return Lead(gap, math.inf)
    of_networks = [standard_error(values) ** 2 for values in sides]
    variance = _test_variance(ours, theirs, test_sizes, measure) + sum(of_networks)
    # Welch's degrees of freedom: the spread of a few networks is itself uncertain.
    doubt = sum(v**2 / (len(values) - 1) for v, values in zip(of_networks, sides, strict=True))
    freedom = variance**2 / doubt if doubt else math.inf
    return Lead(gap, float(student.ppf((1 + CONFIDENCE) / 2, freedom)) * math.sqrt(variance))


def outcome_in(
    ours: Evaluation, theirs: Evaluation, test_sizes: Sequence[int], measure: str
) -> Outcome:
    """On one measure. A win is clearly ahead of the rival, and clearly ahead of chance."""
    over_rival = lead(ours, theirs, test_sizes, measure)
    over_chance = lead(ours, chance(test_sizes), test_sizes, measure)
    if over_rival.gap < -over_rival.margin:
        return Outcome.LOSS
    if over_chance.gap > 0 and math.isinf(over_chance.margin):
        return Outcome.UNDECIDED
    if over_chance.gap <= over_chance.margin:
        return Outcome.CHANCE
    return Outcome.WIN if over_rival.gap > over_rival.margin else Outcome.UNDECIDED


def overall(by_measure: Iterable[Outcome]) -> Outcome:
    """The outcome on both measures together."""
    found = set(by_measure)
    if len(found) == 1:
        return found.pop()
    if Outcome.WIN in found:
        return Outcome.ONE_MEASURE
    return Outcome.LOSS if Outcome.LOSS in found else Outcome.UNDECIDED


def chance(test_sizes: Sequence[int]) -> Evaluation:
    """The scores of always naming the largest class: two networks that never differ."""
    sizes = torch.tensor(test_sizes)
    y = torch.repeat_interleave(sizes)
    outputs = F.one_hot(sizes.argmax(), len(sizes)).expand(len(y), -1)
    return Evaluation.of([Score.of(outputs, y)] * 2, {})


def _values(found: Evaluation, measure: str) -> list[float]:
    return found.accuracies if measure == "accuracy" else found.balanced


def _test_variance(
    ours: Evaluation, theirs: Evaluation, test_sizes: Sequence[int], measure: str
) -> float:
    """How much the lead would vary between test splits with these classes, in points²."""
    sizes = np.array([size for size in test_sizes if size])
    if ours.hits and theirs.hits:
        differences = ours.hit_rates(sizes.sum()) - theirs.hit_rates(sizes.sum())
        variances = np.array([own.var() for own in np.split(differences, sizes.cumsum()[:-1])])
    else:  # only the accuracies are known, so take the sets to disagree as often as they can
        a, b = _class_means(ours), _class_means(theirs)
        variances = np.minimum(a + b, 2 - a - b) - (a - b) ** 2
    # One more disagreement in each class, or a few examples that all agree would look certain.
    variances = variances + 1 / sizes
    weights = sizes / sizes.sum() if measure == "accuracy" else 1 / len(sizes)
    return 100**2 * float((weights**2 * variances / sizes).sum())


def _class_means(found: Evaluation) -> np.ndarray:
    """The accuracy within each tested class, from 0 to 1, over all networks."""
    tested = [[value for value in row if value is not None] for row in found.class_accuracies]
    return np.mean(tested, axis=0) / 100

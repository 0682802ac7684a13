"""One score for each candidate set: how well four everyday models predict after training on it."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from fredlib.losses.table import students, trees
from fredlib.losses.table.levels import Levels
from fredlib.losses.table.teacher import Reference

#: Ridge regression on labels of 0 and 1 is close to scikit-learn's logistic regression at this
#: penalty, and this slope turns its outputs into probabilities.
LOGISTIC_PENALTY = 6.0
LOGISTIC_SLOPE = 5.0
RIDGE_PENALTY = 1.0
#: The weight of the probabilities' squared error, beside the ranking.
CALIBRATION = 0.25
#: The learning rates of all rounds of boosting add up to this, for classes and for a regression.
BOOSTING_LENGTH = 7.0
REGRESSION_BOOSTING_LENGTH = 4.5
BRIEF_ROUNDS = 8


class Effort(NamedTuple):
    """How closely the models are simulated."""

    reference_rows: int
    forest_trees: int
    boosting_rounds: int


def linear_model(rows: Tensor, labels: Tensor, x: Tensor, is_regression: bool) -> Tensor:
    """Ridge regression's targets, or about the probabilities of a logistic regression."""
    if is_regression:
        return students.ridge(rows, labels, x, RIDGE_PENALTY)
    return torch.sigmoid(LOGISTIC_SLOPE * (students.ridge(rows, labels, x, LOGISTIC_PENALTY) - 0.5))


@torch.no_grad()
def scores(
    levels: Levels,
    rows: Tensor,
    labels: Tensor,
    batch: Reference,
    effort: Effort,
    generator: torch.Generator,
) -> Tensor:
    """(P,), the higher the better, for `rows` (P, m, d) with `labels` (P, m, C)."""
    is_regression = levels.table.is_regression
    _, count, width = rows.shape
    scaled_rows, scaled_x = students.standardised(rows, batch.x, floor=0)
    linear = linear_model(scaled_rows, labels, scaled_x, is_regression)
    nearest = students.neighbours(scaled_rows, labels, scaled_x)

    sides = trees.with_idle_split(levels.sides(rows), levels.sides(batch.x))
    tried = width if is_regression else int(math.sqrt(width))  # scikit-learn's defaults
    depth = min(max(round(math.log2(count)) - 2, 3), 6)
    shape = (effort.forest_trees, depth)
    forest = trees.forest(sides, labels, levels.split_features, tried, shape, generator)
    boosted = _boosted(sides, labels, is_regression, effort.boosting_rounds, generator)

    predictions = torch.stack([linear, nearest, forest, boosted])
    if is_regression:
        quality = -(predictions - batch.y).square().mean((-2, -1))
    else:
        auc = expected_auc(predictions, batch.y)
        predictions[-1] = boosted.sigmoid()
        quality = auc - CALIBRATION * (predictions - batch.y).square().mean((-2, -1))
    return quality.mean(0)


@torch.no_grad()
def boosting_errors(
    levels: Levels, rows: Tensor, labels: Tensor, batch: Reference, generator: torch.Generator
) -> Tensor:
    """(B,): by how much a brief gradient boosting on one set (m, d) misses each reference row."""
    is_regression = levels.table.is_regression
    sides = trees.with_idle_split(levels.sides(rows[None]), levels.sides(batch.x))
    (boosted,) = _boosted(sides, labels[None], is_regression, BRIEF_ROUNDS, generator)
    predictions = boosted if is_regression else boosted.sigmoid()
    return (predictions - batch.y).abs().sum(1)


def _boosted(
    sides: trees.Sides, labels: Tensor, is_regression: bool, rounds: int, generator: torch.Generator
) -> Tensor:
    length = REGRESSION_BOOSTING_LENGTH if is_regression else BOOSTING_LENGTH
    return trees.boosting(sides, labels, is_regression, (rounds, length / rounds), generator)


def expected_auc(predictions: Tensor, probabilities: Tensor) -> Tensor:
    """The ROC AUC of `predictions` (..., B, C) if labels follow `probabilities` (B, C).

    It is 1/2 + cov(rank / B, p) / (p̄ (1 - p̄)), averaged over outputs. Equal predictions are
    ranked in the order of the batch, which is random.
    """
    count = len(probabilities)
    places = torch.arange(count) / count
    order = torch.from_numpy((predictions.mT + 1e-5 * places).numpy().argsort(-1))
    mean = probabilities.mean(0)
    centred = (probabilities - mean).T.expand_as(order)
    covariance = centred.gather(-1, order) @ places / count
    return 0.5 + (covariance / (mean * (1 - mean)).clamp(min=1e-3)).mean(-1)

import math

import numpy as np
import pytest
import torch
from scipy import stats

from fredlib.evaluation.leads import MEASURES, Outcome, chance, lead, outcome_in, overall
from fredlib.evaluation.scores import Evaluation, Score


def scored(hits, y):
    """Two classes. `hits` is (networks, examples): whether each network was right."""
    y = torch.as_tensor(y)
    outputs = (torch.eye(2)[torch.where(torch.as_tensor(row), y, 1 - y)] for row in hits)
    return Evaluation.of([Score.of(each, y) for each in outputs], {})


def right_on(share, y, networks=3):
    """Equal networks, which get the first `share` of each class right."""
    rank = np.concatenate([np.arange(n) / n for n in np.bincount(y)])
    return scored([rank < share] * networks, y)


def test_equal_networks_give_scipys_paired_interval():
    generator, y = np.random.default_rng(0), np.arange(4000) % 2
    a, b = generator.random((2, 4000)) < [[0.8], [0.7]]
    found = lead(scored([a, a], y), scored([b, b], y), [2000, 2000], "accuracy")
    low, high = stats.ttest_rel(100.0 * a, 100.0 * b).confidence_interval()
    assert (found.gap - found.margin, found.gap + found.margin) == pytest.approx((low, high), 1e-2)


def test_a_vast_test_split_leaves_welchs_interval():
    ours, theirs = ([70.0, 74, 75], [60.0, 68, 61, 66])
    pair = (Evaluation(each, {}, [[value] for value in each]) for each in (ours, theirs))
    found = lead(*pair, [10**12], "accuracy")
    high = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval().high
    assert found.gap + found.margin == pytest.approx(high, 1e-4)


@pytest.mark.parametrize("sizes", [(70, 30), (6, 3)])
def test_two_guessers_seldom_beat_each_other_even_if_their_networks_agree(sizes):
    generator, y = np.random.default_rng(0), np.repeat([0, 1], sizes)
    wins = 0
    for _ in range(150):
        a, b = (scored([row, row], y) for row in generator.random((2, len(y))) < 0.5)
        wins += any(outcome_in(a, b, sizes, measure) == Outcome.WIN for measure in MEASURES)
    assert wins <= 4


@pytest.mark.parametrize(
    ("ours", "theirs", "sizes", "wanted"),
    [
        (0.88, 0.71, (100, 100), Outcome.WIN),
        (0.71, 0.88, (100, 100), Outcome.LOSS),
        (0.88, 0.87, (100, 100), Outcome.UNDECIDED),
        (0.51, 0.30, (108, 92), Outcome.CHANCE),
        (0.80, 0.60, (900, 100), Outcome.ONE_MEASURE),  # always naming one class scores 90
    ],
)
def test_outcomes(ours, theirs, sizes, wanted):
    y = np.repeat([0, 1], sizes)
    pair = right_on(ours, y), right_on(theirs, y)
    assert overall(outcome_in(*pair, sizes, measure) for measure in MEASURES) == wanted


def test_one_network_decides_nothing():
    y = np.repeat([0, 1], 100)
    contest = right_on(0.9, y, 1), right_on(0.6, y, 1), (100, 100), "accuracy"
    assert math.isinf(lead(*contest).margin) and outcome_in(*contest) == Outcome.UNDECIDED


def test_without_hits_the_interval_is_wider():
    y = np.repeat([0, 1], 100)
    pair = right_on(0.8, y), right_on(0.7, y)
    bare = (Evaluation(each.accuracies, {}, each.class_accuracies) for each in pair)
    assert lead(*bare, (100, 100), "accuracy").margin > lead(*pair, (100, 100), "accuracy").margin


def test_chance_names_the_largest_class():
    assert (chance([2, 0, 6]).mean, chance([2, 0, 6]).balanced[0]) == (75, 50)

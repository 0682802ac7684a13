import dataclasses
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import fredlib
from fredlib.data import Split
from fredlib.distillation import privacy
from fredlib.runtime.randomness import stream


@pytest.fixture
def toy(toy):
    """The toy's classes are fixed before its rows are drawn, so they are declared."""
    return lambda **sizes: dataclasses.replace(toy(**sizes), inferred=False)


@pytest.mark.parametrize("epsilon", [1.0, 8.0])
def test_the_noise_meets_the_exact_gaussian_mechanism_with_little_to_spare(epsilon):
    def delta(sigma):
        mu = math.sqrt(privacy.RELEASES) / sigma
        return norm.cdf(mu / 2 - epsilon / mu) - math.exp(epsilon) * norm.cdf(
            -mu / 2 - epsilon / mu
        )

    sigma = privacy.noise_multiplier(epsilon, 1e-5)
    assert delta(sigma) <= 1e-5 < delta(0.93 * sigma)


@given(st.floats(1e-3, 1e3), st.floats(0.05, 2), st.integers(0, 99))
def test_one_row_moves_each_sum_by_at_most_one(scale, clip, seed):
    a = scale * torch.randn(6, 9, generator=stream(seed)).double()
    y = F.normalize(torch.randn(9, 3, generator=stream(seed, "y")).double())
    pairs = zip(
        privacy.clipped_sums(a, y, clip), privacy.clipped_sums(a[:, 1:], y[1:], clip), strict=True
    )
    changes = [(whole - less).norm().item() for whole, less in pairs]
    assert max(changes) <= 1 + 1e-9
    assert changes[0] == pytest.approx(min(1, a[:, 0].norm().item() / clip) ** 2)


def test_only_the_labels_depend_on_the_data_and_the_noise_is_secret(toy, tmp_path):
    data = toy(sizes=(300, 300, 300))
    wild = Split(torch.cat([data.train.x, 1e6 + data.train.x[:1]]), F.pad(data.train.y, (0, 1)))
    tables = [data, data, dataclasses.replace(data, train=wild)]
    sets = [privacy.distill_privately(each, (0, 1), epsilon=8, points=9) for each in tables]
    assert not torch.equal(sets[0].labels, sets[1].labels)
    blanked = {
        dataclasses.replace(s, fit=dataclasses.replace(s.fit, tensors={})).to_bytes() for s in sets
    }
    assert len(blanked) == 1
    seeded = privacy.distill_privately(data, (0, 1), epsilon=8, points=9, noise_seed=0)
    assert sets[0].settings["private"] and not seeded.settings["private"]
    seeded.save(tmp_path / "set")
    assert fredlib.evaluate(tmp_path / "set", data, model="gp").mean > 80


def test_results_are_those_of_the_current_revision(toy):
    """If this fails on purpose, raise `privacy.REVISION` and make its records again."""
    small = privacy.distill_privately(toy(), (0, 1), points=4, noise_seed=0)
    assert (privacy.REVISION, float(small.labels.norm())) == pytest.approx((1, 0.5598), rel=2e-3)


def test_the_labels_carry_the_noise_that_the_accountant_asked_for():
    """With one point the label is known in closed form, and so is its spread over the noise."""
    x, y = np.zeros((2000, 2), np.float32), np.arange(2000) % 2
    sets = [
        privacy.distill_privately((x, y), (-1, 1), classes=[0, 1], points=1, clip=0.1, noise_seed=s)
        for s in range(150)
    ]
    expected = privacy.noise_multiplier(1.0, 1e-5) * math.sqrt(0.5) / 0.1 / 2000
    assert torch.stack([s.labels for s in sets]).std().item() == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize(
    ("limits", "options", "message"),
    [
        ((1, 0), {}, "below its highest"),
        ((0,), {}, "limits must"),
        ((0, 1), {"epsilon": 0}, "epsilon"),
        ((0, 1), {"epsilom": 1}, "did you mean"),
    ],
)
def test_refusals(toy, limits, options, message):
    with pytest.raises(fredlib.FredlibError, match=message):
        privacy.distill_privately(toy(), limits, **options)

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from torch.distributions import MultivariateNormal, kl_divergence

from fredlib import FredlibError, bounds
from fredlib.gp.kernels import gram, make_kernel
from fredlib.runtime.randomness import stream


def exact_gp(name="laplace", rows=30, d=3, seed=0):
    kernel = make_kernel(name).requires_grad_(False)
    return bounds.ExactGP(kernel, 0.1, bounds.sphere_points(rows, d, stream(seed)))


@given(st.sampled_from(["laplace", "ntk"]), st.integers(1, 8), st.integers(0, 99))
def test_evidence_minus_elbo_is_the_kl_between_the_gaussians(name, m, seed):
    gp = exact_gp(name, seed=seed)
    z, y = bounds.sphere_points(m, 3, stream(seed, "z")), 3 * gp.x[:, :1].sin()
    k = gram(gp.kernel, torch.cat([z, gp.x]))  # over (u, f), which decides the whole process
    gain = torch.linalg.solve(k[m:, m:] + 0.1 * torch.eye(30), k[m:]).T
    inner = torch.linalg.inv(k[:m, :m] + k[:m, m:] @ k[m:, :m] / 0.1)
    covariance = k - k[:, :m] @ (torch.linalg.inv(k[:m, :m]) - inner) @ k[:m]
    q = MultivariateNormal(k[:, :m] @ inner @ k[:m, m:] @ y[:, 0] / 0.1, covariance)
    p = MultivariateNormal(gain @ y[:, 0], k - gain @ k[m:])
    assert gp.kl(z, y) == pytest.approx(kl_divergence(q, p).item(), rel=1e-5)
    assert gp.floor(m) <= gp.kl(z, 0 * y) <= gp.kl(z, y)


def test_the_evidence_is_scipys_and_all_rows_lose_nothing():
    gp = exact_gp()
    y = gp.prior_labels(2, stream(1))
    density = stats.multivariate_normal(cov=gp.matrix + 0.1 * torch.eye(30))
    assert gp.log_evidence(y) == pytest.approx(density.logpdf(y.T).sum())
    assert gp.kl(gp.x, y) == pytest.approx(0, abs=1e-5)


def test_the_expected_kl_is_the_mean_over_prior_labels_and_obeys_the_bound():
    gp = exact_gp(rows=60)
    starts = [gp.x[gp.dpp.sample(5, stream(seed))] for seed in range(20)]
    sampled = gp.kl(starts[0], gp.prior_labels(4000, stream(1))) / 4000
    assert gp.expected_kl(starts[0]) == pytest.approx(sampled, rel=0.02)
    bound = bounds.dpp_bound(5, 60, bounds.sphere_tail(gp.kernel, 3, 5), 0.1)
    assert gp.floor(5) < np.mean([gp.expected_kl(z) for z in starts]) < bound


@pytest.mark.parametrize("d", [2, 3, 8])
def test_the_rbf_spectrum_on_the_sphere_is_bessels(d):
    values, repeats = bounds.sphere_spectrum(make_kernel("rbf", 0.5), d, 25)
    expected = math.gamma(d / 2) * 0.5 ** (d / 2 - 1) * special.ive(np.arange(25) + d / 2 - 1, 4)
    np.testing.assert_allclose(values[:10], expected[:10], rtol=1e-6)
    assert repeats[:3].tolist() == [1, d, d * (d + 1) / 2 - 1]
    assert values @ repeats == pytest.approx(1, abs=1e-6)


def test_the_operators_tail_is_close_to_a_large_matrixs():
    gp = exact_gp("ntk", rows=500)
    assert bounds.sphere_tail(gp.kernel, 3, 9) == pytest.approx(gp.tail(9) / 500, rel=0.05)


def test_points_for_kl_keeps_its_promise():
    gp = exact_gp("rbf", rows=200, d=2)
    y = 10 * gp.x[:, :1].sign()
    few, more = (bounds.points_for_kl(gp.kernel, 0.1, gp.x, 0.5, labels) for labels in (None, y))
    assert len(few) < len(more) < 30
    assert gp.expected_kl(gp.x[few]) <= 0.5 and gp.kl(gp.x[more], y) <= 0.5
    with pytest.raises(FredlibError, match="3 points guarantee"):
        bounds.points_for_kl(gp.kernel, 0.1, gp.x, 0.5, most=3)


def test_the_papers_two_exponents_differ_by_a_factor_of_d():
    assert bounds.best_exponent(6) == 0.5
    assert bounds.largest_exponent(6) == pytest.approx(0.5 / 6)

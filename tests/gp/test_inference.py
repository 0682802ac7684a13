import itertools
from collections import Counter

import gpytorch
import pytest
import torch
from scipy import linalg, stats

from fredlib import FredlibError
from fredlib.gp.collapsed import Sums, collapsed_elbo, prior_factor
from fredlib.gp.kernels import gram, make_kernel
from fredlib.gp.model import SparseGP
from fredlib.gp.starts import DPP, greedy
from fredlib.gp.svgp import JITTER, SVGP


@pytest.fixture
def task():
    x, z = torch.randn(40, 3).double(), torch.randn(6, 3).double()
    return make_kernel("rbf", 1.5), z, x, x[:, :2].sin() + 0.1 * torch.randn(40, 2)


def test_the_bound_equals_gpytorchs_sgpr_added_over_outputs(task):
    kernel, z, x, y = task
    likelihood = gpytorch.likelihoods.GaussianLikelihood().double()
    likelihood.noise = 0.2

    class SGPR(gpytorch.models.ExactGP):
        def __init__(self, target):
            super().__init__(x, target, likelihood)
            self.kernel = gpytorch.kernels.InducingPointKernel(kernel, z.clone(), likelihood)

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))

    models = [SGPR(target) for target in y.T]
    expected = sum(
        len(x) * gpytorch.mlls.ExactMarginalLogLikelihood(likelihood, m)(m(x), m.train_targets)
        for m in models
    )
    assert collapsed_elbo(kernel, 0.2, z, x, y, 1e-12).item() == pytest.approx(expected.item())


def test_at_the_best_q_the_svgp_meets_the_collapsed_bound(task):
    kernel, z, x, y = task
    sums = Sums.over(kernel, z, prior_factor(kernel, z, JITTER)[0], [(x, y)])
    mean, covariance = sums.posterior(0.2)
    likelihood = gpytorch.likelihoods.GaussianLikelihood()
    likelihood.noise = 0.2
    model, bound = SVGP(kernel, 6, 2).float(), sums.elbo(0.2).item()
    assert model.elbo(likelihood, z, x, y, 40) < bound - 1
    model.q.variational_mean.data = mean.T.float()
    model.q.chol_variational_covar.data = torch.linalg.cholesky(covariance).float().repeat(2, 1, 1)
    assert model.elbo(likelihood, z, x, y, 40).item() == pytest.approx(bound, rel=1e-3)
    torch.testing.assert_close(model.posterior(), (mean, covariance), atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", ["rbf", "laplace", "ntk"])
def test_the_svgps_bound_from_sums_and_its_gradients_are_gpytorchs(task, name):
    _, z, x, y = task
    model = SparseGP(name, x, 1.0, None, None, 0.2)
    model.learn_posterior(6, 2)
    for tensor in model.svgp.q.parameters():
        tensor.data += 0.3 * torch.randn_like(tensor)
    inputs = [z.requires_grad_(), *model.parameters()]
    ours, theirs = (model.elbo(z, x, y, 100, plain) for plain in (False, True))
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-5)
    gradients = (torch.autograd.grad(value, inputs) for value in (ours, theirs))
    for got, expected in zip(*gradients, strict=True):
        assert (got - expected).norm() <= 1e-3 * expected.norm()


def test_float32_batches_give_the_same_bound_and_gradient(task):
    kernel, z, x, y = task
    z.requires_grad_()
    whole = collapsed_elbo(kernel, 0.2, z, x, y)
    batches = zip(x.float().split(13), y.split(13), strict=True)
    parts = Sums.over(kernel, z, prior_factor(kernel, z)[0], batches).elbo(0.2)
    gradients = [torch.autograd.grad(v, [z, *kernel.parameters()]) for v in (whole, parts)]
    assert parts.item() == pytest.approx(whole.item(), rel=1e-5)
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


def test_the_dpp_draws_sets_in_proportion_to_their_determinant():
    matrix = gram(make_kernel("rbf"), torch.randn(5, 2)).detach()
    dpp, generator = DPP(matrix), torch.Generator().manual_seed(0)
    counts = Counter(tuple(sorted(dpp.sample(3, generator).tolist())) for _ in range(1500))
    sets = list(itertools.combinations(range(5), 3))
    weights = torch.stack([matrix[list(s)][:, list(s)].det() for s in sets])
    assert counts.keys() <= set(sets)
    assert stats.chisquare([counts[s] for s in sets], 1500 * weights / weights.sum()).pvalue > 0.01


def test_a_large_dpp_neither_overflows_nor_repeats_a_row():
    matrix = 1e6 * gram(make_kernel("rbf"), torch.randn(200, 1))  # of numerical rank about 20
    assert len(set(DPP(matrix).sample(120, torch.Generator()).tolist())) == 120
    with pytest.raises(FredlibError, match="start='greedy'"):
        DPP.of(make_kernel("rbf"), torch.zeros(60_000, 1))


def test_greedy_takes_lapacks_pivots():
    kernel, x = make_kernel("ntk"), torch.randn(30, 4).double()
    matrix = gram(kernel, x).detach()
    chosen, traces = greedy(kernel, x, 8)
    assert chosen.tolist() == (linalg.lapack.dpstrf(matrix.numpy())[1][:8] - 1).tolist()
    explained = matrix[:, chosen] @ torch.linalg.solve(matrix[chosen][:, chosen], matrix[chosen])
    assert traces[-1].item() == pytest.approx((matrix - explained).trace().item(), rel=1e-5)

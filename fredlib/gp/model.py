"""The sparse GP that GP distillation trains: its kernel, its noise and its bound."""

import copy
from collections.abc import Iterable

import torch
from gpytorch.constraints import GreaterThan
from gpytorch.kernels import Kernel
from gpytorch.likelihoods import GaussianLikelihood
from torch import Tensor, nn

from fredlib.gp import collapsed, kernels, starts
from fredlib.gp.svgp import JITTER, SVGP
from fredlib.runtime.checkpoint import prefixed
from fredlib.runtime.settings import Json

SMALLEST_NOISE = 1e-6


class SparseGP(nn.Module):
    """The collapsed bound solves for q(u). After `learn_posterior`, an SVGP learns it instead."""

    def __init__(
        self,
        name: str,
        sample: Tensor,
        variance: float,
        lengthscale: float | None,
        network: dict[str, Tensor] | None,
        first_noise: float,
    ) -> None:
        """The first five are `scaled_kernel`'s. `first_noise` is the noise's starting variance."""
        super().__init__()
        self.name = name
        self.kernel = kernels.scaled_kernel(name, sample, variance, lengthscale, network)
        floor = GreaterThan(SMALLEST_NOISE, transform=torch.exp, inv_transform=torch.log)
        self.likelihood = GaussianLikelihood(noise_constraint=floor).double().to(sample.device)
        first_noise = max(first_noise, 2 * SMALLEST_NOISE)
        self.likelihood.noise = sample.new_tensor(first_noise, dtype=torch.float64)
        self.svgp: SVGP | None = None

    def choose(self, start: str, x: Tensor, count: int, generator: torch.Generator) -> Tensor:
        """The indices of `count` diverse rows of `x`: `"greedy"` ones, or a draw from a `"dpp"`."""
        if start == "greedy":
            chosen, _ = starts.greedy(self.kernel, x, count)
            return chosen
        return starts.DPP.of(self.kernel, x).sample(count, generator)

    def learn_posterior(self, points: int, outputs: int) -> None:
        """Give q(u) parameters of its own. From here on the model is float32."""
        self.svgp = SVGP(self.kernel, points, outputs).to(self.likelihood.noise.device)
        self.float()

    def elbo(self, z: Tensor, x: Tensor, y: Tensor, rows: int, plain: bool = False) -> Tensor:
        """The batch's estimate of the bound for `rows` rows, with points `z` (m, d), in nats.

        With `plain`, GPyTorch computes an SVGP's.
        """
        if self.svgp and plain:
            return self.svgp.elbo(self.likelihood, z, x, y, rows)
        factor, _ = self._prior_factor(self.kernel, z)
        sums = collapsed.Sums.over(self.kernel, z, factor, [(x, y)]).scaled_to(rows)
        if self.svgp:
            return self.svgp.elbo_from_sums(sums, self.likelihood.noise)
        return sums.elbo(self.likelihood.noise)

    def _prior_factor(self, kernel: Kernel, z: Tensor) -> tuple[Tensor, Tensor | float]:
        """L and the ridge in L Lᵀ = K_zz + ridge I. An SVGP's ridge is GPyTorch's."""
        if self.svgp is None:
            return collapsed.prior_factor(kernel, z)
        return collapsed.cholesky(collapsed.add_ridge(kernels.gram(kernel, z), JITTER)), JITTER

    def fitted(
        self, z: Tensor, batches: Iterable[tuple[Tensor, Tensor]], variance: bool
    ) -> tuple[dict[str, Tensor], Json]:
        """The `tensors` and the `model` of a `Fit`. A point's label is the GP's mean there."""
        kernel = copy.deepcopy(self.kernel).double()
        noise = self.likelihood.noise.item()
        factor, ridge = self._prior_factor(kernel, z)
        if self.svgp is not None:
            mean, covariance = self.svgp.posterior()
        else:
            mean, covariance = collapsed.Sums.over(kernel, z, factor, batches).posterior(noise)
        tensors = {"labels": factor @ mean}
        if variance:
            tensors["covariance"] = covariance
        if self.name == "entk":
            tensors |= prefixed("kernel", dict(kernel.base_kernel.named_buffers()))
        described = kernels.describe(self.name, kernel)
        return tensors, {"kernel": described, "noise": noise, "ridge": float(ridge)}

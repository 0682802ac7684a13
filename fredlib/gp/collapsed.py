"""Titsias's collapsed bound: the ELBO at the best q(u), with one factorisation for all outputs.

With L Lᵀ = K_zz and features a(x) = L⁻¹ k(z, x), the data enter only through five sums, so time is
linear in N and memory does not depend on it.
"""

import functools
import itertools
import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from gpytorch.kernels import Kernel
from torch import Tensor

from fredlib.gp.kernels import diagonal, gram

#: Added to the diagonal of K_zz, as a share of its mean, so that equal points do no harm.
JITTER = 1e-6


def cholesky(matrix: Tensor) -> Tensor:
    """The lower factor, or NaNs, which the loop reports as divergence."""
    factor, failed = torch.linalg.cholesky_ex(matrix)
    return factor * torch.where(failed == 0, 1.0, torch.nan)


def add_ridge(matrix: Tensor, ridge: Tensor | float) -> Tensor:
    """matrix + ridge I."""
    return matrix + ridge * torch.eye(len(matrix), dtype=matrix.dtype, device=matrix.device)


def symmetric(product: Tensor) -> Tensor:
    """Give A Aᵀ its whole gradient, when it was computed as A times a detached Aᵀ.

    The second factor's gradient is the transpose of the first's, so this saves a matrix product.
    """
    return product + product.T - product.detach()


def prior_factor(kernel: Kernel, z: Tensor, jitter: float = JITTER) -> tuple[Tensor, Tensor]:
    """L, and the ridge in L Lᵀ = K_zz + ridge I."""
    matrix = gram(kernel, z)
    ridge = jitter * matrix.diagonal().mean()
    return cholesky(add_ridge(matrix, ridge)), ridge


def features(kernel: Kernel, z: Tensor, factor: Tensor, x: Tensor) -> Tensor:
    """a(x) as columns, (m, N)."""
    return torch.linalg.solve_triangular(factor, gram(kernel, z, x), upper=False)


def _products(
    kernel: Kernel, z: Tensor, factor: Tensor, x: Tensor, y: Tensor
) -> tuple[Tensor, Tensor]:
    """Σ a aᵀ and Σ a yᵀ.

    For float32 rows L⁻¹ is applied after the sum. That takes a third of the work, and its rounding
    is smaller than what the rows already carry.
    """
    if x.dtype == torch.float64:
        a = features(kernel, z, factor, x)
        return a @ a.T, a @ y
    k = gram(kernel, z, x)
    kk = symmetric(k @ k.detach().T)
    ak = torch.linalg.solve_triangular(factor, kk, upper=False)
    # One solve gives both results: L⁻¹ (L⁻¹ k kᵀ)ᵀ, and L⁻¹ k y.
    both = torch.linalg.solve_triangular(factor, torch.cat([ak.T, k @ y], 1), upper=False)
    return both[:, : len(z)], both[:, len(z) :]


@dataclass(frozen=True)
class Sums:
    """Σ a aᵀ (m, m), Σ a yᵀ (m, C), Σ |y|², Σ k(x, x), and the number of rows."""

    aa: Tensor
    ay: Tensor
    yy: Tensor
    prior: Tensor
    rows: float

    @classmethod
    def over(
        cls, kernel: Kernel, z: Tensor, factor: Tensor, batches: Iterable[tuple[Tensor, Tensor]]
    ) -> "Sums":
        """Add up batches of (x, y)."""

        def of_batch(x: Tensor, y: Tensor) -> Sums:
            aa, ay = _products(kernel, z, factor, x, y)
            return cls(aa, ay, y.square().sum(), diagonal(kernel, x).sum(), len(x))

        return functools.reduce(operator.add, itertools.starmap(of_batch, batches))

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            aa=self.aa + other.aa,
            ay=self.ay + other.ay,
            yy=self.yy + other.yy,
            prior=self.prior + other.prior,
            rows=self.rows + other.rows,
        )

    def scaled_to(self, rows: int) -> "Sums":
        """A batch's estimate of the sums over `rows` rows. The bound built on it is biased."""
        ratio = rows / self.rows
        return Sums(ratio * self.aa, ratio * self.ay, ratio * self.yy, ratio * self.prior, rows)

    @property
    def unexplained(self) -> Tensor:
        """t = tr(K_xx - Q_xx): the prior variance that the points do not account for."""
        return self.prior - self.aa.trace()

    def elbo(self, noise: Tensor | float) -> Tensor:
        """log N(y | 0, Q_xx + noise I) - t / (2 noise), in nats, added over rows and outputs."""
        noise = torch.as_tensor(noise, dtype=torch.float64, device=self.aa.device).reshape(())
        factor = cholesky(add_ridge(self.aa / noise, 1.0))
        projected = torch.linalg.solve_triangular(factor, self.ay / noise, upper=False)
        per_output = (
            self.rows * (2 * math.pi * noise).log()
            + 2 * factor.diagonal().log().sum()
            + self.unexplained / noise
        )
        misfit = self.yy / noise - projected.square().sum()
        outputs = self.ay.shape[1]
        return -(outputs * per_output + misfit) / 2

    def posterior(self, noise: Tensor | float) -> tuple[Tensor, Tensor]:
        """The mean (m, C) and covariance (m, m) of the best q(v), where u = L v."""
        covariance = torch.cholesky_inverse(cholesky(add_ridge(self.aa / noise, 1.0)))
        return covariance @ self.ay / noise, covariance


def collapsed_elbo(
    kernel: Kernel, noise: Tensor | float, z: Tensor, x: Tensor, y: Tensor, jitter: float = JITTER
) -> Tensor:
    """The bound for rows `x` (N, d) and targets `y` (N, C), in nats."""
    factor, _ = prior_factor(kernel, z, jitter)
    return Sums.over(kernel, z, factor, [(x, y)]).elbo(noise)

"""How far a sparse GP is from the exact one: the KL divergence, and bounds on both sides of it.

Q is the best variational posterior for the points `z`, and P the posterior given all rows `x`
(N, d) with targets `y` (N, C). Every divergence is KL(Q || P) in nats, added over outputs.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy import special
from torch import Tensor

from fredlib.gp.collapsed import add_ridge, cholesky, collapsed_elbo, features, prior_factor
from fredlib.gp.kernels import diagonal, gram
from fredlib.gp.starts import DPP, greedy
from fredlib.runtime.errors import FredlibError

if TYPE_CHECKING:  # fredlib.gp must be first to import GPyTorch, whose warning it silences
    from gpytorch.kernels import Kernel

#: Smaller than in training, since jitter itself adds about N jitter / noise to a divergence.
JITTER = 1e-10
#: `points_for_kl` tries this many points first, and then doubles them.
FIRST_COUNT = 64


class ExactGP:
    """The GP on all rows. It diagonalises K_xx once, so it suits a few thousand rows."""

    @torch.no_grad()
    def __init__(self, kernel: Kernel, noise: float, x: Tensor) -> None:
        self.kernel = kernel
        self.noise = noise
        self.x = x.double()
        self.dpp = DPP.of(kernel, self.x)
        self.matrix = gram(kernel, self.x)
        self.eigenvalues = self.dpp.eigenvalues

    def prior_labels(self, outputs: int, generator: torch.Generator) -> Tensor:
        """Targets (N, outputs) drawn from N(0, K_xx + noise I)."""
        white = torch.randn(len(self.x), outputs, generator=generator, dtype=torch.float64)
        return cholesky(add_ridge(self.matrix, self.noise)) @ white

    def log_evidence(self, y: Tensor) -> float:
        """log N(y | 0, K_xx + noise I)."""
        variances = (self.eigenvalues + self.noise)[:, None]
        squares = (self.dpp.vectors.T @ y.double()).square()
        return -float((squares / variances + (2 * math.pi * variances).log()).sum()) / 2

    @torch.no_grad()
    def kl(self, z: Tensor, y: Tensor) -> float:
        """The log evidence less the ELBO."""
        elbo = collapsed_elbo(self.kernel, self.noise, z, self.x, y.double(), JITTER)
        return self.log_evidence(y) - float(elbo)

    @torch.no_grad()
    def expected_kl(self, z: Tensor) -> float:
        """The mean of `kl` over one output drawn from the prior, in closed form.

        It is t / (2 noise) + KL(N(0, K_xx + noise I) || N(0, Q_xx + noise I)), t = tr(K_xx - Q_xx).
        """
        prior, _ = prior_factor(self.kernel, z, JITTER)
        a = features(self.kernel, z, prior, self.x)  # Q_xx = aᵀ a
        t = self.matrix.trace() - a.square().sum()
        factor = cholesky(add_ridge(a @ a.T / self.noise, 1.0))
        # By Woodbury's identity, (Q_xx + noise I)⁻¹ = I / noise - pᵀ p.
        p = torch.linalg.solve_triangular(factor, a, upper=False) / self.noise
        # The trace of (Q_xx + noise I)⁻¹ (K_xx - Q_xx), and the difference of the log determinants.
        trace = t / self.noise - ((p @ self.matrix) * p).sum() + (p @ a.T).square().sum()
        logs = 2 * factor.diagonal().log().sum() - (self.eigenvalues / self.noise).log1p().sum()
        return float(t / self.noise + trace + logs) / 2

    def tail(self, points: int) -> float:
        """The sum of all but the `points` largest eigenvalues of K_xx."""
        return float(self.eigenvalues.flip(0)[points:].sum())

    def floor(self, points: int) -> float:
        """No `points` inducing points, wherever they are, and no labels give a lower KL per output.

        It is Σ_{r > m} (s_r - log(1 + s_r)) / 2, with s_r the r-th eigenvalue of K_xx / noise.
        """
        s = self.eigenvalues.flip(0)[points:] / self.noise
        return float((s - s.log1p()).sum()) / 2


def dpp_bound(
    points: int, rows: int, tail: float, noise: float, variance: float = 1.0, epsilon: float = 0.0
) -> float:
    """Burt et al.'s bound on the expected KL of an `epsilon`-approximate DPP start.

    The labels must be drawn from the prior. `tail` adds all but the `points` largest eigenvalues of
    the kernel's integral operator, and `variance` bounds k(x, x).
    """
    return ((points + 1) * rows * tail + 2 * rows * variance * epsilon) / noise


def points_for_kl(
    kernel: Kernel, noise: float, x: Tensor, kl: float, y: Tensor | None = None, most: int = 1000
) -> Tensor:
    """The indices of greedily chosen rows, just enough of them to guarantee a KL of at most `kl`.

    With `y` the guarantee is for those targets: KL ≤ t (C + ‖y‖² / (noise + t)) / (2 noise).
    Without, it is for the mean over one output drawn from the prior: KL ≤ t / noise. No N x N
    matrix is formed. The count is sufficient; `ExactGP.floor` gives one that is necessary.
    """
    if kl <= 0 or noise <= 0:
        raise FredlibError(f"kl and noise must be above 0, not {kl} and {noise}")
    most = min(most, len(x))
    count = min(FIRST_COUNT, most)
    while True:
        chosen, t = greedy(kernel, x.double(), count)
        bound = t / noise
        if y is not None:
            outputs = y.numel() / len(y)
            bound = bound / 2 * (outputs + y.square().sum() / (noise + t))
        if bound[-1] <= kl:
            too_few = int((bound > kl).sum())  # the bound falls with each point
            return chosen[: too_few + 1]
        if count == most:
            raise FredlibError(
                f"{most} points guarantee a KL of {float(bound[-1]):.3g} nats, not {kl:g}; "
                "raise most or kl"
            )
        count = min(2 * count, most)


def sphere_points(rows: int, dimensions: int, generator: torch.Generator) -> Tensor:
    """Uniform points on the unit sphere in `dimensions` dimensions, float64."""
    x = torch.randn(rows, dimensions, generator=generator, dtype=torch.float64)
    return x / x.norm(dim=1, keepdim=True)


@torch.no_grad()
def sphere_spectrum(kernel: Kernel, dimensions: int, degrees: int) -> tuple[np.ndarray, np.ndarray]:
    """The operator's eigenvalue for each degree below `degrees`, and how often it repeats.

    For a kernel that depends on the angle t alone, and uniform points on the unit sphere, the
    Funk-Hecke formula gives λ_k = E[kernel(t) P_k(cos t)], with P_k the Gegenbauer polynomial
    scaled to P_k(1) = 1, and t weighted by sin(t)^(d - 2).
    """
    if dimensions < 2:
        raise FredlibError("a sphere needs at least two dimensions")
    nodes, weights = special.roots_legendre(4 * degrees + 200)
    angle = math.pi * (nodes + 1) / 2  # these kernels have a cusp in cos t, but are smooth in t
    weights = weights * np.sin(angle) ** (dimensions - 2)
    circle = torch.from_numpy(np.stack([np.cos(angle), np.sin(angle)], axis=1))
    values = gram(kernel, torch.tensor([[1.0, 0.0]]), circle)[0].numpy()
    k = np.arange(degrees)
    a = (dimensions - 3) / 2  # Gegenbauer's polynomials are Jacobi's with both parameters at this
    polynomials = special.eval_jacobi(k[:, None], a, a, np.cos(angle))
    polynomials /= special.eval_jacobi(k, a, a, 1.0)[:, None]
    repeats = special.comb(k + dimensions - 1, k) - special.comb(k + dimensions - 3, k - 2)
    return polynomials @ (weights * values) / weights.sum(), repeats.round()


@torch.no_grad()
def sphere_tail(kernel: Kernel, dimensions: int, points: int) -> float:
    """The operator's eigenvalues beyond the `points` largest. All of them add up to k(x, x)."""
    values, repeats = sphere_spectrum(kernel, dimensions, min(points + 2, 200))
    order = np.argsort(-values)
    # How many copies of each eigenvalue are among the `points` largest.
    taken = np.diff(np.minimum(np.cumsum(repeats[order]), points), prepend=0)
    return float(diagonal(kernel, torch.eye(2).double())[0]) - float(taken @ values[order])


def largest_exponent(decay: float) -> float:
    """The end of the paper's range for ζ in m = N^ζ (its Equations 4 and 6), for λ_r ~ r^-decay."""
    return (decay - 1) / (decay * (4 + decay))


def best_exponent(dimensions: int) -> float:
    """The ζ that the paper calls best on a sphere (its Equation 7)."""
    return (dimensions - 1) / (dimensions + 4)

"""The ELBO as the paper optimises it: GPyTorch's SVGP, with q(u) learnt by gradient steps.

GPyTorch's own evaluation is the plain version, and `elbo_from_sums` the fast one.
"""

import math

import gpytorch
import torch
from gpytorch.variational import CholeskyVariationalDistribution, VariationalStrategy
from linear_operator.utils.errors import NanError, NotPSDError
from torch import Tensor

from fredlib.gp.collapsed import Sums, symmetric

JITTER = 1e-4  # GPyTorch's own default in float32


class SVGP(gpytorch.models.ApproximateGP):
    """One whitened q(v) per output, over shared points. It runs in float32."""

    def __init__(self, kernel: gpytorch.kernels.Kernel, points: int, outputs: int) -> None:
        q = CholeskyVariationalDistribution(points, batch_shape=torch.Size([outputs]))
        placeholder = torch.zeros(points, 1)  # the set holds the points, and each call brings them
        strategy = VariationalStrategy(
            self, placeholder, q, learn_inducing_locations=False, jitter_val=JITTER
        )
        strategy.variational_params_initialized.fill_(1)  # q starts at the prior, with no noise
        super().__init__(strategy)
        self.kernel = kernel
        self.q = q

    def forward(self, x: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(x.shape[:-1]), self.kernel(x))

    def elbo(
        self,
        likelihood: gpytorch.likelihoods.Likelihood,
        z: Tensor,
        x: Tensor,
        y: Tensor,
        rows: int,
    ) -> Tensor:
        """A batch's unbiased estimate of the ELBO of `rows` rows, in nats, added over outputs."""
        self.variational_strategy.inducing_points = z.float()
        objective = gpytorch.mlls.VariationalELBO(likelihood, self, num_data=rows)
        try:
            return rows * objective(self(x.float()), y.T.float()).sum()
        except (NanError, NotPSDError):  # the loop reports this as divergence
            return torch.nan * z.sum()

    def elbo_from_sums(self, sums: Sums, noise: Tensor) -> Tensor:
        """`elbo` from a batch's scaled sums, so that no output makes its own pass over the batch.

        With q(v) = N(m, S) for each output and M = Σ (S + m mᵀ) over outputs, the expected squared
        error is Σ |y|² - 2 <m, Σ a yᵀ> + <M, Σ a aᵀ> + outputs · tr(K_xx - Q_xx).
        """
        mean = self.q.variational_mean  # (C, m)
        root = self.q.chol_variational_covar.tril()  # (C, m, m), with S = root rootᵀ
        outputs = len(mean)
        covariances = symmetric((root @ root.mT.detach()).sum(0))
        moments = (covariances + mean.T @ mean).double()
        error = sums.yy - 2 * (mean.T * sums.ay).sum() + (moments * sums.aa).sum()
        error = error + outputs * (sums.unexplained + JITTER * sums.rows)
        misfit = outputs * sums.rows * (2 * math.pi * noise).log() + error / noise
        log_determinants = root.diagonal(dim1=1, dim2=2).square().log().sum()
        divergence = moments.trace() - mean.numel() - log_determinants  # twice KL(q || prior)
        return -(misfit.reshape(()) + divergence) / 2

    def posterior(self) -> tuple[Tensor, Tensor]:
        """The mean (m, C) of q(v) and its covariance (m, m), averaged over outputs."""
        root = self.q.chol_variational_covar.tril().double()
        return self.q.variational_mean.T.double(), (root @ root.mT).mean(0)

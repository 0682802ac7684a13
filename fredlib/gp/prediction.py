"""The kernel model that a distilled set defines, rebuilt from its file alone."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.gp.autoencoder import Encoder
from fredlib.gp.collapsed import add_ridge, cholesky
from fredlib.gp.fit import Fit
from fredlib.gp.kernels import diagonal, gram, make_kernel
from fredlib.gp.random_features import RandomFeatures
from fredlib.runtime.checkpoint import under
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.randomness import seeded


@dataclass(frozen=True)
class Prediction:
    """`mean` is (N, classes) scores, or (N,) targets in the source's units for a regression.

    `variance` (N,) is that of the function, without the noise, and is the same for every output. It
    is `None` unless the set was distilled with `variance=True`.
    """

    mean: Tensor
    variance: Tensor | None


class Predictor:
    """mean(x) = k(x, z) (K_zz + ridge I)⁻¹ labels, and var(x) = k(x, x) - aᵀ (I - S) a.

    Here a = L⁻¹ k(z, x) with L Lᵀ = K_zz + ridge I, and S is the stored covariance.
    """

    @torch.no_grad()
    def __init__(self, fit: Fit, examples: Tensor, labels: Tensor) -> None:
        assert fit.model is not None
        self.fit = fit
        model = fit.model
        #: From examples to what the kernel sees: their values, random features, or codes.
        self.embed: Callable[[Tensor], Tensor] = lambda x: x.flatten(1)
        #: Without one, the kernel is the product of the embeddings.
        self.kernel = None
        if "features" in model:
            self.embed = RandomFeatures(examples.shape[1:], **model["features"])
        else:
            self.kernel = make_kernel(**model["kernel"], network=under("kernel", fit.tensors))
        if fit.is_latent:
            self.z = fit.tensors["codes"].double()
            with seeded(0):  # building draws weights
                encoder = Encoder(examples[0].numel(), self.z.shape[1], model["encoder"])
            encoder.load_state_dict(under("encoder", fit.tensors))
            self.embed = encoder
        else:
            self.z = self.embed(examples).double()
        matrix = self._against(self.z)
        ridge = model.get("ridge", 0) + model.get("relative_ridge", 0) * matrix.diagonal().mean()
        self.factor = cholesky(add_ridge(matrix, ridge))
        self.weights = torch.cholesky_solve(labels.double(), self.factor)
        if not self.weights.isfinite().all():
            raise FredlibError("the set's kernel matrix cannot be inverted; use a larger ridge")

    @torch.no_grad()
    def __call__(self, x: Tensor) -> Prediction:
        """For normalised examples (N, *shape)."""
        x = self.embed(x).double()
        cross = self._against(x)
        mean = cross.T @ self.weights
        variance = None
        if "covariance" in self.fit.tensors:
            a = torch.linalg.solve_triangular(self.factor, cross, upper=False)
            explained = (a * (a - self.fit.tensors["covariance"].double() @ a)).sum(0)
            variance = (diagonal(self.kernel, x) - explained).clamp(min=0)
        if self.fit.target_scale is None:
            return Prediction(mean, variance)
        if variance is not None:
            _, target_std = self.fit.target_scale
            variance = target_std**2 * variance
        return Prediction(self.fit.in_units(mean), variance)

    def _against(self, x: Tensor) -> Tensor:
        """k(z, x), (m, N)."""
        if self.kernel is None:
            return self.z @ x.T
        return gram(self.kernel, self.z, x)

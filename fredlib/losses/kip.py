"""Kernel inducing points (Nguyen, Chen and Lee)."""

import functools
import math
from dataclasses import dataclass

from torch import Tensor

from fredlib.losses.ridge import RidgeLoss, RidgeSettings, ridge_predictions
from fredlib.problem import Problem
from fredlib.runtime.settings import Json, setting

#: The standard deviation of the biases, as in the official notebook.
BIAS = 0.1


@dataclass(frozen=True, kw_only=True)
class KIPSettings(RidgeSettings):
    """The official notebook's defaults."""

    real_batch: int = setting(5000, "real examples per step", at_least=1)


class KIP(RidgeLoss[KIPSettings]):
    """Half the mean squared error of ridge regression with the NTK of one wide ReLU layer."""

    Settings = KIPSettings
    default_steps = 300
    default_step = 0.04

    def __init__(self, settings: KIPSettings, problem: Problem, ipc: int) -> None:
        from fredlib.gp.kernels import gram, make_kernel  # GPyTorch is slow to import

        super().__init__(settings, problem, ipc)
        lengthscale = math.sqrt(math.prod(problem.layout.shape))
        self.described: Json = {"name": "ntk", "lengthscale": lengthscale, "bias": BIAS}
        self.kernel = make_kernel(**self.described).requires_grad_(False).to(problem.device)
        self.gram = functools.partial(gram, self.kernel)

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        labels = self.labels(y)
        chosen = self.support(len(x), step)
        real, classes = self.real(step)
        z = x[chosen].flatten(1)
        support = self.gram(z)
        cross = self.gram(z, real.flatten(1)).T
        predictions = ridge_predictions(support, cross, labels[chosen], self.settings.ridge)
        return self.descend(self.squared_error(predictions, classes), x, labels)

    def model(self) -> Json:
        return {"kernel": self.described}

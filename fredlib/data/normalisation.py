"""The map from the source's scale to the space in which networks see examples."""

from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.runtime.errors import FredlibError

ZCA_MOST_VALUES = 3 * 64 * 64
ZCA_STRENGTH = 0.1


def source_scale(x: Tensor) -> Tensor:
    """float32 examples: uint8 becomes 0-1, and anything else keeps its units."""
    x = x.contiguous()  # a mapped file may have its channels last
    return x.float() / 255 if x.dtype == torch.uint8 else x.float()


@dataclass(frozen=True)
class Normalisation:
    """(x - mean) / std per channel, then ZCA whitening if there is a matrix.

    `whitening` is (d + 1, d) for d values per example: a symmetric matrix above the mean example.
    """

    mean: Tensor
    std: Tensor
    whitening: Tensor | None = None

    @classmethod
    def fit(cls, x: Tensor) -> "Normalisation":
        """Each channel's mean and standard deviation over (N, C, *sides). A constant one gets 1."""
        origin = source_scale(x[:1]).transpose(0, 1).reshape(x.shape[1], -1)[:, :1].double()
        total = squares = torch.zeros(x.shape[1], dtype=torch.float64)
        for batch in x.split(max(1, 2**22 // x[0].numel())):
            values = source_scale(batch).transpose(0, 1).reshape(x.shape[1], -1) - origin
            total, squares = total + values.sum(1), squares + values.square().sum(1)
        count = x.numel() // x.shape[1]
        std = (squares / count - (total / count) ** 2).clamp(min=0).sqrt()
        return cls((origin[:, 0] + total / count).float(), torch.where(std > 0, std, 1).float())

    def with_zca(self, x: Tensor, epsilon: float | None = None) -> "Normalisation":
        """Add whitening by (Σ + ε I)^(-1/2): Σ is the covariance of `x`, and ε 0.1 tr(Σ)/d."""
        size = x[0].numel()
        if size > ZCA_MOST_VALUES:
            raise FredlibError(
                f"zca needs a {size} x {size} matrix; it is limited to examples of "
                f"{ZCA_MOST_VALUES} values (3 x 64 x 64)"
            )
        total = torch.zeros(size, dtype=torch.float64)
        products = torch.zeros(size, size, dtype=torch.float64)
        for batch in x.split(2048):
            rows = self(batch).flatten(1)
            total += rows.sum(0)
            products += rows.T @ rows
        centre = total / len(x)
        values, vectors = torch.linalg.eigh(products / len(x) - centre.outer(centre))
        if values.mean() <= 1e-6:
            raise FredlibError("zca needs examples that differ, but these are all alike")
        matrix = vectors * (values + (epsilon or ZCA_STRENGTH * values.mean())).rsqrt() @ vectors.T
        return Normalisation(self.mean, self.std, torch.cat([matrix, centre[None]]).float())

    def to(self, device: torch.device) -> "Normalisation":
        """The same map with its constants on `device`."""
        whitening = None if self.whitening is None else self.whitening.to(device)
        return Normalisation(self.mean.to(device), self.std.to(device), whitening)

    def __call__(self, x: Tensor) -> Tensor:
        """Normalise (N, C, *sides), given as uint8 or on the source's scale."""
        x = (source_scale(x) - _per_channel(self.mean, x)) / _per_channel(self.std, x)
        if self.whitening is None:
            return x
        return ((x.flatten(1) - self.whitening[-1]) @ self.whitening[:-1]).view(x.shape)

    def unwhiten(self, x: Tensor) -> Tensor:
        """Undo the whitening alone."""
        if self.whitening is None:
            return x
        rows = torch.linalg.solve(self.whitening[:-1], x.flatten(1), left=False)
        return (rows + self.whitening[-1]).reshape(x.shape)

    def invert(self, x: Tensor) -> Tensor:
        """Back to the source's scale, unclipped."""
        return self.unwhiten(x) * _per_channel(self.std, x) + _per_channel(self.mean, x)

    def display_range(self) -> tuple[float, float]:
        """Black and white: 0 and 1 if the source may fill that, else 3 deviations off the mean."""
        fits = (self.std.square() <= self.mean * (1 - self.mean) + 1e-3).all()
        if (fits and self.std.max() > 0.01) or ((self.mean == 0) & (self.std == 1)).all():
            return 0.0, 1.0
        return float((self.mean - 3 * self.std).min()), float((self.mean + 3 * self.std).max())


def _per_channel(values: Tensor, like: Tensor) -> Tensor:
    return values.view(-1, *[1] * (like.dim() - 2))

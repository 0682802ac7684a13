"""The map from the source's scale to the space in which networks see examples."""

from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.runtime.errors import FredlibError

#: How many values are summed at a time.
BATCH_VALUES = 2**22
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
        channels = x.shape[1]

        def by_channel(batch: Tensor) -> Tensor:
            return source_scale(batch).transpose(0, 1).reshape(channels, -1)

        # Sums are taken from each channel's first value, so that a large mean costs no digits.
        origin = by_channel(x[:1])[:, :1].double()
        total = torch.zeros(channels, dtype=torch.float64)
        squares = torch.zeros(channels, dtype=torch.float64)
        for batch in x.split(max(1, BATCH_VALUES // x[0].numel())):
            values = by_channel(batch) - origin
            total += values.sum(1)
            squares += values.square().sum(1)
        count = x.numel() // channels
        mean = origin[:, 0] + total / count
        std = (squares / count - (total / count) ** 2).clamp(min=0).sqrt()
        return cls(mean.float(), torch.where(std > 0, std, 1).float())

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
        ridge = epsilon or ZCA_STRENGTH * values.mean()
        matrix = (vectors * (values + ridge).rsqrt()) @ vectors.T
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
        matrix = self.whitening[:-1]
        centre = self.whitening[-1]
        return ((x.flatten(1) - centre) @ matrix).view(x.shape)

    def unwhiten(self, x: Tensor) -> Tensor:
        """Undo the whitening alone."""
        if self.whitening is None:
            return x
        matrix = self.whitening[:-1]
        centre = self.whitening[-1]
        rows = torch.linalg.solve(matrix, x.flatten(1), left=False)
        return (rows + centre).reshape(x.shape)

    def invert(self, x: Tensor) -> Tensor:
        """Back to the source's scale, unclipped."""
        return self.unwhiten(x) * _per_channel(self.std, x) + _per_channel(self.mean, x)

    def display_range(self) -> tuple[float, float]:
        """Black and white: 0 and 1 if the source may fill that, else 3 deviations off the mean."""
        # Values from 0 to 1 with the mean m have a variance of at most m (1 - m).
        may_lie_within = (self.std.square() <= self.mean * (1 - self.mean) + 1e-3).all()
        has_contrast = self.std.max() > 0.01
        is_unscaled = ((self.mean == 0) & (self.std == 1)).all()
        if (may_lie_within and has_contrast) or is_unscaled:
            return 0.0, 1.0
        return float((self.mean - 3 * self.std).min()), float((self.mean + 3 * self.std).max())


def _per_channel(values: Tensor, like: Tensor) -> Tensor:
    return values.view(-1, *[1] * (like.dim() - 2))

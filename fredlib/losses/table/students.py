"""Three models as functions of their training rows: (rows, labels, x) -> predictions at x.

`rows` is (..., m, d), `labels` (..., m, C), `x` (B, d) and the result (..., B, C). Leading axes
hold candidate sets.
"""

import numpy as np
import torch
from torch import Tensor

GP_NOISE = 0.1
#: scikit-learn's default.
NEIGHBOURS = 5
#: The soft boundary of a neighbourhood is this share of the gap from the first to the tenth row.
SOFTNESS = 0.15


def gp_mean(rows: Tensor, labels: Tensor, x: Tensor) -> Tensor:
    """k(x, z) (K_zz + noise I)⁻¹ labels, for the kernel exp(-|x - z|² / 2)."""

    def kernel(a: Tensor) -> Tensor:
        return (-_squared_distances(a, rows) / 2).exp()

    mean = labels.mean(-2, keepdim=True)
    return kernel(x) @ _solve(kernel(rows), GP_NOISE, labels - mean) + mean


def standardised(rows: Tensor, x: Tensor, floor: float) -> tuple[Tensor, Tensor]:
    """Both on the scale of `rows`, as after a `StandardScaler`. `floor` is added to a variance."""
    mean = rows.mean(-2, keepdim=True)
    variance = (rows - mean).square().mean(-2, keepdim=True) + floor
    scale = torch.where(variance > 1e-10, variance, torch.inf).rsqrt()  # constants say nothing
    return (rows - mean) * scale, (x - mean) * scale


def ridge(rows: Tensor, labels: Tensor, x: Tensor, penalty: float) -> Tensor:
    """Ridge regression on centred rows, solved in whichever of its two forms is smaller."""
    mean = labels.mean(-2, keepdim=True)
    if rows.shape[-2] < rows.shape[-1]:
        weights = rows.mT @ _solve(rows @ rows.mT, penalty, labels - mean)
    else:
        weights = _solve(rows.mT @ rows, penalty, rows.mT @ (labels - mean))
    return x @ weights + mean


def neighbours(rows: Tensor, labels: Tensor, x: Tensor) -> Tensor:
    """The mean label of the five nearest rows."""
    distances = _squared_distances(x, rows)
    count = min(NEIGHBOURS, rows.shape[-2])
    ascending = np.sort(distances.numpy())  # several times as fast as PyTorch's topk
    furthest = torch.from_numpy(ascending[..., count - 1 : count])
    return _weighted_mean((distances <= furthest).float(), labels)


def soft_neighbours(rows: Tensor, labels: Tensor, x: Tensor) -> Tensor:
    """`neighbours` with a soft boundary, which gives the rows a gradient."""
    distances = _squared_distances(x, rows)
    nearest = distances.topk(min(2 * NEIGHBOURS, rows.shape[-2]), largest=False).values
    last = min(NEIGHBOURS, rows.shape[-2]) - 1
    boundary = nearest[..., last : last + 2].mean(-1, keepdim=True)
    width = SOFTNESS * (nearest[..., -1:] - nearest[..., :1]) + 1e-3
    return _weighted_mean(torch.sigmoid((boundary - distances) / width), labels)


def _weighted_mean(weights: Tensor, labels: Tensor) -> Tensor:
    return weights @ labels / weights.sum(-1, keepdim=True)


def _squared_distances(a: Tensor, b: Tensor) -> Tensor:
    return a.square().sum(-1)[..., None] + b.square().sum(-1)[..., None, :] - 2 * a @ b.mT


def _solve(matrix: Tensor, ridge: float, right: Tensor) -> Tensor:
    """(matrix + ridge I)⁻¹ right. NaNs pass through, and the loop reports them as divergence."""
    return torch.linalg.solve_ex(matrix + ridge * torch.eye(matrix.shape[-1]), right)[0]

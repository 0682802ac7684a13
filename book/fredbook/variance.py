"""Shares of variance under a linear map. A matrix W is (outputs, d) and maps x to W x."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.runtime.errors import FredlibError


@dataclass(frozen=True)
class Moments:
    """The count, mean (d,) and covariance (d, d) of some examples. `a + b` pools two groups."""

    count: int
    mean: Tensor
    covariance: Tensor

    @classmethod
    def of(cls, examples: Tensor) -> "Moments":
        """Of (N, ...) examples, flattened, in float64. The covariance divides by N."""
        rows = examples.flatten(1).double()
        mean = rows.mean(0)
        centred = rows - mean
        return cls(len(rows), mean, centred.T @ centred / len(rows))

    @classmethod
    def of_batches(cls, batches: Iterable[Tensor]) -> "Moments":
        """The same, holding one batch at a time."""
        parts = map(cls.of, batches)
        return sum(parts, next(parts))

    def __add__(self, other: "Moments") -> "Moments":
        count, shift = self.count + other.count, other.mean - self.mean
        weight = other.count / count
        within = torch.lerp(self.covariance, other.covariance, weight)
        covariance = within.addr_(shift, shift, alpha=weight * (1 - weight))
        return Moments(count, self.mean + weight * shift, covariance)


def matrix_of(linear_map: Callable[[Tensor], Tensor], sides: Sequence[int]) -> Tensor:
    """W of a map that takes batches `(N, *sides)`. Column i is the image of unit signal i."""
    units = torch.eye(math.prod(sides), dtype=torch.float64).view(-1, *sides)
    return linear_map(units).flatten(1).T


def orthogonality_defect(matrix: Tensor) -> float:
    """The largest entry of `|WᴴW / c - I|`, with c the mean of the diagonal: 0 iff WᴴW = c I."""
    gram = matrix.mH @ matrix
    return float((gram / gram.diagonal().mean() - torch.eye(len(gram))).abs().max())


def coordinate_variances(covariance: Tensor, matrix: Tensor) -> Tensor:
    """(outputs,): the diagonal of W Σ Wᴴ."""
    return (matrix @ covariance.to(matrix.dtype) * matrix.conj()).sum(1).real


def principal_axes(covariance: Tensor) -> tuple[Tensor, Tensor]:
    """Eigenvalues (d,), largest first, and the orthogonal W whose rows are their eigenvectors."""
    values, vectors = torch.linalg.eigh(covariance)
    return values.flip(0), vectors.T.flip(0)


def running_share(variances: Tensor) -> Tensor:
    """(..., d) -> (..., d + 1): entry k is the share that the first k coordinates hold."""
    total = variances.sum(-1, keepdim=True)
    if not (total > 0).all():
        raise FredlibError("a share of variance needs examples that differ")
    return F.pad(variances.cumsum(-1) / total, (1, 0))


def top_k_share(variances: Tensor) -> Tensor:
    """(..., d) -> (..., d + 1): entry k is the share that the k largest hold."""
    return running_share(variances.sort(descending=True).values)


def masked_shares(covariance: Tensor, matrix: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """The two sides of FreD's Proposition 1, for an invertible W and boolean masks (..., d).

    Returns the mask's share among the coefficients, Var(M W x) / Var(W x), and what is left after
    mapping back, Var(W⁻¹ M W x) / Var(x). Var is the trace of the covariance.
    """
    inverse, singular = torch.linalg.inv_ex(matrix)
    if singular:
        raise FredlibError("the matrix is singular, so there is no mapping back")
    transformed = matrix @ covariance.to(matrix.dtype) @ matrix.mH
    variances, kept = transformed.diagonal().real, masks.to(covariance.dtype)
    # Var(A M z) = Σ_ij m_i m_j (AᴴA)_ji Cov(z)_ij: one product serves every mask.
    pairs = ((inverse.mH @ inverse).T * transformed).real
    return kept @ variances / variances.sum(), (kept @ pairs * kept).sum(-1) / covariance.trace()

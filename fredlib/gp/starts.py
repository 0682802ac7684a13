"""Which rows the inducing points start from."""

import numpy as np
import torch
from gpytorch.kernels import Kernel
from torch import Tensor

from fredlib.gp.kernels import diagonal, gram
from fredlib.runtime.errors import FredlibError

#: An exact DPP diagonalises an N x N matrix.
MOST_DPP_ROWS = 4000
#: Eigenvalues are raised to this share of the largest, so that a low-rank matrix has a DPP.
SMALLEST_EIGENVALUE = 1e-13


class DPP:
    """The exact k-DPP of a kernel matrix: P(S) ∝ det K_SS over the sets S of k rows."""

    def __init__(self, matrix: Tensor) -> None:
        values, self.vectors = torch.linalg.eigh(matrix.detach().cpu().double())
        #: In ascending order.
        self.eigenvalues = values.clamp(min=SMALLEST_EIGENVALUE * float(values[-1]))

    @classmethod
    def of(cls, kernel: Kernel, x: Tensor) -> "DPP":
        """The DPP over the rows `x` (N, d)."""
        if len(x) > MOST_DPP_ROWS:
            raise FredlibError(
                f"an exact DPP of {len(x):,} rows needs an N x N matrix, and the limit is "
                f"{MOST_DPP_ROWS:,}; use start='greedy', 'sampled-dpp' or 'random'"
            )
        with torch.no_grad():
            return cls(gram(kernel, x))

    def sample(self, count: int, generator: torch.Generator) -> Tensor:
        """The indices of one draw: pick `count` eigenvectors, then a row for each."""
        basis = self.vectors[:, self._eigenvectors(count, generator)]
        chosen = []
        for _ in range(count):
            row = int(torch.multinomial(basis.square().sum(1), 1, generator=generator))
            direction = basis[row] / basis[row].norm()
            basis = basis - (basis @ direction).outer(direction)  # so that no row is drawn twice
            chosen.append(row)
        return torch.tensor(chosen)

    def _eigenvectors(self, count: int, generator: torch.Generator) -> list[int]:
        """Draw `count` of them, with probability in proportion to their eigenvalues' product."""
        logs = self.eigenvalues.log().numpy()
        # table[k, n] is the logarithm of the k-th elementary symmetric polynomial of the first n
        # eigenvalues. The polynomials themselves would overflow.
        table = np.full((count + 1, len(logs) + 1), -np.inf)
        table[0] = 0
        for k in range(1, count + 1):
            table[k, 1:] = np.logaddexp.accumulate(logs + table[k - 1, :-1])
        draws = torch.rand(len(logs), generator=generator, dtype=torch.float64).log().numpy()
        kept: list[int] = []
        for n in reversed(range(len(logs))):
            left = count - len(kept)
            if left and draws[n] <= logs[n] + table[left - 1, n] - table[left, n + 1]:
                kept.append(n)
        return kept


@torch.no_grad()
def greedy(kernel: Kernel, x: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Pivoted Cholesky: take the row with the most unexplained variance, `count` times.

    This is the greedy search for the DPP's mode, in O(N count) memory. It returns the indices and,
    after each, t = tr(K_xx - Q_xx).
    """
    unexplained = torch.cat([diagonal(kernel, part) for part in x.split(4096)])
    floor = 100 * torch.finfo(x.dtype).eps * float(unexplained.max())
    factor = unexplained.new_zeros(count, len(x))
    taken = torch.zeros_like(unexplained, dtype=torch.bool)
    chosen = []
    traces = []
    for k in range(count):
        pivot = int(unexplained.masked_fill(taken, -1).argmax())
        if unexplained[pivot] > floor:  # otherwise the earlier points already explain everything
            column = torch.cat([gram(kernel, x[pivot, None], part)[0] for part in x.split(4096)])
            factor[k] = (column - factor[:k, pivot] @ factor[:k]) / unexplained[pivot].sqrt()
            unexplained = (unexplained - factor[k].square()).clamp(min=0)
        taken[pivot] = True
        chosen.append(pivot)
        traces.append(unexplained.sum())
    return torch.tensor(chosen), torch.stack(traces)

"""The reference rows on which a set is scored, labelled by models of the whole table.

A real label is the truth plus noise. A model's prediction has far less noise, so that a small batch
can tell which of two sets is the better one.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from fredlib.problem.table import Table
from fredlib.runtime.randomness import sample_indices

#: The teachers learn from at most this many rows, and label this many.
TRAINING_ROWS = 20_000
REFERENCE_ROWS = 8192
#: A small table is filled up to this many with mixtures, which swap this share of a row's cells.
FEWEST_ROWS = 2048
MIXING = 0.3
#: A node of the forest tries half of the features up to this many, or the square root if more.
MOST_TRIED = 16
TREES = 40
ROWS_PER_LEAF = 5
GP_POINTS = 300
GP_STEPS = 40
GP_BATCH = 256
GP_LR = 0.1
FIRST_NOISE = 0.3
SMALLEST_NOISE = 0.01

#: Standardised features (N, d) -> outputs (N, C)
Predictor = Callable[[Tensor], Tensor]


class Reference(NamedTuple):
    """Standardised features `x` (N, d), and `y` (N, C): probabilities, or a standardised target."""

    x: Tensor
    y: Tensor

    def batch(self, size: int, generator: torch.Generator) -> "Reference":
        """Random rows."""
        chosen = torch.randint(len(self.x), (size,), generator=generator)
        return Reference(self.x[chosen], self.y[chosen])


def reference_rows(table: Table) -> Reference:
    """Equally many rows of each class, labelled by the mean of a forest and a sparse GP."""
    problem = table.problem
    classes = problem.layout.classes
    generator = problem.stream("teacher")
    by_class = table.sample(max(1, TRAINING_ROWS // classes), "teacher")
    chosen = torch.cat(by_class)
    x, y = table.split(table.rows(chosen), problem.train.y[chosen])
    importance = torch.cat([torch.full((len(own),), 1 / len(own)) for own in by_class])
    importance /= importance.mean()

    forest = _forest(x, y, importance, problem.seed_for("teacher"))
    gp = _sparse_gp(x, y, importance, table.weights[: table.width], generator)
    per_class = max(1, min(max(len(x), FEWEST_ROWS), REFERENCE_ROWS) // classes)
    own_rows = x.split([len(own) for own in by_class])
    drawn = [own[sample_indices(len(own), per_class, generator)] for own in own_rows]
    if len(x) < FEWEST_ROWS:
        for own, rows in zip(own_rows, drawn, strict=True):
            _mix(table, rows[len(own) :], own, generator)
    queries = torch.cat(drawn)
    labels = (forest(queries) + gp(queries)) / 2
    return Reference(queries, labels if table.is_regression else labels.clamp(0, 1))


def _mix(table: Table, repeats: Tensor, rows: Tensor, generator: torch.Generator) -> None:
    """Give `repeats` some cells of random `rows`, in place.

    Otherwise the search would fit the few rows of a small table, and not what they have in common.
    """
    for features in table.columns:
        is_taken = torch.rand(len(repeats), generator=generator) < MIXING
        donors = torch.randint(len(rows), (int(is_taken.sum()),), generator=generator)
        repeats[is_taken, features] = rows[donors, features]


def _forest(x: Tensor, y: Tensor, importance: Tensor, seed: int) -> Predictor:
    from sklearn.ensemble import RandomForestRegressor  # slow to import

    width = x.shape[1]
    forest = RandomForestRegressor(
        TREES,
        min_samples_leaf=ROWS_PER_LEAF,
        max_features=max(round(width**0.5), min(width // 2, MOST_TRIED)),
        random_state=seed % 2**32,
    )
    forest.fit(x.numpy(), y.squeeze(1).numpy(), importance.numpy())
    return lambda rows: torch.from_numpy(forest.predict(rows.numpy())).float().view(len(rows), -1)


def _matern(a: Tensor, b: Tensor) -> Tensor:
    """(1 + r) exp(-r), with r the distance between two rows."""
    distances = torch.cdist(a, b)
    return (1 + distances) * (-distances).exp()


def _sparse_gp(
    x: Tensor, y: Tensor, importance: Tensor, weights: Tensor, generator: torch.Generator
) -> Predictor:
    """The mean of a GP with random inducing points, whose kernel has a scale for each feature."""
    mean = (importance[:, None] * y).mean(0)
    spread = (importance[:, None] * (y - mean).square()).mean().sqrt().clamp(min=1e-6)
    targets = (y - mean) / spread
    scales, noise = _learnt_kernel(x, targets, importance, weights, generator)

    points = x[torch.multinomial(importance, min(GP_POINTS, len(x)), generator=generator)] * scales
    cross = _matern(points, x * scales).double()
    prior = _matern(points, points).double() + 1e-3 * torch.eye(len(points))
    weighted = cross * importance
    coefficients = torch.linalg.solve(
        weighted @ cross.T + noise * prior, weighted @ targets.double()
    )

    def predict(rows: Tensor) -> Tensor:
        return (_matern(rows * scales, points).double() @ coefficients).float() * spread + mean

    return predict


@torch.enable_grad()
def _learnt_kernel(
    x: Tensor, y: Tensor, importance: Tensor, weights: Tensor, generator: torch.Generator
) -> tuple[Tensor, float]:
    """The features' scales and the ratio of noise to signal, by the evidence of small batches."""
    first_scales = weights / (x * weights).var(0).sum().sqrt().clamp(min=1e-6)
    log_scales = torch.zeros(x.shape[1], requires_grad=True)
    log_variances = torch.tensor([1.0, FIRST_NOISE]).log().requires_grad_()
    optimizer = torch.optim.Adam([log_scales, log_variances], GP_LR)
    size = min(GP_BATCH, len(x))
    for _ in range(GP_STEPS):
        batch = torch.multinomial(importance, size, generator=generator)
        rows = (x[batch] * first_scales * log_scales.exp()).double()
        signal, noise = log_variances.exp()
        covariance = signal * _matern(rows, rows) + (noise + SMALLEST_NOISE) * torch.eye(size)
        prior = torch.distributions.MultivariateNormal(
            rows.new_zeros(size), scale_tril=torch.linalg.cholesky(covariance), validate_args=False
        )
        optimizer.zero_grad()
        (-prior.log_prob(y[batch].T.double()).mean()).backward()
        optimizer.step()
    signal, noise = log_variances.exp().tolist()
    return first_scales * log_scales.detach().exp(), (noise + SMALLEST_NOISE) / signal

"""Keeps synthetic images from being near-copies of real ones.

The distance of two examples is that of their *patterns*: each less its own mean, at length 1. So
brightness and contrast hide no copy. An example is a *near-copy* if it singles out a real one: the
nearest real example is under `NEAR` times as far from it as the fifth nearest. That must also hold
without the pattern that all examples share, since the data's own mean may be nearest to one smooth
example. The real examples are those of the class and a sample of the others. Nearly equal ones,
such as the frames of a video, count once.

This is no differential privacy. It does not hide whether an example was in the data.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.problem.task import Problem
from fredlib.runtime.randomness import sample_indices

NEAR = 0.8
CROWD = 5
#: A small class has too few neighbours of its own, so this many of all classes are added.
OTHERS = 64
#: Two real examples are nearly equal above this correlation, once the shared pattern is taken out.
NEARLY_EQUAL = 0.95
#: That is judged on this many random projections of each, which gives it to about 0.01.
PROJECTIONS = 64
#: Rounding moves an example a little, so it is first moved to this ratio.
SAFELY_FAR = 0.85
#: Each move takes a near-copy this share of the way to the mean of its other neighbours.
MOVE = 0.2
MOST_MOVES = 40
#: With each move the neighbourhood grows by this factor. Its mean is taken from an even sample.
WIDENING = 1.3
MOST_AVERAGED = 64


def patterns(x: Tensor) -> Tensor:
    """(N, *shape) -> (N, values), each row less its mean and of length 1."""
    rows = x.flatten(1)
    return F.normalize(rows - rows.mean(1, keepdim=True))


def distinct_rows(problem: Problem, rows: Tensor) -> Tensor:
    """These rows of the training split, without those that repeat an earlier example."""
    _, places = np.unique(problem.first_copies[rows].numpy(), return_index=True)
    return rows[places].sort().values


def move_near_copies(
    problem: Problem, x: Tensor, y: Tensor, fewest_moves: int = 1
) -> tuple[Tensor, Tensor]:
    """Which examples of `x` are near-copies, and for those, examples that are safely none."""
    is_copy = torch.zeros(len(x), dtype=torch.bool, device=x.device)
    moved = x.clone()
    count = len(problem.train)
    others = sample_indices(count, min(count, OTHERS), problem.stream("others"))
    for label, members in enumerate(problem.members):
        real = distinct_rows(problem, torch.cat([members, others]))
        own = (y == label).nonzero()[:, 0]
        copies = own[_neighbours(problem, real, x[own], CROWD)[0] < NEAR]
        is_copy[copies] = True
        moved[copies] = _blended_away(problem, real, x[copies], fewest_moves)
    return is_copy, moved[is_copy]


def _blended_away(problem: Problem, real: Tensor, x: Tensor, fewest_moves: int) -> Tensor:
    """Move each example towards ever more of its neighbours, until it singles out none of them."""
    x = x.clone()
    going = torch.arange(len(x), device=x.device)
    for move in range(MOST_MOVES):
        if not len(going):
            break
        reach = round(2 * CROWD * WIDENING**move)
        ratio, nearest = _neighbours(problem, real, x[going], reach)
        nearest = nearest[:, 1 :: 1 + nearest.shape[1] // MOST_AVERAGED]
        too_near = (ratio < SAFELY_FAR) | (move < fewest_moves)
        going = going[too_near]
        for row, neighbours in zip(going.tolist(), nearest[too_near], strict=True):
            crowd, _ = problem.fetch(real[neighbours.cpu()])
            x[row] = x[row].lerp(crowd.mean(0), MOVE)
    return x


def _neighbours(problem: Problem, real: Tensor, x: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each example's ratio of nearest to fifth nearest, and its `count` nearest among `real`."""
    own = patterns(x)
    sample, _ = problem.fetch(real[:: 1 + len(real) // OTHERS])
    common = F.normalize(patterns(sample).mean(0), dim=0)
    directions = torch.randn(PROJECTIONS, len(common), generator=problem.stream("projections"))
    directions = directions.to(common)
    directions -= (directions @ common).outer(common)

    against = torch.cat([own, common[None], directions])
    batches = (patterns(problem.fetch(rows)[0]) for rows in real.split(problem.rows_at_once))
    products = torch.cat([against @ batch.T for batch in batches], 1)
    correlations, their_common, projected = products.split([len(own), 1, PROJECTIONS])
    projected = F.normalize(projected, dim=0)

    # The partial correlations: those that remain when the common pattern is taken out of both.
    own_common = (own @ common)[:, None]
    lengths = ((1 - own_common**2) * (1 - their_common**2)).clamp(min=1e-12).sqrt()
    partial = (correlations - own_common * their_common) / lengths

    nearest = correlations.topk(min(count, len(real))).indices
    return _ratio(correlations, projected).maximum(_ratio(partial, projected)), nearest


def _ratio(correlations: Tensor, projected: Tensor) -> Tensor:
    """(examples,): the distance to the nearest real example, over that to the fifth different one.

    Args:
        correlations: (examples, real). Patterns of correlation r are √(2 - 2r) apart.
        projected: (PROJECTIONS, real), in columns of length 1.
    """
    remaining = correlations.clone()
    nearest = farthest = correlations.amax(1)
    for _ in range(CROWD):
        highest, which = remaining.max(1)
        farthest = highest.where(highest.isfinite(), farthest)  # a small set may run out
        remaining[projected[:, which].T @ projected > NEARLY_EQUAL] = -torch.inf
        remaining.scatter_(1, which[:, None], -torch.inf)
    return ((1 - nearest).clamp(min=1e-12) / (1 - farthest).clamp(min=1e-12)).sqrt()

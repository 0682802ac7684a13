"""How many rows each class of a table gets, and the k-means centres that stand for them."""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor

from fredlib.runtime.errors import FredlibError
from fredlib.runtime.randomness import stream

#: k-means sees at most this many rows of a class.
MOST_ROWS = 20_000


def share_out(points: int, class_sizes: Sequence[int]) -> list[int]:
    """`points` rows in equal shares. What a small class cannot fill goes to the others."""
    if points < len(class_sizes):
        raise FredlibError(f"points={points} cannot give each of {len(class_sizes)} classes a row")
    if points > sum(class_sizes):
        raise FredlibError(f"{points} points are more than the {sum(class_sizes)} training rows")
    counts = [0] * len(class_sizes)
    smallest_first = sorted(range(len(class_sizes)), key=lambda label: class_sizes[label])
    for place, label in enumerate(smallest_first):
        equal_share = (points - sum(counts)) // (len(class_sizes) - place)
        counts[label] = min(equal_share, class_sizes[label])
    return counts


def some_of(members: Tensor, most: int, *path: int | str) -> Tensor:
    """Up to `most` of these indices, drawn from the random stream at `path`."""
    return members[torch.randperm(len(members), generator=stream(*path))[:most]]


def cluster_centres(rows: Tensor, count: int, seed: int) -> Tensor:
    """The `count` k-means centres of `rows` (N, d)."""
    from sklearn.cluster import KMeans  # slow to import
    from sklearn.exceptions import ConvergenceWarning

    model = KMeans(count, n_init=1, random_state=seed % 2**32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # few distinct rows: centres repeat
        return torch.from_numpy(model.fit(rows.numpy(force=True)).cluster_centers_)

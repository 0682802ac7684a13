"""Scoring a distilled set: train models on it, and test them on real data.

Start at `scoring.evaluate`. It reads a `protocol`, finds the test examples (`held_out`, `task`),
and asks a `model` for its `scores`. The models are `networks` (with their `training`), a linear
`probe`, and the set's own `kernel_model`.

`comparison` puts a set beside its `rivals` (`codec`, `real_sets`), `leads` tests the differences,
and `report` words them. `imports` reads the `foreign` files of other `codes`.
"""

from fredlib.evaluation.networks import score_on
from fredlib.evaluation.protocol import PROTOCOLS, REVISION, Protocol
from fredlib.evaluation.scoring import evaluate, score_full_data, score_networks
from fredlib.evaluation.training import trained_network

__all__ = [
    "PROTOCOLS",
    "REVISION",
    "Protocol",
    "evaluate",
    "score_full_data",
    "score_networks",
    "score_on",
    "trained_network",
]

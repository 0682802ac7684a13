"""The expert trajectories that trajectory matching follows: found, trained or imported."""

from fredlib.losses.experts.expert import Expert
from fredlib.losses.experts.loading import load_experts

__all__ = ["Expert", "load_experts"]

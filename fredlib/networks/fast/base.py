"""What the fast twins of the built-in networks share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fredlib.networks.chunks import keep_freed_memory, side_by_side
from fredlib.networks.fast.convolution import channels_last
from fredlib.networks.network import Network, Weights

MOST_INPUT_CHANNELS = 4


class FastNetwork(Network):
    """A subclass computes its module's features from the weights alone, with fused layers.

    With `half`, convolutions and activations are bfloat16; statistics, weights and the linear layer
    stay float32. A convolution's bias is skipped where instance norm cancels it.
    """

    is_pure = True

    def __init__(self, module: nn.Module, device: torch.device, chunk: int, half: bool) -> None:
        super().__init__(module, device, chunk, half)
        self._in_bfloat16 = half
        if device.type == "cpu":
            keep_freed_memory()

    def map(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Chunks share no state here, so a CPU runs them side by side."""
        return side_by_side(work, items) if self.device.type == "cpu" else map(work, items)

    def frozen(self, flat: Tensor) -> Weights:
        """Convert the filters once, not once for every chunk. The first are too few to matter."""
        weights = super().frozen(flat)
        for name, weight in weights.items():
            if weight.dim() > 2 and weight.shape[1] > MOST_INPUT_CHANNELS:
                weights[name] = self._filters(weight)
        return weights

    def run_logits(self, weights: Weights, x: Tensor, training: bool = False) -> Tensor:
        """Logits (N, classes) of one chunk."""
        return F.linear(self.run_features(weights, x), weights["head.weight"], weights["head.bias"])

    def _operand(self, tensor: Tensor) -> Tensor:
        """The tensor in the type and the layout that a convolution takes."""
        if self._in_bfloat16 and tensor.dim() == 4:  # in one copy
            return tensor.to(torch.bfloat16, memory_format=torch.channels_last)
        return channels_last(tensor.bfloat16() if self._in_bfloat16 else tensor)

    def _filters(self, weight: Tensor) -> Tensor:
        """Winograd's float32 kernel has a layout of its own, so those are left as they are."""
        return self._operand(weight) if self._in_bfloat16 else weight

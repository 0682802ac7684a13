"""RFAD's kernel: the mean product of the features of untrained networks."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.runtime.randomness import stream

DEPTH, BIAS_STD, OFFSET, CHUNK = 3, 0.1, 0.01, 128


class RandomFeatures:
    """φ with φ(x)·φ(x') = 2 mean(h h') + 0.01, for the last activations h of `networks` networks.

    Each has three blocks of convolution, ReLU and pooling, with weights N(0, 2 / fan-in) and no
    normalisation. For rows of a table the layers are dense.
    """

    def __init__(self, shape: Sequence[int], networks: int, width: int, seed: int) -> None:
        self.axes, generator = len(shape) - 1, stream(seed, "features")
        self.networks = []
        for _ in range(networks):
            layers = []
            for channels in (shape[0], *[width] * (DEPTH - 1)):
                weight = torch.randn(width, channels, *[3] * self.axes, generator=generator)
                bias = BIAS_STD * torch.randn(width, generator=generator)
                layers.append((weight * (2 / weight[0].numel()) ** 0.5, bias))
            self.networks.append(layers)

    def __call__(self, x: Tensor) -> Tensor:
        """(N, *shape) to (N, features)."""
        parts = [[self._run(layers, part) for layers in self.networks] for part in x.split(CHUNK)]
        h = torch.cat([torch.cat(part, 1) for part in parts])
        return F.pad(h * (2 / h.shape[1]) ** 0.5, (0, 1), value=OFFSET**0.5)

    def _run(self, layers: list[tuple[Tensor, Tensor]], x: Tensor) -> Tensor:
        for weight, bias in layers:
            weight, bias = weight.to(x, non_blocking=True), bias.to(x, non_blocking=True)
            if self.axes == 0:
                x = F.linear(x, weight, bias).relu()
                continue
            if self.axes == 2:  # about twice as fast on a CPU
                weight = weight.to(memory_format=torch.channels_last)
            x = getattr(F, f"conv{self.axes}d")(x, weight, bias, padding=1).relu_()
            x = getattr(F, f"avg_pool{self.axes}d")(x, [min(2, side) for side in x.shape[2:]])
        return x.flatten(1)

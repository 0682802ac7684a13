"""RFAD's kernel: the mean product of the features of untrained networks."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.runtime.randomness import stream

DEPTH = 3
BIAS_STD = 0.1
#: The constant that is added to the kernel.
OFFSET = 0.01
#: Examples in one pass.
CHUNK = 128
#: By the number of spatial axes.
CONVOLUTIONS: dict[int, Callable[..., Tensor]] = {1: F.conv1d, 2: F.conv2d, 3: F.conv3d}
POOLINGS: dict[int, Callable[..., Tensor]] = {1: F.avg_pool1d, 2: F.avg_pool2d, 3: F.avg_pool3d}


class RandomFeatures:
    """φ with φ(x)·φ(x') = 2 mean(h h') + 0.01, for the last activations h of `networks` networks.

    Each has three blocks of convolution, ReLU and pooling, with weights N(0, 2 / fan-in) and no
    normalisation. For rows of a table the layers are dense.
    """

    def __init__(self, shape: Sequence[int], networks: int, width: int, seed: int) -> None:
        #: The spatial axes: 0 for the rows of a table, 2 for images.
        self.axes = len(shape) - 1
        generator = stream(seed, "features")
        self.networks = []
        for _ in range(networks):
            layers = []
            for channels in (shape[0], *[width] * (DEPTH - 1)):
                weight = torch.randn(width, channels, *[3] * self.axes, generator=generator)
                bias = BIAS_STD * torch.randn(width, generator=generator)
                fan_in = weight[0].numel()
                layers.append((weight * (2 / fan_in) ** 0.5, bias))
            self.networks.append(layers)

    def __call__(self, x: Tensor) -> Tensor:
        """(N, *shape) to (N, features)."""
        h = torch.cat([self._activations(chunk) for chunk in x.split(CHUNK)])
        return F.pad(h * (2 / h.shape[1]) ** 0.5, (0, 1), value=OFFSET**0.5)

    def _activations(self, x: Tensor) -> Tensor:
        """Those of all networks, side by side."""
        return torch.cat([self._run(layers, x) for layers in self.networks], 1)

    def _run(self, layers: list[tuple[Tensor, Tensor]], x: Tensor) -> Tensor:
        for weight, bias in layers:
            weight = weight.to(x, non_blocking=True)
            bias = bias.to(x, non_blocking=True)
            if self.axes == 0:
                x = F.linear(x, weight, bias).relu()
                continue
            if self.axes == 2:  # about twice as fast on a CPU
                weight = weight.to(memory_format=torch.channels_last)
            x = CONVOLUTIONS[self.axes](x, weight, bias, padding=1).relu_()
            x = POOLINGS[self.axes](x, [min(2, side) for side in x.shape[2:]])
        return x.flatten(1)

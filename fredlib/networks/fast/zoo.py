"""AlexNet, VGG11 and ResNet18 on the CPU's fast convolutions and fused norm."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fredlib.networks.fast import fused, native
from fredlib.networks.fast.base import FastNetwork
from fredlib.networks.fast.convolution import convolve
from fredlib.networks.network import Weights
from fredlib.networks.zoo import Residual, ResNet18


class FastZoo(FastNetwork):
    """Walks the stock module's layers, and computes each from the given weights."""

    def __init__(self, module: nn.Module, chunk: int, half: bool) -> None:
        super().__init__(module, torch.device("cpu"), chunk, half)
        self._names = {layer: name for name, layer in self.module.named_modules()}
        self._first_convolution = next(each for each in self._names if isinstance(each, nn.Conv2d))

    def run_features(self, weights: Weights, x: Tensor) -> Tensor:
        """Features (N, F) of one chunk."""
        return self._stages(weights, x)[-1]

    def run_stages(self, weights: Weights, x: Tensor) -> list[Tensor]:
        """The output of each `nn.ReLU` and then the features."""
        return [stage.flatten(1).to(x.dtype) for stage in self._stages(weights, x)]

    def _chunk_size(self, count: int) -> int:
        """Each chunk transforms every filter, so one thread takes whole what two would share."""
        assert self.chunk
        is_whole = torch.get_num_threads() == 1 and count <= 2 * self.chunk
        return count if is_whole else super()._chunk_size(count)

    def _stages(self, weights: Weights, x: Tensor) -> list[Tensor]:
        stages: list[Tensor] = []
        *body, _head = self.module.children()
        hidden = self._operand(x)
        for part in body:
            hidden = self._run(part, weights, hidden, stages)
        hidden = hidden.to(x.dtype)
        features = hidden.mean((2, 3)) if type(self.module) is ResNet18 else hidden.flatten(1)
        return [*stages, features]

    def _run(self, layer: nn.Module, weights: Weights, x: Tensor, stages: list[Tensor]) -> Tensor:
        """The layer's output. That of each `nn.ReLU` within it is added to `stages`."""
        if isinstance(layer, Residual):
            inner = self._unit(layer.first, weights, x, relu=True)
            inner = self._unit(layer.second, weights, inner, relu=False)
            shortcut = self._unit(layer.shortcut, weights, x, relu=False) if layer.shortcut else x
            return (inner + shortcut).relu_()
        if not isinstance(layer, nn.Sequential):
            return layer(x)  # pooling, which has no weights
        unit: list[nn.Module] = []  # the layers since the last ReLU
        for inner_layer in layer:
            if isinstance(inner_layer, nn.ReLU):
                x = self._unit(unit, weights, x, relu=True)
                stages.append(x)
                unit = []
            else:
                unit.append(inner_layer)
        for inner_layer in unit:
            x = self._run(inner_layer, weights, x, stages)
        return x

    def _unit(self, layers: Iterable[nn.Module], weights: Weights, x: Tensor, relu: bool) -> Tensor:
        """A convolution, perhaps its norm, and perhaps a ReLU."""
        leaves = [each for layer in layers for each in layer.modules() if not list(each.children())]
        convolution, *norms = leaves
        assert isinstance(convolution, nn.Conv2d)
        z = convolve(
            x,
            self._filters(self._own(convolution, "weight", weights)),
            int(convolution.padding[0]),
            convolution.stride[0],
            coarse=True,
            is_first=convolution is self._first_convolution,
        )
        if norms:
            scale = self._own(norms[0], "weight", weights)
            shift = self._own(norms[0], "bias", weights)
            if len(scale) % native.LANES == 0:
                return fused.norm(z, scale, shift, relu)
            z = F.group_norm(z.to(scale.dtype), len(scale), scale, shift).to(z.dtype)
        else:
            z = z + self._own(convolution, "bias", weights).to(z.dtype)[:, None, None]
        return z.relu_() if relu else z

    def _own(self, layer: nn.Module, parameter: str, weights: Weights) -> Tensor:
        return weights[f"{self._names[layer]}.{parameter}"]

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
        hidden, stages = self._operand(x), list[Tensor]()
        for part in list(self.module.children())[:-1]:  # all but the head
            hidden = self._run(part, weights, hidden, stages)
        hidden = hidden.to(x.dtype)
        return [
            *stages,
            hidden.mean((2, 3)) if type(self.module) is ResNet18 else hidden.flatten(1),
        ]

    def _run(self, layer: nn.Module, weights: Weights, x: Tensor, stages: list[Tensor]) -> Tensor:
        if isinstance(layer, Residual):
            inner = self._unit(
                layer.second, weights, self._unit(layer.first, weights, x, True), False
            )
            shortcut = self._unit(layer.shortcut, weights, x, False) if layer.shortcut else x
            return (inner + shortcut).relu_()
        if not isinstance(layer, nn.Sequential):
            return layer(x)  # pooling, which has no weights
        rest = list(layer)
        while rest:
            relus = [number for number, each in enumerate(rest) if isinstance(each, nn.ReLU)]
            if relus:
                x, rest = self._unit(rest[: relus[0]], weights, x, True), rest[relus[0] + 1 :]
                stages.append(x)
            else:
                x = self._run(rest.pop(0), weights, x, stages)
        return x

    def _unit(self, layers: Iterable[nn.Module], weights: Weights, x: Tensor, relu: bool) -> Tensor:
        """A convolution, perhaps its norm, and perhaps a ReLU."""
        flat = [each for layer in layers for each in layer.modules() if not list(each.children())]
        convolution, names = flat[0], [self._names[each] for each in flat]
        assert isinstance(convolution, nn.Conv2d)
        filters, padding = self._filters(weights[f"{names[0]}.weight"]), int(convolution.padding[0])
        z = convolve(x, filters, padding, convolution.stride[0], coarse=True)
        scale, shift = weights[f"{names[-1]}.weight"], weights[f"{names[-1]}.bias"]
        if len(flat) == 1:
            z = z + shift.to(z.dtype)[:, None, None]
        elif len(scale) % native.LANES == 0:
            return fused.norm(z, scale, shift, relu)
        else:
            z = F.group_norm(z.to(scale.dtype), len(scale), scale, shift).to(z.dtype)
        return z.relu_() if relu else z

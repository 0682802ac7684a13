"""Networks by name, and the choice between their fast and plain versions."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import nn

from fredlib.networks.convnet import GPU_CHUNK_VALUES, ConvNet, FastConvNet
from fredlib.networks.everyday import EVERYDAY
from fredlib.networks.fast import fused
from fredlib.networks.fast.compiled import Compiling
from fredlib.networks.fast.zoo import FastZoo
from fredlib.networks.network import Network, PlainNetwork, batch_norms
from fredlib.networks.two_layer import two_layer
from fredlib.networks.vit import ViT
from fredlib.networks.zoo import VGG11, AlexNet, ResNet18
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import seeded
from fredlib.runtime.settings import Settings, setting

# name -> (example shape, classes, width or None, depth or None) -> module
NETWORKS: dict[str, Callable[[Sequence[int], int, int | None, int | None], nn.Module]] = {
    "convnet": ConvNet,
    "two-layer": two_layer,
    "alexnet": AlexNet,
    "vgg11": VGG11,
    "resnet18": ResNet18,
    "vit": ViT,
    **EVERYDAY,
}
ZOO = ("alexnet", "vgg11", "resnet18")
# Their millions of weights are read once per chunk, so a chunk is large: 128 images of 32 x 32.
ZOO_CHUNK_PIXELS = 1 << 17
GPU_ZOO_CHUNK_PIXELS = GPU_CHUNK_VALUES // 128  # at full size, an image has at most 128 channels


@dataclass(frozen=True, kw_only=True)
class Architecture(Settings):
    """Which network a loss looks through, or an evaluation trains."""

    network: str | nn.Module = setting(
        "convnet", "the network; from Python also your own nn.Module", choices=NETWORKS
    )
    width: int | None = setting(None, "channels per layer (ConvNet: 128)", at_least=1)
    depth: int | None = setting(None, "blocks (ConvNet: 3 up to 32 pixels)", at_least=1)

    def build(
        self, shape: Sequence[int], classes: int, hardware: Hardware, batch_norm: bool = False
    ) -> Network:
        """The network for examples of `shape`, on the hardware's device and engine.

        Unless `batch_norm`, a BatchNorm layer that is not frozen is refused.
        """
        module = self._module(shape, classes)
        if batch_norms(module, frozen=False) and not batch_norm:
            raise FredlibError(
                "the network has BatchNorm layers, so a loss would pass a few synthetic images and "
                "a real batch through different functions; freeze them, replace them with "
                "nn.GroupNorm, or distil with the default network and give yours to evaluate"
            )
        network = self._quickest(module, shape, hardware)
        on_gpu = network.device.type != "cpu"
        network.is_replayable = on_gpu and network.is_pure and hardware.engine == "fast"
        return network

    def _module(self, shape: Sequence[int], classes: int) -> nn.Module:
        if isinstance(self.network, nn.Module):
            _check_fits(copy.deepcopy(self.network).cpu(), shape, classes)
            return self.network
        with seeded(0):  # building draws weights, which must not advance the global generator
            return NETWORKS[self.network](shape, classes, self.width, self.depth)

    def _quickest(self, module: nn.Module, shape: Sequence[int], hardware: Hardware) -> Network:
        """The version of `module` that the hardware's engine allows."""
        device = hardware.torch_device()
        if hardware.engine == "plain":
            return PlainNetwork(module, device)
        half = hardware.uses_bfloat16()
        on_cpu = device.type == "cpu"

        if type(module) is ConvNet and all(each.requires_grad for each in module.parameters()):
            coarse = half and not torch.cpu._is_amx_tile_supported()  # only AMX outruns the tiles
            return FastConvNet(module, device, half, coarse)

        if self.network in ZOO:
            pixels = ZOO_CHUNK_PIXELS if on_cpu else GPU_ZOO_CHUNK_PIXELS
            chunk = max(1, pixels // math.prod(shape[1:]))
            if not on_cpu:
                return Compiling(module, device, chunk, half)
            if fused.is_available(device):
                return FastZoo(module, chunk, half)

        if self.network in EVERYDAY or self.network == "two-layer":
            network = Network(module, device, half=half and self.network in EVERYDAY)
            network.is_pure = True
            return network
        if batch_norms(module, frozen=False):  # chunks would change the batch's statistics
            return Network(module, device)
        if on_cpu:  # stock norm layers are slower in bfloat16 on a CPU
            return Network(module, device, chunk=64)
        return Network(module, device, half=half)


def _check_fits(module: nn.Module, shape: Sequence[int], classes: int) -> None:
    wanted = f"the network must map (N, {', '.join(map(str, shape))}) to (N, {classes}) logits"
    try:
        output = module.eval()(torch.zeros(2, *shape))
    except RuntimeError as error:
        raise FredlibError(f"{wanted}, but it failed: {error}") from error
    if output.shape != (2, classes):
        raise FredlibError(f"{wanted}, but for N = 2 it gave {tuple(output.shape)}")

"""Networks by name, and the choice between their fast and plain versions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import nn

from fredlib.networks.convnet import GPU_CHUNK_VALUES, ConvNet, FastConvNet
from fredlib.networks.everyday import EVERYDAY
from fredlib.networks.fast import fused
from fredlib.networks.fast.graphs import Graphs
from fredlib.networks.fast.zoo import FastZoo
from fredlib.networks.network import Network, PlainNetwork, batch_norms
from fredlib.networks.two_layer import two_layer
from fredlib.networks.vit import ViT
from fredlib.networks.zoo import VGG11, AlexNet, ResNet18
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import seeded
from fredlib.runtime.settings import Settings, setting

__all__ = ["NETWORKS", "Architecture", "ConvNet", "FastConvNet", "Network"]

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
# Their millions of weights are read once per chunk, so a chunk is large: 128 images of 32 x 32.
ZOO_CHUNK_PIXELS = 1 << 17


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
        if isinstance(self.network, nn.Module):
            module = self.network
            _check_fits(Network(module, torch.device("cpu")).module, shape, classes)
        else:
            with seeded(0):  # building draws weights, which must not advance the global generator
                module = NETWORKS[self.network](shape, classes, self.width, self.depth)
        device, mixes_batch = hardware.torch_device(), batch_norms(module, frozen=False)
        if mixes_batch and not batch_norm:
            raise FredlibError(
                "the network has BatchNorm layers, so a loss would pass a few synthetic images and "
                "a real batch through different functions; freeze them, replace them with "
                "nn.GroupNorm, or distil with the default network and give yours to evaluate"
            )
        if hardware.engine == "plain":
            return PlainNetwork(module, device)
        half, on_cpu = hardware.uses_bfloat16(), device.type == "cpu"
        is_zoo = isinstance(self.network, str) and type(module) in (AlexNet, VGG11, ResNet18)
        pixels = ZOO_CHUNK_PIXELS if on_cpu else GPU_CHUNK_VALUES // 128  # channels at most
        chunk = max(1, pixels // math.prod(shape[1:]))
        if type(module) is ConvNet and all(each.requires_grad for each in module.parameters()):
            coarse = half and not torch.cpu._is_amx_tile_supported()  # only AMX outruns the tiles
            network: Network = FastConvNet(module, device, half, coarse)
        elif is_zoo and on_cpu and fused.is_available(device):
            network = FastZoo(module, chunk, half)
        elif self.network in EVERYDAY or mixes_batch:  # chunks would change the batch's statistics
            network = Network(module, device, None, half and isinstance(self.network, str))
        elif on_cpu:  # stock norm layers are slower in bfloat16 on a CPU
            network = Network(module, device, chunk=64)
        else:
            network = Network(module, device, chunk if is_zoo else None, half)
            network.is_pure = is_zoo
        if network.is_pure and not on_cpu and hardware.engine == "fast":
            network.graphs = Graphs()
        return network


def _check_fits(module: nn.Module, shape: Sequence[int], classes: int) -> None:
    wanted = f"the network must map (N, {', '.join(map(str, shape))}) to (N, {classes}) logits"
    try:
        output = module.eval()(torch.zeros(2, *shape))
    except RuntimeError as error:
        raise FredlibError(f"{wanted}, but it failed: {error}") from error
    if output.shape != (2, classes):
        raise FredlibError(f"{wanted}, but for N = 2 it gave {tuple(output.shape)}")

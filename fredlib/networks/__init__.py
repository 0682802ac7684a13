"""Networks by name, and the choice between their fast and plain versions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import nn

from fredlib.networks.convnet import ConvNet, FastConvNet
from fredlib.networks.network import Network, PlainNetwork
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
}


@dataclass(frozen=True, kw_only=True)
class Architecture(Settings):
    """Which network a loss looks through, or an evaluation trains."""

    network: str | nn.Module = setting(
        "convnet", "the network; from Python also your own nn.Module", choices=NETWORKS
    )
    width: int | None = setting(None, "channels per layer (ConvNet: 128)", at_least=1)
    depth: int | None = setting(None, "blocks (ConvNet: 3 up to 32 pixels)", at_least=1)

    def build(self, shape: Sequence[int], classes: int, hardware: Hardware) -> Network:
        """The network for examples of `shape`, on the hardware's device and engine."""
        if isinstance(self.network, nn.Module):
            module = self.network
            _check_fits(Network(module, torch.device("cpu")).module, shape, classes)
        else:
            with seeded(0):  # building draws weights, which must not advance the global generator
                module = NETWORKS[self.network](shape, classes, self.width, self.depth)
        device = hardware.torch_device()
        if hardware.engine == "plain":
            return PlainNetwork(module, device)
        if type(module) is ConvNet:
            return FastConvNet(module, device, hardware.uses_bfloat16())
        if device.type == "cpu":  # stock norm layers are slower in bfloat16 on a CPU
            return Network(module, device, chunk=64)
        return Network(module, device, half=hardware.uses_bfloat16())


def _check_fits(module: nn.Module, shape: Sequence[int], classes: int) -> None:
    wanted = f"the network must map (N, {', '.join(map(str, shape))}) to (N, {classes}) logits"
    try:
        output = module.eval()(torch.zeros(2, *shape))
    except RuntimeError as error:
        raise FredlibError(f"{wanted}, but it failed: {error}") from error
    if output.shape != (2, classes):
        raise FredlibError(f"{wanted}, but for N = 2 it gave {tuple(output.shape)}")

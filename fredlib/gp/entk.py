"""The trained network behind the empirical neural tangent kernel (eNTK)."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.networks.two_layer import two_layer
from fredlib.runtime.randomness import seeded


def trained_network(
    batches: Iterable[tuple[Tensor, Tensor]], size: int, targets: Tensor, lr: float, seed: int
) -> dict[str, Tensor]:
    """The kernel's tensors, from a two-layer network that Adam fits to batches of (x, y)."""
    with seeded(seed):
        network = two_layer((size,), targets.shape[1]).to(targets.device)
    optimizer = torch.optim.Adam(network.parameters(), lr, fused=True)
    with torch.enable_grad():
        for x, y in batches:
            optimizer.zero_grad()
            F.mse_loss(network(x.float()), y.float()).backward()
            optimizer.step()
    weight, bias, last, _ = (tensor.detach() for tensor in network.parameters())
    return {"weight": weight, "bias": bias, "gain": last.square().mean(0)}

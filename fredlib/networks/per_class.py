"""Each class's own gradient of the weights, which gradient matching compares."""

import functools
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.networks.fast.graphs import agree
from fredlib.networks.network import Network


class ClassGradients:
    """Where launches are what costs, one pass serves all classes, once that has proved right."""

    def __init__(self, network: Network) -> None:
        self.network, self._checked = network, False

    def __call__(
        self, flat: Tensor, batches: Sequence[Tensor], labels: range, seeds: Sequence[int]
    ) -> Tensor:
        """(classes, weights): each batch's `Network.gradient`, differentiable in the batch."""
        graphs, longest = self.network.graphs, max(map(len, batches))
        per_pass = (self.network.chunk or 0) // longest * 2 // 3  # stock layers take more memory
        if graphs is None or not graphs.trusted or per_pass < 2:
            return self._in_turn(flat, batches, labels, seeds)
        at_once = functools.partial(self._at_once, flat, batches, labels, per_pass)
        if self._checked:
            return at_once()
        self._checked, plain = True, self._in_turn(flat, batches, labels, seeds)
        graphs.check("pass for all classes", lambda: agree([at_once()], [plain], 0.25))
        return plain

    def _in_turn(
        self, flat: Tensor, batches: Sequence[Tensor], labels: range, seeds: Sequence[int]
    ) -> Tensor:
        network, rows = self.network, []
        for x, label, seed in zip(batches, labels, seeds, strict=True):
            gradient = network.differentiable_gradient if x.requires_grad else network.gradient
            rows.append(gradient(flat, x, torch.full((len(x),), label, device=x.device), seed))
        return torch.stack(rows)

    def _at_once(self, flat: Tensor, batches: Sequence[Tensor], labels: range, size: int) -> Tensor:
        network, counts = self.network, torch.tensor([len(each) for each in batches])[:, None]
        assert network.graphs is not None

        def loss(theta: Tensor, x: Tensor, shares: Tensor, label: Tensor) -> Tensor:
            logits = Network.run_logits(network, network.split(theta), x)  # vmap needs stock layers
            return F.cross_entropy(logits, label.expand(len(x)), reduction="none") @ shares

        def gradients(x: Tensor, shares: Tensor, y: Tensor, theta: Tensor) -> Tensor:
            return torch.vmap(torch.func.grad(loss), (None, 0, 0, 0))(theta, x, shares, y)

        # A short batch is filled up with its last example, which gets no share of the loss.
        places = torch.arange(int(counts.max()))
        rows = counts.cumsum(0) - counts + places.minimum(counts - 1)
        x = torch.cat(list(batches))[rows.to(flat.device, non_blocking=True)]
        shares = ((places < counts) / counts).to(flat, non_blocking=True)
        y = torch.arange(labels.start, labels.stop, device=flat.device)
        groups = zip(x.split(size), shares.split(size), y.split(size), strict=True)
        replay = functools.partial(network.graphs.differentiable, "class gradients", gradients)
        return torch.cat([replay(*group, flat) for group in groups])

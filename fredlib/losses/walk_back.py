"""Differentiable SGD on the synthetic set, in memory that does not grow with the graph.

    v_(t+1) = m v_t + g(θ_t, x_t)        θ_(t+1) = θ_t - lr v_(t+1)

Only each θ_t is kept. With λ the gradient for θ_(t+1), the walk back is

    μ_t = λ + m μ_(t+1)      d lr -= <μ_t, g_t>      dx -= lr ∇_x <μ_t, g_t>      λ -= lr H_t μ_t

where each step's graph is rebuilt, used for one Hessian-vector product and dropped.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from fredlib.networks import Network
from fredlib.networks.updates import sgd_step

#: The graph of this many examples shows how much memory a batch's would take.
MEASURED_EXAMPLES = 8


@dataclass(frozen=True)
class Unroll:
    """`steps` of SGD. `batch(x, t)` gives step t's (examples, labels, seed), the same each call."""

    network: Network
    batch: Callable[[Tensor, int], tuple[Tensor, Tensor, int | None]]
    steps: int
    momentum: float = 0.0

    def __call__(self, start: Tensor, x: Tensor, lr: Tensor) -> Tensor:
        """The last weights, differentiable in `x` and the scalar `lr` by the walk back."""
        return _WalkBack.apply(self, start, x, lr)

    def keeping_graph(self, start: Tensor, x: Tensor, lr: Tensor) -> Tensor:
        """The same by plain autograd, which holds every step's graph until the backward pass."""
        weights, velocity = start, None
        for t in range(self.steps):
            gradient = self.network.gradient_with_graph(weights, *self.batch(x, t))
            weights, velocity = sgd_step(weights, velocity, gradient, lr, self.momentum)
        return weights

    def bytes_per_graph(self, start: Tensor, x: Tensor) -> float:
        """About how much memory `keeping_graph` holds for each step."""
        examples, labels, seed = self.batch(x, 0)

        def held_for(count: int) -> int:
            sizes = {}

            def note(tensor: Tensor) -> Tensor:
                sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
                return tensor.detach()

            rows = torch.arange(count, device=x.device) % len(examples)
            with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
                self.network.gradient_with_graph(start, examples[rows], labels[rows], seed)
            return sum(sizes.values())

        # The weights take a fixed amount, and the rest grows with the batch.
        few, twice = held_for(MEASURED_EXAMPLES), held_for(2 * MEASURED_EXAMPLES)
        return few + (twice - few) * (len(examples) / MEASURED_EXAMPLES - 1)


class _WalkBack(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, unroll: Unroll, start: Tensor, x: Tensor, lr: Tensor) -> Tensor:
        visited = start.new_empty(unroll.steps, len(start))  # one block does not fragment the heap
        weights, velocity = start, None
        for t in range(unroll.steps):
            visited[t] = weights
            gradient = unroll.network.gradient(weights, *unroll.batch(x, t))
            weights, velocity = sgd_step(weights, velocity, gradient, lr, unroll.momentum)
        ctx.unroll = unroll
        ctx.save_for_backward(visited, x, lr)
        return weights

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, for_weights: Tensor) -> tuple[None, Tensor, Tensor, Tensor]:
        unroll: Unroll = ctx.unroll
        visited, x, lr = ctx.saved_tensors
        x = x.detach().requires_grad_()
        for_x = torch.zeros_like(x)
        for_lr = torch.zeros_like(lr)
        mu = torch.zeros_like(for_weights)
        for t in reversed(range(unroll.steps)):
            mu = for_weights.add(mu, alpha=unroll.momentum)
            with torch.enable_grad():
                batch, labels, seed = unroll.batch(x, t)
            inner, curvature, for_batch = unroll.network.gradient_vjp(
                visited[t], batch, labels, mu, seed
            )
            for_x -= lr * torch.autograd.grad(batch, x, for_batch)[0]
            for_lr -= inner
            for_weights = for_weights - lr * curvature
        return None, for_weights, for_x, for_lr

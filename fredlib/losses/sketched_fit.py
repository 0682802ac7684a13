"""The softmax fit of thousands of examples, to a few percent, for a fraction of the arithmetic.

The kernel's eigenvalues fall quickly, so the steps use S ≈ A Aᵀ, where A = Ψ V and V is an
orthonormal basis of the class means and the leading directions of Ψ. The weights w_t turn little
over time, so a few mixtures of them stand for them all in dS = -Σ_t δ_t w_tᵀ. The readout, and the
way from dS to Ψ, use every feature.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from fredlib.losses.softmax_fit import MOMENTUM, fit_rate

DIRECTIONS, MIXTURES, STRIDE = 156, 2, 2


def sketch_pays(own: Tensor, labels: Tensor) -> bool:
    """Whether a CPU has many more examples than features, and features than the sketch keeps."""
    return own.is_cpu and len(own) > 2 * own.shape[1] > 8 * (labels.shape[1] + DIRECTIONS)


def sketched_logits(own: Tensor, theirs: Tensor, labels: Tensor, steps: int) -> Tensor:
    """`softmax_logits`, approximately."""
    with torch.no_grad():
        some, labels = own[::STRIDE], labels.to(own)
        leading = some.T @ (some @ own[1 :: len(own) // DIRECTIONS][:DIRECTIONS].T)
        sketch = own @ torch.linalg.qr(torch.cat([own.T @ labels, leading], 1)).Q
    size = torch.linalg.vector_norm(own, dim=1).square().sum() / own.shape[1]
    rate = fit_rate(sketch.T @ sketch, size)
    return theirs @ (own.T @ (rate * _Fit.apply(own, rate, sketch, labels, steps)))


class _Fit(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, own: Tensor, rate: Tensor, sketch: Tensor, labels: Tensor, steps: int
    ) -> Tensor:
        sketch = (rate.sqrt() * sketch).T.contiguous()
        targets = (labels.T + 1 / labels.shape[1]).contiguous()
        chances, weights = (own.new_empty(steps + 1, *targets.shape) for _ in range(2))
        velocity = weights[0].zero_().clone()
        for t in range(steps):
            torch.softmax((weights[t] @ sketch.T) @ sketch, 0, out=chances[t])
            torch.add(targets, velocity, alpha=MOMENTUM, out=velocity).sub_(chances[t])
            torch.add(weights[t], velocity, out=weights[t + 1])
        ctx.kept = own, rate, sketch, chances[:-1], weights[:-1]
        return weights[-1].T

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        own, rate, sketch, chances, weights = ctx.kept
        for_weights = cotangent.T.clone(memory_format=torch.contiguous_format)
        mu, deltas = torch.zeros_like(for_weights), torch.empty_like(chances)
        for t in reversed(range(len(chances))):
            torch.add(for_weights, mu, alpha=MOMENTUM, out=mu)
            torch._softmax_backward_data(mu, chances[t], 0, mu.dtype, grad_input=deltas[t])
            for_weights.addmm_(deltas[t] @ sketch.T, sketch, alpha=-1)
        sample = weights[..., ::61].flatten(1).double()
        mixtures = torch.linalg.eigh(sample @ sample.T).eigenvectors[:, -MIXTURES:].T.to(own)
        both = torch.cat([mixtures @ each.flatten(1) for each in (deltas, weights)]).view(
            -1, len(own)
        )
        projected = both @ own
        swapped = projected.roll(len(both) // 2, 0)
        return both.T @ (-rate * swapped), (projected * swapped).sum() / -2, None, None, None

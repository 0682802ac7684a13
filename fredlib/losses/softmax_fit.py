"""Kernel logistic regression by a fixed number of steps, with its derivative written out.

With S = η K, and from zero:    p_t = softmax(S w_t)    v = 0.9 v + Y - p_t    w_(t+1) = w_t + v

With λ the gradient for w_(t+1), the walk back is

    μ = λ + 0.9 μ      δ_t = p_t ⊙ (μ - Σ_classes p_t μ)      λ -= S δ_t      dS = -Σ_t δ_t w_tᵀ

so dS is one matrix product, where autograd would add up a matrix for every step.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

FIT_RATE, MOMENTUM = 6.0, 0.9


def softmax_weights(kernel: Tensor, labels: Tensor, steps: int) -> Tensor:
    """Weights a = η w, (m, classes), after `steps` of descent on the cross-entropy of Ka.

    η is `FIT_RATE` / |K|. `labels` are Y less 1 / classes.
    """
    rate = fit_rate(kernel, kernel.diagonal().mean())
    return rate * _Fit.apply(rate * kernel, labels, steps, None)


def softmax_logits(own: Tensor, theirs: Tensor, labels: Tensor, steps: int, half: bool) -> Tensor:
    """K_rs a, for features of the set (m, F) and of real examples (N, F).

    If the examples outnumber twice the features, K is never formed, and with `half` the walk
    back and |K| multiply in bfloat16.
    """
    if len(own) <= 2 * own.shape[1]:
        return theirs @ (own.T @ softmax_weights(own @ own.T, labels, steps))
    rough = own.detach().to(torch.bfloat16 if half else own.dtype)
    rate = fit_rate(rough.T @ rough, own.square().sum(0).mean())  # the same trace and norm as K's
    return theirs @ (own.T @ (rate * _Fit.apply(rate.sqrt() * own, labels, steps, rough.dtype)))


def fit_rate(gram: Tensor, size: Tensor) -> Tensor:
    """The gradient sees `size`, the mean of `gram`'s diagonal, but not the kernel's shape."""
    return FIT_RATE / (size * (gram.to(size) / size).detach().norm())


class _Fit(torch.autograd.Function):
    """`matrix` is S, or given a `factor_type` for the walk back, Ψ with S = Ψ Ψᵀ."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, labels: Tensor, steps: int, factor_type: Any) -> Tensor:
        ctx.factored, ctx.visited = factor_type is not None, []
        matrix = matrix.T.contiguous().T if ctx.factored and matrix.is_cpu else matrix
        ctx.matrix = matrix.to(factor_type or matrix.dtype)
        # Classes run down the rows, where a softmax over a few of them is quickest.
        targets = (labels.T.to(matrix.dtype) + 1 / labels.shape[1]).contiguous()
        weights, velocity = torch.zeros_like(targets), torch.zeros_like(targets)
        for _ in range(steps):
            *factors, logits = _times(weights, matrix, ctx.factored)
            chances = logits.softmax(0)
            ctx.visited.append((chances, [each.to(ctx.matrix) for each in factors]))
            velocity = (targets - chances).add_(velocity, alpha=MOMENTUM)
            weights = weights + velocity
        return weights.T

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        for_weights = cotangent.T.clone(memory_format=torch.contiguous_format)
        mu, pairs = torch.zeros_like(for_weights), []
        for chances, before in reversed(ctx.visited):
            mu = for_weights.add(mu, alpha=MOMENTUM)
            delta = torch._softmax_backward_data(mu, chances, 0, mu.dtype)
            *after, change = _times(delta.to(ctx.matrix), ctx.matrix, ctx.factored)
            for_weights -= change
            # dS has δ wᵀ, and dΨ has δ (Ψᵀw)ᵀ + w (Ψᵀδ)ᵀ.
            pairs += [(after[0], before[-1]), (before[0], after[-1])][: 1 + ctx.factored]
        left, right = map(torch.cat, zip(*pairs, strict=True))
        return -(left.T @ right).to(cotangent.dtype), None, None, None


def _times(rows: Tensor, matrix: Tensor, factored: bool) -> list[Tensor]:
    """`rows`, then if S is `factored` `rows` Ψ, and last `rows` S. A CPU prefers Ψ by columns."""
    product = (matrix.T @ rows.T).T.contiguous() if factored and rows.is_cpu else rows @ matrix
    return [rows, product, product @ matrix.T] if factored else [rows, product]

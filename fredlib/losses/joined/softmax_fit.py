"""Kernel logistic regression by a fixed number of steps, with its derivative written out.

With S = η K, and from zero:    p_t = softmax(S w_t)    v = 0.9 v + Y - p_t    w_(t+1) = w_t + v

With λ the gradient for w_(t+1), the walk back is

    μ = λ + 0.9 μ      δ_t = p_t ⊙ (μ - Σ_classes p_t μ)      λ -= S δ_t      dS = -Σ_t δ_t w_tᵀ

so dS is one matrix product, where autograd would add up a matrix for every step. If S is given by
features, as S = Ψ Ψᵀ, then dΨ = -Σ_t δ_t (Ψᵀ w_t)ᵀ + w_t (Ψᵀ δ_t)ᵀ.

In the code, classes run down the rows, (classes, m), where a softmax over a few is quickest.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

FIT_RATE = 6.0
MOMENTUM = 0.9
#: In bfloat16, K is the quicker way up to this many examples per feature. Otherwise it is one.
MOST_FOR_HALF_KERNEL = 0.25


def softmax_weights(kernel: Tensor, labels: Tensor, steps: int) -> Tensor:
    """Weights a = η w, (m, classes), after `steps` of descent on the cross-entropy of Ka.

    η is `FIT_RATE` / |K|. `labels` are Y less 1 / classes.
    """
    rate = _rate(kernel, kernel.diagonal().mean())
    return rate * _Fit.apply(rate * kernel, labels, steps, None)


def softmax_logits(own: Tensor, theirs: Tensor, labels: Tensor, steps: int, half: bool) -> Tensor:
    """K_rs a, for features of the set (m, F) and of real examples (N, F).

    A large set is fitted from its features and not from K, and with `half` that fit multiplies
    in bfloat16.
    """
    count, features = own.shape
    if count <= features * (MOST_FOR_HALF_KERNEL if half else 1):
        weights = softmax_weights(own @ own.T, labels, steps)
    else:
        rough = own.detach().bfloat16() if half else own.detach()
        # Ψᵀ Ψ has the trace and the norm of K, so the smaller of the two serves.
        gram = rough.T @ rough if count > features else rough @ rough.T
        rate = _rate(gram, own.square().sum() / len(gram))
        weights = rate * _Fit.apply(rate.sqrt() * own, labels, steps, rough.dtype)
    return F.linear(theirs, weights.T @ own)


def _rate(gram: Tensor, size: Tensor) -> Tensor:
    """η. Its gradient sees `size`, the mean of `gram`'s diagonal, but not the kernel's shape."""
    return FIT_RATE / (size * (gram.to(size) / size).detach().norm())


class _Fit(torch.autograd.Function):
    """The last w. `matrix` is S, or given a `factor_type` to multiply in, Ψ."""

    @staticmethod
    def forward(
        ctx: Any, matrix: Tensor, labels: Tensor, steps: int, factor_type: torch.dtype | None
    ) -> Tensor:
        ctx.factored = factor_type is not None
        ctx.matrix = matrix.to(factor_type or matrix.dtype)
        # A CPU multiplies fastest along the stored rows of both factors, so Ψᵀ gets a copy.
        ctx.columns = ctx.matrix.T.contiguous().T if ctx.factored else ctx.matrix
        ctx.visited = []

        targets = (labels.T.to(matrix.dtype) + 1 / labels.shape[1]).contiguous()
        w = torch.zeros_like(targets)
        velocity = torch.zeros_like(targets)
        for _ in range(steps):
            rounded = w.to(ctx.matrix)
            w_matrix = rounded @ ctx.columns
            logits = w_matrix @ ctx.matrix.T if ctx.factored else w_matrix
            chances = logits.softmax(0, dtype=w.dtype)
            ctx.visited.append((chances, rounded, w_matrix))
            velocity = (targets - chances).add_(velocity, alpha=MOMENTUM)
            w = w + velocity
        return w.T

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        for_w = cotangent.T.clone(memory_format=torch.contiguous_format)
        mu = torch.zeros_like(for_w)
        left, right = [], []  # the gradient for the matrix is -Σ leftᵀ right
        for chances, w, w_matrix in reversed(ctx.visited):
            mu = for_w.add(mu, alpha=MOMENTUM)
            delta = torch.ops.aten._softmax_backward_data(mu, chances, 0, mu.dtype).to(ctx.matrix)
            delta_matrix = delta @ ctx.columns
            if ctx.factored:
                for_w -= delta_matrix @ ctx.matrix.T
                left += [delta, w]
                right += [w_matrix, delta_matrix]
            else:
                for_w -= delta_matrix
                left.append(delta)
                right.append(w)
        for_matrix = torch.cat(left).T @ -torch.cat(right)
        return for_matrix.to(cotangent.dtype), None, None, None

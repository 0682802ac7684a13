"""Kernel logistic regression by a fixed number of steps, with its derivative written out.

With S = η K, and from zero:    p_t = softmax(S w_t)    v = 0.9 v + Y - p_t    w_(t+1) = w_t + v

With λ the gradient for w_(t+1), the walk back is

    μ = λ + 0.9 μ      δ_t = p_t ⊙ (μ - Σ_classes p_t μ)      λ -= S δ_t      dS = -Σ_t δ_t w_tᵀ

so dS is one matrix product, where autograd would add up a matrix for every step.

If S is given by features, as S = Ψ Ψᵀ, the same steps move the last layer's own weights Ψᵀ w, and
with w and λ now standing for those and their gradient,

    p_t = softmax(Ψ w_t)      v = 0.9 v + Ψᵀ (Y - p_t)
    δ_t = p_t ⊙ (Ψ μ - Σ_classes p_t Ψ μ)      λ -= Ψᵀ δ_t      dΨ = Σ_t (Y - p_t) μᵀ - δ_t w_tᵀ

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
        layer = softmax_weights(own @ own.T, labels, steps).T @ own
    else:
        rough = own.detach().bfloat16() if half else own.detach()
        # Ψᵀ Ψ has the trace and the norm of K, so the smaller of the two serves.
        gram = rough.T @ rough if count > features else rough @ rough.T
        root = _rate(gram, own.square().sum() / len(gram)).sqrt()
        layer = root * _Fit.apply(root * own, labels, steps, rough.dtype).T
    return F.linear(theirs, layer)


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
        matrix = matrix.to(factor_type or matrix.dtype)
        ctx.matrix = ctx.transposed = matrix  # S is symmetric
        if ctx.factored:
            # A CPU multiplies fastest if the right factor is stored by columns.
            ctx.matrix, ctx.transposed = matrix.T.contiguous().T, matrix.T
        ctx.visited = []

        exact_type = torch.promote_types(matrix.dtype, torch.float32)
        targets = (labels.T.to(exact_type) + 1 / labels.shape[1]).contiguous()
        w = targets.new_zeros(len(targets), matrix.shape[1])
        velocity = torch.zeros_like(w)
        for _ in range(steps):
            rounded = w.to(matrix)
            chances = (rounded @ ctx.transposed).softmax(0, dtype=exact_type)
            errors = (targets - chances).to(matrix)
            ctx.visited.append((chances, errors, rounded))
            push = errors @ ctx.matrix if ctx.factored else errors
            velocity = push.add(velocity, alpha=MOMENTUM)
            w = w + velocity
        return w.T

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        for_w = cotangent.T.clone(memory_format=torch.contiguous_format)
        mu = torch.zeros_like(for_w)
        left, right = [], []  # the gradient for the matrix is -Σ leftᵀ right
        for chances, errors, w in reversed(ctx.visited):
            mu = for_w.add(mu, alpha=MOMENTUM)
            for_errors = mu
            if ctx.factored:
                rounded = mu.to(w)
                for_errors = (rounded @ ctx.transposed).to(mu)
                left.append(-errors)
                right.append(rounded)
            delta = torch.ops.aten._softmax_backward_data(for_errors, chances, 0, mu.dtype).to(w)
            for_w -= delta @ ctx.matrix
            left.append(delta)
            right.append(w)
        for_matrix = torch.cat(left).T @ -torch.cat(right)
        return for_matrix.to(cotangent.dtype), None, None, None

"""Kernel logistic regression by a fixed number of steps, with its derivative written out.

With S = η K, and from zero:    p_t = softmax(S w_t)    v = 0.9 v + Y - p_t    w_(t+1) = w_t + v

With λ the gradient for w_(t+1), the walk back is

    μ = λ + 0.9 μ      δ_t = p_t ⊙ (μ - Σ_classes p_t μ)      λ -= S δ_t      dS = -Σ_t δ_t w_tᵀ

so dS is one matrix product, where autograd would add up a matrix for every step. A *sketch* A has
far fewer columns than the features Ψ, and stands in for them in the steps, as S ≈ A Aᵀ.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

FIT_RATE, MOMENTUM = 6.0, 0.9
#: A sketch's columns beside one for each class, and the mixtures of steps that make its gradient.
DIRECTIONS, MIXTURES = 156, 2
#: With fewer classes or more steps, the fit comes to rely on the directions that a sketch drops.
FEWEST_CLASSES, MOST_STEPS = 100, 50


def softmax_weights(kernel: Tensor, labels: Tensor, steps: int) -> Tensor:
    """Weights a = η w, (m, classes), after `steps` of descent on the cross-entropy of Ka.

    η is `FIT_RATE` / |K|. `labels` are Y less 1 / classes.
    """
    rate = _rate(kernel, kernel.diagonal().mean())
    return rate * _Fit.apply(rate * kernel, labels, steps, None, None)


def softmax_logits(
    own: Tensor, theirs: Tensor, labels: Tensor, steps: int, half: bool, may_sketch: bool = False
) -> Tensor:
    """K_rs a, for features of the set (m, F) and of real examples (N, F).

    If the examples outnumber twice the features, K is never formed, and with `half` the walk
    back and |K| multiply in bfloat16. `may_sketch` allows a sketch of under a quarter of F.
    """
    if len(own) <= 2 * own.shape[1]:
        return theirs @ (own.T @ softmax_weights(own @ own.T, labels, steps))
    most_classes = own.shape[1] / 4 - DIRECTIONS
    sketched = may_sketch and steps <= MOST_STEPS and FEWEST_CLASSES <= len(labels.T) < most_classes
    rough = _sketch(own.detach(), labels.to(own)) if sketched else own.detach()
    rough = rough.bfloat16() if half and not sketched else rough
    rate = _rate(rough.T @ rough, own.square().sum(0).mean())  # the same trace and norm as K's
    sketch = rate.sqrt().detach() * rough if sketched else None
    weights = _Fit.apply(rate.sqrt() * own, labels, steps, rough.dtype, sketch)
    return theirs @ (own.T @ (rate * weights))


def _sketch(own: Tensor, labels: Tensor) -> Tensor:
    """Ψ V, for an orthonormal basis V of the class means and, roughly, Ψ's leading directions."""
    leading = own[::2].T @ (own[::2] @ own[1 :: len(own) // DIRECTIONS][:DIRECTIONS].T)
    return own @ torch.linalg.qr(torch.cat([own.T @ labels, leading], 1)).Q


def _rate(gram: Tensor, size: Tensor) -> Tensor:
    """The gradient sees `size`, the mean of `gram`'s diagonal, but not the kernel's shape."""
    return FIT_RATE / (size * (gram.to(size) / size).detach().norm())


class _Fit(torch.autograd.Function):
    """`matrix` is S, or given a `factor_type` for the walk back, Ψ with S = Ψ Ψᵀ."""

    @staticmethod
    def forward(
        ctx: Any, matrix: Tensor, labels: Tensor, steps: int, factor_type: Any, sketch: Any
    ) -> Tensor:
        ctx.factored, ctx.visited = factor_type is not None, []
        matrix, ctx.whole = (matrix, None) if sketch is None else (sketch, matrix)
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
        if ctx.whole is not None:
            left, right = _mixed(left.view(len(ctx.visited), 2, *mu.shape), ctx.whole)
        return -(left.T @ right).to(cotangent.dtype), None, None, None, None


def _mixed(history: Tensor, whole: Tensor) -> tuple[Tensor, Tensor]:
    """The factors of dΨ from each step's (δ, w). w turns little, so a few mixtures span it."""
    sample = history[:, 1, :, ::61].flatten(1).double().nan_to_num()  # the loop reports a NaN
    mixtures = torch.linalg.eigh(sample @ sample.T).eigenvectors[:, -MIXTURES:].to(history)
    mixed = torch.tensordot(mixtures.T, history, 1)
    return mixed.flatten(0, 2), mixed.flip(1).flatten(0, 2) @ whole


def _times(rows: Tensor, matrix: Tensor, factored: bool) -> list[Tensor]:
    """`rows`, then if S is `factored` `rows` Ψ, and last `rows` S. A CPU prefers Ψ by columns."""
    product = (matrix.T @ rows.T).T.contiguous() if factored and rows.is_cpu else rows @ matrix
    return [rows, product, product @ matrix.T] if factored else [rows, product]

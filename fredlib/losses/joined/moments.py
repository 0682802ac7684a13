"""The mean and the variance of each channel, with their derivative written out.

For N values z of a channel, and the gradients a for its mean m and b for its variance,

    dz = (a + 2 b (z - m)) / N

That is one pass over z, where autograd would make several copies of it in 32 bits.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

#: Added to each variance, so that a constant channel has a logarithm.
FLOOR = 1e-5


class ChannelMoments(torch.autograd.Function):
    """(N, C, *sides) -> the mean (C,) and the biased variance plus `FLOOR`, in 32 bits or more."""

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> tuple[Tensor, Tensor]:
        # BatchNorm's kernel finds both quickly, and in the type of its weights.
        ones = z.new_ones(z.shape[1], dtype=torch.promote_types(z.dtype, torch.float32))
        _, mean, scale = torch.native_batch_norm(z, ones, None, None, None, True, 0.0, FLOOR)
        ctx.save_for_backward(z, mean)
        return mean, scale.pow(-2)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, for_mean: Tensor, for_variance: Tensor) -> Tensor:
        z, mean = ctx.saved_tensors
        count = z.numel() / z.shape[1]
        slope = 2 * for_variance / count
        offset = for_mean / count - slope * mean
        # BatchNorm with a mean of 0 and a variance of 1 is a scale and a shift of each channel.
        zeros, ones = torch.zeros_like(mean), torch.ones_like(mean)
        return torch.native_batch_norm(z, slope, offset, zeros, ones, False, 0.0, 0.0)[0]

"""The mean and the variance of each channel, with their derivative written out.

For N values z of a channel, and the gradients a for its mean m and b for its variance,

    dz = (a + 2 b (z - m)) / N

That is one pass over z, where autograd would make several copies of it in 32 bits.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


class ChannelMoments(torch.autograd.Function):
    """(N, C, *sides) -> the mean (C,) and the biased variance (C,), in at least 32 bits."""

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> tuple[Tensor, Tensor]:
        kind = torch.promote_types(z.dtype, torch.float32)
        # These running statistics are thrown away, but they set the type of the results.
        running = z.new_zeros(2, z.shape[1], dtype=kind)
        mean, variance = torch.batch_norm_update_stats(z, running[0], running[1], 0.0)
        ctx.save_for_backward(z, mean)
        return mean, variance

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, for_mean: Tensor, for_variance: Tensor) -> Tensor:
        z, mean = ctx.saved_tensors
        count = z.numel() / z.shape[1]
        slope = 2 * for_variance / count
        offset = for_mean / count - slope * mean
        # BatchNorm with a mean of 0 and a variance of 1 is a scale and a shift of each channel.
        zeros, ones = torch.zeros_like(mean), torch.ones_like(mean)
        return torch.nn.functional.batch_norm(z, zeros, ones, slope, offset, eps=1e-30)

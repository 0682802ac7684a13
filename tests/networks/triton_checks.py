"""The Triton kernels against stock layers, on a GPU or, as a script, in Triton's interpreter."""

import torch
import torch.nn.functional as F

from fredlib.networks.fast import fused

SHAPES = [(2, 64, 6, 6), (1, 32, 15, 13), (2, 32, 71), (1, 32, 4, 5, 3)]


def stock(z, scale, shift):
    pool = (F.avg_pool1d, F.avg_pool2d, F.avg_pool3d)[z.dim() - 3]
    return pool(F.relu(F.group_norm(z, len(scale), scale, shift)), 2)


def derivatives(layer, shape, device):
    """The output, the first derivatives, and the derivatives of a random function of those."""
    generator = torch.Generator().manual_seed(0)

    def draw(size):
        return torch.randn(size, generator=generator, dtype=torch.float64).to(device)

    z, scale, shift = (draw(size).requires_grad_() for size in (shape, shape[1], shape[1]))
    y = layer(z + 100, scale, shift)
    dy = draw(y.shape).requires_grad_()
    first = torch.autograd.grad(y, [z, scale, shift], dy, create_graph=True)
    mixed = sum((each * draw(each.shape)).sum() for each in first)
    return y, *first, *torch.autograd.grad(mixed, [z, scale, dy])


def check(shape, device):
    ours, theirs = (derivatives(layer, shape, device) for layer in (fused.norm_relu_pool, stock))
    torch.testing.assert_close(ours, theirs, rtol=1e-6, atol=1e-6)


if __name__ == "__main__":
    from fredlib.networks.fast import block_cuda

    fused._kernels = lambda _: block_cuda
    for each in SHAPES:
        check(each, "cpu")

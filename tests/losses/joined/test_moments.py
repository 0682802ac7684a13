import pytest
import torch

from fredlib.losses.joined.moments import FLOOR, ChannelMoments


@pytest.mark.parametrize("shape", [(5, 3, 7), (4, 2, 5, 6), (2, 3, 2, 3, 4)])
@pytest.mark.parametrize(("kind", "tolerance"), [(torch.float64, 1e-10), (torch.bfloat16, 2e-2)])
def test_values_and_gradient_are_those_of_autograd(shape, kind, tolerance):
    generator = torch.Generator().manual_seed(0)
    z = (1 + torch.randn(shape, generator=generator)).to(kind).requires_grad_()
    weights = torch.randn(2, shape[1], generator=generator)
    variance, mean = torch.var_mean(z.double(), [0, *range(2, z.dim())], correction=0)

    found, wanted = torch.stack(ChannelMoments.apply(z)), torch.stack([mean, variance + FLOOR])
    torch.testing.assert_close(found.double(), wanted, atol=min(tolerance, 1e-5), rtol=0)
    ours, theirs = (torch.autograd.grad((each * weights).sum(), z)[0] for each in (found, wanted))
    assert (ours - theirs).norm() <= tolerance * theirs.norm()

import numpy as np
import pytest
import scipy.ndimage
import torch
from hypothesis import given
from hypothesis import strategies as st

from fredlib import FredlibError
from fredlib.augment import FAMILIES, Augmentation, transform_each
from fredlib.runtime.randomness import stream


@pytest.mark.parametrize("family", FAMILIES)
def test_one_draw_transforms_batches_of_one_and_four_alike(family):
    x = torch.randn(4, 3, 12, 16, dtype=torch.float64, requires_grad=True)
    changed = False
    for seed in range(4):
        transform = Augmentation((family,)).draw(stream(seed))
        together = transform(x)
        torch.testing.assert_close(together, torch.cat([transform(each[None]) for each in x]))
        changed |= not torch.allclose(together, x)
    assert changed
    assert torch.autograd.gradcheck(transform, x, fast_mode=True)


@pytest.mark.parametrize("family", FAMILIES)
def test_unshared_draws_differ_between_images_and_spare_the_global_generator(family):
    x = torch.randn(1, 3, 16, 16).expand(16, -1, -1, -1)
    before = torch.get_rng_state()
    first, second = (Augmentation((family,))(x, stream(0)) for _ in range(2))
    assert torch.equal(first, second)
    assert len(first.unique(dim=0)) > 1
    assert torch.equal(before, torch.get_rng_state())


def test_crop_shifts_by_up_to_an_eighth_with_zero_fill():
    x = torch.rand(1, 1, 16, 24) + 1
    for uniform, shift in (([0.0, 0.999, 0], (2, -3)), ([0.5, 0.5, 0], (0, 0))):
        expected = scipy.ndimage.shift(x[0, 0].numpy(), shift, order=0)
        np.testing.assert_array_equal(FAMILIES["crop"](x, torch.tensor([uniform]))[0, 0], expected)


def test_cutout_zeroes_a_box_of_half_the_side_clipped_at_the_border():
    cut = FAMILIES["cutout"](torch.ones(2, 1, 28, 28), torch.tensor([[0.5, 0.5, 0], [0, 0, 0]]))
    assert (cut == 0).sum((1, 2, 3)).tolist() == [14 * 14, 7 * 7]


def test_rotation_is_rigid_and_at_most_fifteen_degrees():
    x = torch.rand(1, 1, 15, 21, dtype=torch.float64)
    expected = scipy.ndimage.rotate(x[0, 0], 15, reshape=False, order=1, mode="grid-constant")
    turned = FAMILIES["rotate"](x, torch.ones(1, 3, dtype=torch.float64))
    np.testing.assert_allclose(turned[0, 0], expected, atol=1e-12)


def test_names():
    assert str(Augmentation.parse(None, (1, 8, 8))) == "dsa"
    assert str(Augmentation.parse(None, (1, 8, 8, 8))) == "none"
    assert Augmentation.parse("crop, scale", (1, 8, 8)).families == ("crop", "scale")
    with pytest.raises(FredlibError, match="did you mean 'colour'"):
        Augmentation.parse("color", (1, 8, 8))
    with pytest.raises(FredlibError, match="needs 2-D images"):
        Augmentation.parse("dsa", (1, 64))


@given(
    family=st.sampled_from(list(FAMILIES)),
    shape=st.tuples(st.sampled_from([1, 3]), st.integers(2, 33), st.integers(2, 33)),
    drawn_for=st.sampled_from([1, 4]),
    seed=st.integers(0, 999),
)
def test_a_warp_has_its_familys_values_and_gradients(family, shape, drawn_for, seed):
    x = torch.randn(4, *shape, generator=stream(seed), requires_grad=True)
    transform = Augmentation((family,)).draw(stream(seed), drawn_for)
    results = [form(x) for form in (transform, transform.as_warp(shape[1:]))]
    gradients = [torch.autograd.grad(result.sin().sum(), x) for result in results]
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)
    torch.testing.assert_close(*gradients, atol=2e-4, rtol=0)


def test_warps_in_one_pass_equal_each_batch_augmented_alone():
    transforms = [Augmentation.parse("dsa", (3, 8, 8)).draw(stream(seed)) for seed in range(30)]
    batches = [torch.randn(1 + seed % 3, 3, 8, 8) for seed in range(30)]
    together = transform_each([each.as_warp((8, 8)) for each in transforms], batches)
    alone = [transform(batch) for transform, batch in zip(transforms, batches, strict=True)]
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)

import numpy as np
import pytest
import scipy.fft
import torch
from hypothesis import given
from hypothesis import strategies as st

import fredlib
from fredlib.masks import MASKS, Evidence, choose_mask
from fredlib.runtime.randomness import stream
from fredlib.transforms import make_transform

IMAGES = torch.randn(40, 3, 8, 10, generator=stream("images")).cumsum(2) + 3


def mask(rule, k, transform="dct", images=IMAGES):
    evidence = Evidence(
        make_transform(transform, images.shape[2:]),
        k,
        stream("mask"),
        images[:5],
        lambda: images.split(16),
        lambda: images.flip(2).diff(dim=2, prepend=images[:, :, :1]),
    )
    return choose_mask(rule, evidence).numpy()


def largest(scores, k):
    return scores >= np.sort(scores, axis=None)[-k]


@given(st.sampled_from(list(MASKS)), st.integers(1, 80), st.sampled_from(["dct", "dft-complex"]))
def test_every_rule_keeps_exactly_k(rule, k, transform):
    assert mask(rule, k, transform).sum() == k


def test_data_driven_rules_equal_numpy():
    spectra = scipy.fft.dctn(IMAGES.double().numpy(), axes=(2, 3), norm="ortho")
    assert (mask("variance", 12) == largest(spectra.var(0).sum(0), 12)).all()
    assert (mask("amplitude", 12) == largest(np.abs(spectra).mean((0, 1)), 12)).all()
    official = scipy.fft.dctn(IMAGES[:5].double().numpy(), axes=(2, 3)).mean(1).var(0)
    assert (mask("variance-few", 12, "dct-unnormalised") == largest(official, 12)).all()


def test_fixed_rules_are_bands_of_frequency():
    square = IMAGES[..., :8]
    ring = np.maximum(*np.indices((8, 8)))
    assert (mask("low-pass", 9, images=square) == (ring < 3)).all()
    assert (mask("high-pass", 15, images=square) == (ring == 7)).all()
    assert set(ring[mask("band-pass", 14, images=square)]) == {5, 6}
    assert (mask("band-stop", 50, images=square) == ~mask("band-pass", 14, images=square)).all()
    corners = mask("low-pass", 9, "dft", square)
    assert corners[np.ix_([0, 1, -1], [0, 1, -1])].all()


@pytest.mark.parametrize("rule", ["variance", "variance-few"])
def test_a_single_image_falls_back_to_amplitude(rule):
    assert (mask(rule, 9, images=IMAGES[:1]) == mask("amplitude", 9, images=IMAGES[:1])).all()


def test_gradient_mask_finds_a_class_cue_that_has_no_variance():
    y = torch.arange(200) % 2
    spectra = torch.zeros(200, 1, 8, 8)
    spectra[..., :3, :3] = 0.3 * torch.randn(200, 1, 3, 3)
    spectra[:, 0, 6, 6] = y - 0.5
    x = make_transform("dct", (8, 8)).inverse(spectra)
    options = {"k": 8, "steps": 0, "width": 32, "depth": 1}
    kept = {
        rule: fredlib.distill(((x, y), (x, y)), mask=rule, **options).parameterization.masks
        for rule in ("variance", "gradient")
    }
    assert kept["gradient"][:, 6, 6].all()
    assert not kept["variance"][:, 6, 6].any()

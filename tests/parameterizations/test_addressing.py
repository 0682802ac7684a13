import numpy as np
import pytest
import scipy.fft
import torch

import fredlib


def test_defaults_are_the_authors_cifar10_example(blobs):
    small = fredlib.distill(blobs((3, 32, 32), per_class=1), "addressing", init="noise", steps=0)
    stored = small.parameterization.stored
    assert stored["bases"].shape == (16, 3, 16, 16) and stored["addresses"].shape == (10, 115, 16)


def test_starts_from_the_best_low_rank_fit(blobs):
    data = blobs((1, 8, 8))
    small = fredlib.distill(data, "addressing", factor=1, bases=5, steps=0)
    real = fredlib.distill(data, "pixels", ipc=(640 - 320) // 50, steps=0).decode(True)[0]
    left_out = np.linalg.svd(real.flatten(1).numpy(), compute_uv=False)[5:]
    error = (small.decode(True)[0] - real).square().sum().item()
    assert error == pytest.approx((left_out**2).sum(), rel=1e-4)


def test_frequency_bases_use_only_the_frequencies_of_largest_variance(blobs):
    data = blobs((2, 8, 12))
    small = fredlib.distill(data, "addressing", domain="frequency", steps=2, width=8, real_batch=4)
    real = data.normalisation(data.train.x).numpy()
    variance = scipy.fft.dctn(real, axes=(2, 3), norm="ortho").var(0).sum(0)
    spectra = scipy.fft.dctn(small.decode(True)[0].numpy(), axes=(2, 3), norm="ortho")
    assert np.array_equal(abs(spectra).max((0, 1)) > 1e-4, variance > np.quantile(variance, 0.75))


def test_the_penalty_adds_the_gradient_of_the_norm(blobs, loop_for):
    data, gradients = blobs((1, 8, 8)), []
    for weight in (0.0, 0.5):
        loop = loop_for(
            data, "addressing", address_penalty=weight, real_batch=4, optimizer="sgd", lr=1e-3
        )
        start = loop.learnt["addresses"].detach().clone()
        loop.step(1)
        gradients.append(loop.state()["optimizer/addresses/momentum_buffer"])
    torch.testing.assert_close(gradients[1] - gradients[0], 0.5 * start / start.norm())

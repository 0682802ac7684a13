"""Winograd's convolution against the direct one in float64."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fredlib.networks.fast import native, winograd
from fredlib.networks.fast.convolution import convolve

pytestmark = pytest.mark.skipif(native.library() is None, reason="no C++ compiler")


def derivatives(function, x, w, g):
    """The output, both gradients, and the gradients of their squares."""
    x, w, g = (each.clone().requires_grad_() for each in (x, w, g))
    y = function(x, w)
    first = torch.autograd.grad(y, [x, w], g, create_graph=True)
    second = torch.autograd.grad(sum(each.square().sum() for each in first), [x, w, g])
    return [each.detach() for each in (y, *first, *second)]


def largest_error(count, channels, height, width):
    x, g = torch.randn(2, count, channels, height, width)
    w = torch.randn(channels, channels, 3, 3)
    assert winograd.applies(x, w, 1)
    ours = derivatives(lambda x, w: convolve(x, w, 1), x, w, g)
    exact = derivatives(
        lambda x, w: torch.conv2d(x, w, padding=1), *map(torch.Tensor.double, (x, w, g))
    )
    return max(float((a - b).abs().max() / b.abs().max()) for a, b in zip(ours, exact, strict=True))


@given(height=st.integers(4, 13), width=st.integers(4, 13), spare=st.integers(1, 3))
def test_any_size_of_image_and_batch(height, width, spare):
    count = winograd.FEWEST_TILES // ((height // 4) * (width // 4)) + spare
    assert largest_error(count, 64, height, width) < 5e-5


@pytest.mark.parametrize("channels", [128, 192])
def test_wider_layers(channels):
    assert largest_error(3, channels, 16, 14) < 5e-5


@pytest.mark.parametrize("flags", [["-march=haswell"], []])
def test_narrower_vectors(flags, monkeypatch, tmp_path):
    if (capability := torch.backends.cpu.get_cpu_capability()) != "AVX512":
        pytest.skip("the other tests already use them")
    monkeypatch.setitem(native._VECTOR_FLAGS, capability, flags)
    monkeypatch.setattr(native, "SOURCES", [s for s in native.SOURCES if s.stem == "winograd"])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    native.library.cache_clear()
    try:
        assert largest_error(5, 128, 9, 16) < 5e-5
    finally:
        native.library.cache_clear()


@pytest.mark.parametrize(
    ("x", "w", "padding"),
    [
        (torch.zeros(32, 64, 8, 8).double(), torch.zeros(64, 64, 3, 3).double(), 1),
        (torch.zeros(32, 64, 8, 8), torch.zeros(64, 64, 3, 3), 3),
        (torch.zeros(32, 64, 8, 8), torch.zeros(128, 64, 3, 3), 1),
        (torch.zeros(32, 96, 8, 8), torch.zeros(96, 96, 3, 3), 1),
        (torch.zeros(32, 64, 8), torch.zeros(64, 64, 3), 1),
    ],
)
def test_other_convolutions_go_to_the_backend(x, w, padding):
    assert not winograd.applies(x, w, padding)

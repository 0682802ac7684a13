"""Winograd's convolution against the direct one in float64."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fredlib.networks.fast import native, winograd
from fredlib.networks.fast.convolution import convolve
from fredlib.networks.fast.zoo import FastZoo
from fredlib.networks.zoo import ResNet18

pytestmark = pytest.mark.skipif(native.library() is None, reason="no C++ compiler")


def derivatives(function, x, w, g):
    """The output, both gradients, and the gradients of their squares."""
    x, w, g = (each.clone().requires_grad_() for each in (x, w, g))
    y = function(x, w)
    first = torch.autograd.grad(y, [x, w], g, create_graph=True)
    second = torch.autograd.grad(sum(each.square().sum() for each in first), [x, w, g])
    return [each.detach() for each in (y, *first, *second)]


def largest_error(count, channels, height, width, outputs=None, side=3, stride=1, coarse=False):
    def direct(x, w):
        return torch.conv2d(x, w, stride=stride, padding=side // 2)

    x = torch.randn(count, channels, height, width)
    w = torch.randn(outputs or channels, channels, side, side)
    g = torch.randn_like(direct(x, w))
    assert winograd.applies(x, w, side // 2, stride)
    ours = derivatives(lambda x, w: convolve(x, w, side // 2, stride, coarse), x, w, g)
    exact = derivatives(direct, *map(torch.Tensor.double, (x, w, g)))
    return max(float((a - b).abs().max() / b.abs().max()) for a, b in zip(ours, exact, strict=True))


@given(height=st.integers(4, 13), width=st.integers(4, 13), spare=st.integers(1, 3))
def test_any_size_of_image_and_batch(height, width, spare):
    count = winograd.FEWEST_TILES // ((height // 4) * (width // 4)) + spare
    assert largest_error(count, 64, height, width) < 5e-5


@pytest.mark.parametrize(("channels", "outputs"), [(32, 32), (32, 96), (192, 64)])
@pytest.mark.parametrize("side", [3, 5])
def test_other_widths_and_filters(channels, outputs, side):
    assert largest_error(3, channels, 16, 13, outputs, side) < 5e-5


@given(height=st.integers(8, 19), width=st.integers(8, 19), outputs=st.sampled_from([32, 96]))
def test_stride_two_on_odd_and_even_sides(height, width, outputs):
    count = winograd.FEWEST_TILES // ((height // 8) * (width // 8)) + 1
    assert largest_error(count, 64, height, width, outputs, stride=2) < 5e-5


@pytest.mark.parametrize(("count", "height", "width"), [(65, 8, 8), (11, 16, 24)])
def test_coarse_tiles_round_more_and_only_when_asked_for(count, height, width):
    fine, coarse = (largest_error(count, 64, height, width, 32, coarse=c) for c in (False, True))
    assert fine < 5e-5 and 2 * fine < coarse < 5e-4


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
        assert largest_error(5, 32, 9, 16, 64, 5) < 5e-5
        assert largest_error(17, 32, 9, 16, 64, stride=2) < 5e-5
        assert largest_error(33, 32, 8, 16, coarse=True) < 5e-4
    finally:
        native.library.cache_clear()


@pytest.mark.parametrize(
    ("x", "w", "padding"),
    [
        (torch.zeros(32, 64, 8, 8).double(), torch.zeros(64, 64, 3, 3).double(), 1),
        (torch.zeros(32, 64, 8, 8), torch.zeros(64, 64, 3, 3), 3),
        (torch.zeros(32, 64, 8, 8), torch.zeros(48, 64, 3, 3), 1),
        (torch.zeros(32, 3, 8, 8), torch.zeros(96, 3, 3, 3), 1),
        (torch.zeros(32, 64, 8), torch.zeros(64, 64, 3), 1),
    ],
)
def test_other_convolutions_go_to_the_backend(x, w, padding):
    assert not winograd.applies(x, w, padding)


@pytest.mark.parametrize(("count", "schemes"), [(64, {9, 10}), (32, {6, 9, 10})])
def test_a_resnets_blocks_have_the_gradient_of_stock_layers(count, schemes, monkeypatch):
    module, points, used = ResNet18((3, 16, 16), 4, width=32, depth=2), winograd._points, set()
    for name, weight in module.named_parameters():
        if name.endswith("bias"):
            weight.data += 8  # a ReLU that rounding switches would change the gradient by a jump
    monkeypatch.setattr(winograd, "_points", lambda *a: used.add(points(*a)) or points(*a))
    fast, weights = (
        FastZoo(module, count, half=False),
        dict(module.blocks.named_parameters("blocks")),
    )
    x, g = torch.randn(count, 32, 16, 16), torch.randn(count, 64, 8, 8)
    filters = [weight for weight in weights.values() if weight.dim() > 1]
    ours = torch.autograd.grad(fast._run(fast.module.blocks, weights, x, []), filters, g)
    expected = torch.autograd.grad(module.blocks(x), filters, g)
    assert used == schemes
    assert max((a - b).norm() / b.norm() for a, b in zip(ours, expected, strict=True)) < 5e-4


@pytest.mark.parametrize(("threads", "size"), [(1, 16), (2, 8)])
def test_one_thread_takes_two_chunks_whole(threads, size, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    fast = FastZoo(ResNet18((3, 8, 8), 2, width=8), 8, half=False)
    assert fast._chunk_size(16) == size and fast._chunk_size(64) == 8

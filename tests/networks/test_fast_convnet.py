"""The fast ConvNet against stock layers and plain autograd."""

import logging
import shutil
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given
from hypothesis import strategies as st

from fredlib.networks import NETWORKS, Architecture, ConvNet, FastConvNet, Network
from fredlib.networks.fast import fused, native, winograd
from fredlib.networks.fast.convolution import convolve
from fredlib.networks.fast.fused import norm_relu_pool
from fredlib.networks.fast.zoo import FastZoo
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import seeded

CPU = torch.device("cpu")
needs_compiler = pytest.mark.skipif(native.library() is None, reason="no C++ compiler")


def relative_error(ours, theirs):
    return float((ours - theirs).norm() / theirs.norm())


def passes(network, weights, x, y, v):
    x = x.clone().requires_grad_()
    features = network.features(weights, x)
    return {
        "features": features.detach(),
        "image gradient": torch.autograd.grad(features.square().sum(), x)[0],
        "stages": torch.cat(network.run_stages(network.frozen(weights), x.detach()), 1),
        **dict(zip(("loss", "gradient"), network.loss_and_gradient(weights, x, y), strict=True)),
        **dict(zip(("<v, g>", "Hv", "mixed"), network.gradient_vjp(weights, x, y, v), strict=True)),
    }


def errors(shape, dtype, width=32, half=False, count=5, coarse=False, chunk=1):
    module = ConvNet(shape, 3, width, 2).to(dtype)
    plain, fast = Network(module, CPU), FastConvNet(module, CPU, half, coarse)
    fast.chunk = chunk
    with seeded(0):
        weights = plain.initial_weights(0)
        weights += 0.05 * torch.randn_like(weights)  # so that scales are not 1, nor shifts 0
        inputs = weights, torch.randn(count, *shape, dtype=dtype), torch.arange(count) % 3
        v = torch.randn_like(weights)
    expected = passes(plain, *inputs, v)
    return {k: relative_error(ours, expected[k]) for k, ours in passes(fast, *inputs, v).items()}


@given(channels=st.integers(1, 3), sides=st.lists(st.integers(4, 9), min_size=1, max_size=3))
def test_equal_in_float64_for_any_shape(channels, sides):
    assert max(errors((channels, *sides), torch.float64).values()) < 1e-10


@pytest.mark.parametrize(
    ("shape", "width"), [((1, 28, 28), 128), ((3, 12, 20), 64), ((3, 9, 9), 8), ((4, 7, 11), 32)]
)
def test_equal_in_float32(shape, width):
    found = errors(shape, torch.float32, width, count=3)
    assert max(found.values()) < 2e-4, found


def test_bfloat16_is_close():
    found = errors((3, 16, 16), torch.float32, half=True)
    assert 1e-4 < found["features"] < 0.02
    assert max(found[name] for name in ("gradient", "image gradient", "Hv", "mixed")) < 0.25, found


@needs_compiler
def test_large_tiles_stand_in_for_bfloat16_and_round_far_less(monkeypatch):
    points, choose = [], winograd._points
    monkeypatch.setattr(winograd, "_points", lambda *a: points.append(choose(*a)) or points[-1])
    found = errors((1, 28, 28), torch.float32, half=True, count=16, coarse=True, chunk=16)
    assert 10 in points
    assert found["features"] < 1e-4
    assert max(found.values()) < 0.02, found  # a ReLU that rounds the other way moves a gradient


@needs_compiler
@pytest.mark.parametrize(
    ("engine", "has_amx", "shape", "coarse"),
    [
        ("fast", False, (3, 8, 8), True),
        ("fast", True, (3, 8, 8), False),
        ("fast", False, (1, 8, 8, 8), False),
        ("float32", False, (3, 8, 8), False),
    ],
)
def test_only_images_without_amx_take_large_tiles(monkeypatch, engine, has_amx, shape, coarse):
    monkeypatch.setattr("fredlib.runtime.hardware.has_bfloat16", lambda _: True)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: has_amx)
    assert Architecture(width=32).build(shape, 3, Hardware.of("cpu", engine)).coarse == coarse


@needs_compiler
@given(channels=st.integers(1, 4), height=st.integers(4, 11), width=st.integers(8, 13))
def test_the_fused_first_block_has_the_derivatives_of_stock_layers(channels, height, width):
    assert max(errors((channels, height, width), torch.float32, 64, count=2).values()) < 2e-3


@needs_compiler
def test_fused_layer_passes_numerical_checks_of_both_derivatives():
    shapes = ((2, 32, 5, 4), (32,), (32,))
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(norm_relu_pool, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(norm_relu_pool, inputs, fast_mode=True)


@needs_compiler
def test_fused_layer_survives_a_large_mean_and_passes_nan_on():
    z, scale, shift = torch.randn(2, 32, 8, 8) + 1000, torch.ones(32), torch.zeros(32)
    expected = F.avg_pool2d(F.relu(F.instance_norm(z.double())), 2)
    assert relative_error(norm_relu_pool(z, scale, shift), expected) < 1e-3
    z[0, 0, 0, 1] = torch.nan
    assert norm_relu_pool(z, scale, shift)[0, 0].isnan().all()


def test_convolution_passes_numerical_checks_of_both_derivatives():
    shapes = ((2, 2, 5, 4), (3, 2, 3, 3))
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradgradcheck(lambda x, w: convolve(x, w, 3), inputs, fast_mode=True)


@given(
    channels=st.sampled_from([1, 3, 64]), sides=st.lists(st.integers(2, 7), min_size=1, max_size=3)
)
@example(channels=64, sides=[2, 2, 2])
@example(channels=64, sides=[3, 4])
@example(channels=64, sides=[5, 7])
def test_bfloat16_convolution_kernels_are_right_for_small_inputs(channels, sides):
    x, w = torch.randn(6, channels, *sides).bfloat16(), torch.randn(32, channels, *[3] * len(sides))
    found = []
    for dtype in (torch.bfloat16, torch.float64):
        inputs = [each.bfloat16().to(dtype).requires_grad_() for each in (x, w)]
        y = convolve(*inputs, 3 if channels == 1 else 1)
        found.append((y.detach(), *torch.autograd.grad(y, inputs, y.detach())))
    assert all(relative_error(ours, exact) < 0.02 for ours, exact in zip(*found, strict=True))


def test_without_a_compiler_it_runs_eagerly_and_says_so_once(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("CXX", str(tmp_path / "no-such-compiler"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    native.library.cache_clear()
    try:
        with caplog.at_level(logging.WARNING):
            for shape in ((1, 8, 8), (3, 8, 8)):
                assert max(errors(shape, torch.float64).values()) < 1e-10
    finally:
        native.library.cache_clear()
    assert caplog.text.count("runs eagerly") == 1


def test_side_by_side_chunks_equal_chunks_in_turn_and_leave_the_thread_count():
    network, threads = FastConvNet(ConvNet((1, 8, 8), 3, 32), CPU), torch.get_num_threads()
    inputs = network.initial_weights(0), torch.randn(40, 1, 8, 8), torch.arange(40) % 3
    network.chunk, gradients = 2, []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            gradients.append(network.gradient(*inputs))
            assert torch.get_num_threads() == count
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(*gradients)


@needs_compiler
@pytest.mark.parametrize("first", [0, 1], ids=["images", "weights"])
def test_the_fused_first_block_can_be_differentiated_twice(first):
    module, found = ConvNet((3, 9, 10), 3, 64, 2), []
    x, y = torch.randn(4, 3, 9, 10, requires_grad=True), torch.arange(4) % 3
    for network in (FastConvNet(module, CPU), Network(module, CPU)):
        theta = network.initial_weights(0).requires_grad_()
        loss = F.cross_entropy(network.run_logits(network.split(theta), x), y)
        (gradient,) = torch.autograd.grad(loss, [x, theta][first], create_graph=True)
        found.append(torch.autograd.grad(gradient.square().sum(), [x, theta]))
    assert max(map(relative_error, *found)) < 2e-4


@needs_compiler
@pytest.mark.parametrize("name", ["alexnet", "vgg11", "resnet18"])
@pytest.mark.parametrize("width", [8, 32])
def test_the_fast_zoo_equals_stock_layers(name, width):
    module = NETWORKS[name]((3, 12, 10), 3, width, 3).double()
    plain = Network(module, CPU)
    weights = plain.initial_weights(0)
    weights += 0.05 * torch.randn_like(weights)
    x, v = torch.randn(3, 3, 12, 10, dtype=torch.float64), torch.randn_like(weights)
    expected = passes(plain, weights, x, torch.arange(3), v)
    found = passes(FastZoo(module, 2, half=False), weights, x, torch.arange(3), v)
    assert max(relative_error(found[key], expected[key]) for key in expected) < 1e-9
    inputs = weights.float(), x.float(), torch.arange(3)
    in_half = FastZoo(module.float(), 2, half=True).gradient(*inputs)
    assert 1e-4 < relative_error(in_half, expected["gradient"]) < 0.5


@needs_compiler
def test_a_library_that_was_cut_short_is_built_again(monkeypatch, tmp_path):
    whole, built = Path(native.library()._name), []
    (cut := tmp_path / "fredlib-kernels" / whole.name).parent.mkdir()
    cut.write_bytes(whole.read_bytes()[:5000])
    shutil.copy(whole.with_suffix(".sha256"), cut.parent)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(native, "compile_kernel", lambda to: built.append(shutil.copy(whole, to)))
    assert native.library.__wrapped__() and native.library.__wrapped__() and built == [cut]


def test_triton_falls_back_in_one_line_if_it_cannot_build(monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("Failed to find C compiler.\nMore lines")

    monkeypatch.setattr(fused, "_kernels", fail)
    assert not fused._triton_works.__wrapped__(CPU)
    assert caplog.messages[0].endswith("instead: Failed to find C compiler.")


@needs_compiler
@pytest.mark.parametrize(("hessian", "passes"), [(True, 2), (False, 0)])
def test_a_second_derivative_for_the_images_alone_skips_the_filters(monkeypatch, hessian, passes):
    network = Architecture(width=32, depth=2).build((3, 16, 16), 3, Hardware.of("cpu", "float32"))
    weights, x, y = network.initial_weights(0), torch.randn(8, 3, 16, 16), torch.arange(8) % 3
    v, calls, original = torch.randn_like(weights), [], winograd.weight_gradient
    expected = network.gradient_vjp(weights, x, y, v)[2]
    monkeypatch.setattr(winograd, "weight_gradient", lambda *a: calls.append(a) or original(*a))
    assert torch.equal(network.gradient_vjp(weights, x, y, v, hessian=hessian)[2], expected)
    assert len(calls) == passes

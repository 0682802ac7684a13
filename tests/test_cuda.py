"""The CUDA path against the CPU. Without a GPU these are skipped."""

import pytest
import torch

import fredlib
from fredlib.distillation import start_loop
from fredlib.networks import Architecture
from fredlib.runtime.hardware import Hardware

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("engine", ["plain", "float32", "fast"])
@pytest.mark.parametrize(
    "name", ["dm", "dc", "tm", "bptt", "cafe", "gp", "portable", "compact", "everyday"]
)
def test_each_loss_follows_the_cpu(name, engine, toy, tiny):
    on_gpu = fredlib.distill(toy(), device="cuda", engine=engine, steps=3, **tiny[name])
    on_cpu = fredlib.distill(toy(), engine="plain", steps=3, **tiny[name])
    assert on_gpu.losses == pytest.approx(on_cpu.losses, rel=0.15 if engine == "fast" else 0.03)


@pytest.mark.parametrize(
    "options",
    [
        *({"parameterization": name} for name in ("pixels", "pca", "idc", "haba", "addressing")),
        {"parameterization": "addressing", "domain": "frequency"},
        {"parameterization": "downsampled", "domain": "frequency"},
        *({"transform": name} for name in ("dft", "dft-complex", "db2")),
        *({"mask": name} for name in ("variance-few", "gradient")),
        *({"network": name} for name in ("alexnet", "vgg11", "resnet18", "vit")),
        {"init": "herding"},
        {"step_power": 0.5},
        {"bits": 8, "ipc": 4},
        {"zca": True},
    ],
    ids=str,
)
def test_each_way_to_store_follows_the_cpu(options, toy, tiny):
    options = tiny["dm"] | {"ipc": 8, "steps": 2} | options
    on_gpu = fredlib.distill(toy(), device="cuda", engine="float32", **options)
    on_cpu = fredlib.distill(toy(), engine="plain", **options)
    assert on_gpu.losses == pytest.approx(on_cpu.losses, rel=0.05)
    assert on_gpu.decode()[0].shape == on_cpu.decode()[0].shape


@pytest.mark.parametrize("name", ["kip", "rfad", "frepo", "elbo"])
def test_each_kernel_loss_follows_the_cpu(name, toy):
    options = {"loss": name, "points": 6, "steps": 3, "engine": "float32"}
    on_gpu, on_cpu = (fredlib.distill(toy(), device=d, **options) for d in ("cuda", "cpu"))
    assert on_gpu.losses == pytest.approx(on_cpu.losses, rel=0.03)


@pytest.mark.parametrize(
    "name", ["dm", "dc", "tm", "bptt", "gp", "portable", "compact", "everyday"]
)
def test_whole_steps_are_replayed_without_waiting(name, toy, tiny, posed, caplog):
    loop = start_loop(*posed(toy(), engine="fast", device="cuda", **tiny[name]))
    for _ in range(100):  # every kind of step is recorded and checked, which waits
        loop.step(200)
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in range(14):
            loop.step(200)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loop.check() and loop.runner.graphs and "failed its check" not in caplog.text


def test_compiled_training_is_right_and_quicker():
    network = Architecture(network="resnet18").build((3, 32, 32), 10, Hardware(device="cuda"))
    x, y = torch.randn(256, 3, 32, 32).cuda(), torch.arange(256).cuda() % 10
    network.expect_updates(10**6, x, y)
    assert network._compiled is not None


@pytest.mark.parametrize("network", ["convnet", "resnet18"])
def test_networks_on_streams_score_like_networks_in_turn(network, toy, caplog):
    small = fredlib.distill(toy(), "pixels", ipc=4, steps=0)
    options = {"network": network, "width": 32, "epochs": 40, "device": "cuda"}
    fast, plain = (fredlib.evaluate(small, toy(), engine=e, **options) for e in ("fast", "plain"))
    assert fast.mean == pytest.approx(plain.mean, abs=10) and "failed its check" not in caplog.text


def test_checkpoint_and_evaluation(toy, tiny, tmp_path):
    options = tiny["tm"] | {"device": "cuda", "steps": 3, "checkpoint": tmp_path / "run"}
    first, resumed = (fredlib.distill(toy(), **options) for _ in range(2))
    assert resumed.checksum == first.checksum
    scores = [
        fredlib.evaluate(first, toy(), protocol="quick", device=d).mean for d in ("cuda", "cpu")
    ]
    assert scores[0] == pytest.approx(scores[1], abs=10)

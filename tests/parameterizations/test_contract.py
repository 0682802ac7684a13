"""What every parameterization must do, beyond `fredlib.testing`."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

import fredlib
from fredlib.distillation.loop import Loop
from fredlib.parameterizations import PARAMETERIZATIONS
from fredlib.runtime.checkpoint import Checkpoint
from fredlib.runtime.randomness import seeded

METHODS = {
    **{
        name: {"parameterization": name}
        for name in PARAMETERIZATIONS
        if name not in ("latent", "rows")
    },
    "addressing-frequency": {"parameterization": "addressing", "domain": "frequency"},
    "addressing-noise": {"parameterization": "addressing", "init": "noise"},
    "downsampled-frequency": {"parameterization": "downsampled", "domain": "frequency"},
    "latent": {"parameterization": "latent", "code_size": 16},
}
SMALL = {"loss": "dm", "width": 8, "depth": 2, "real_batch": 8, "engine": "plain"}
every_method = pytest.mark.parametrize("method", METHODS)


def options_for(method, shape):
    if method != "latent":
        return METHODS[method]
    with seeded(0):
        generator = nn.Sequential(nn.Linear(16, np.prod(shape)), nn.Tanh(), nn.Unflatten(1, shape))
    return METHODS[method] | {"generator": generator}


@every_method
@pytest.mark.parametrize("shape", [(3, 9, 14), (2, 33), (1, 6, 7, 8)], ids=str)
def test_fits_its_budget_and_reloads(method, shape, blobs, tmp_path):
    small = fredlib.distill(blobs(shape), ipc=3, steps=1, **SMALL, **options_for(method, shape))
    small.save(tmp_path / "set.safetensors")
    loaded = fredlib.load_distilled(tmp_path / "set.safetensors")
    x, y = loaded.decode()
    assert x.shape[1:] == shape and torch.equal(x, small.decode()[0])
    assert torch.equal(y, torch.arange(10).repeat_interleave(len(x) // 10))
    _, in_file = fredlib.runtime.files.read_tensors(tmp_path / "set.safetensors", "fredlib")
    floats = sum(tensor.numel() for tensor in in_file.values() if tensor.is_floating_point())
    if method == "packed":  # its codes count in 32-bit words
        floats = (len(in_file["levels"]) + len(in_file["stream"])) // 4
    budget = 3 * 10 * np.prod(shape)
    assert budget / 2 < floats == small.numbers() <= budget


@every_method
@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(
    ipc=st.integers(1, 4),
    classes=st.integers(2, 5),
    shape=st.lists(st.integers(1, 9), min_size=1, max_size=3).map(lambda sides: (2, *sides)),
)
def test_any_budget_is_kept_or_refused(method, blobs, ipc, classes, shape):
    data = blobs(shape, classes, per_class=5)
    try:
        small = fredlib.distill(data, loss="dm", ipc=ipc, steps=0, **options_for(method, shape))
    except fredlib.FredlibError as refusal:
        assert any(cause in str(refusal) for cause in (f"ipc={ipc}", "factor=2", "at least 3"))
    else:
        assert small.numbers() <= ipc * classes * np.prod(shape)
        assert small.decode()[0].isfinite().all()


@every_method
def test_defaults_lower_the_loss(method, loop_for):
    data = fredlib.load_dataset("digits")
    loop = loop_for(data, real_batch=16, depth=2, augment="none", **options_for(method, data.shape))

    def on_unseen_networks():
        with torch.no_grad():
            return sum(loop.loss(*loop.parameterization.decode(), 1000 + i) for i in range(4))

    before = on_unseen_networks()
    for _ in range(20):
        loop.step(20)
    assert loop.check() and on_unseen_networks() < 0.95 * before


@every_method
def test_resumes_to_the_same_bytes(method, blobs, tmp_path, monkeypatch):
    data = blobs((1, 8, 8), classes=3)
    options = {"ipc": 5, "steps": 4, **SMALL, **options_for(method, data.shape)}
    unbroken, step, taken = fredlib.distill(data, **options), Loop.step, []

    def step_or_die(loop, steps):
        taken.append(loop.done)
        if taken == [0, 1, 2]:
            raise KeyboardInterrupt
        step(loop, steps)

    monkeypatch.setattr(Checkpoint, "due", lambda _: True)
    monkeypatch.setattr(Loop, "step", step_or_die)
    with pytest.raises(KeyboardInterrupt):
        fredlib.distill(data, checkpoint=tmp_path / "run", **options)
    resumed = fredlib.distill(data, checkpoint=tmp_path / "run", **options)
    assert taken == [0, 1, 2, 2, 3]
    assert resumed.to_bytes() == unbroken.to_bytes() and resumed.losses == unbroken.losses


@every_method
def test_a_step_reads_no_value_back(method, blobs, loop_for):
    """Meta tensors have no values, so whatever would make a GPU wait fails on them."""
    loop = loop_for(blobs((1, 8, 8)), **options_for(method, (1, 8, 8)))
    stored, problem, meta = loop.parameterization, loop.loss.problem, torch.device("meta")
    stored.stored = {
        name: tensor.detach().to(meta).requires_grad_(name in loop.learnt)
        for name, tensor in stored.stored.items()
    }
    problem.device, problem.normalisation = meta, problem.normalisation.to(meta)
    problem.network.device = meta
    if method == "latent":
        stored._generator.to(meta)
    if method in ("frequency", "addressing-frequency"):
        stored._positions = stored._positions.to(meta)
    if method == "packed":
        stored._units = stored._units.to(meta)
    x, _ = stored.decode()
    (x.sum() + stored.regularise(x, problem, 0)[0]).backward()
    assert all(stored.stored[name].grad is not None for name in loop.learnt)


@every_method
@pytest.mark.parametrize(
    "loss", [{"loss": "dc", "real_batch": 4}, {"loss": "bptt", "unroll": 2}], ids=["dc", "bptt"]
)
def test_composes_with_second_order_losses(method, loss, blobs):
    data = blobs((1, 8, 8), classes=3)
    options = {"ipc": 5, "width": 8, "depth": 2, **loss, **options_for(method, data.shape)}
    start, moved = (fredlib.distill(data, steps=n, **options).decode()[0] for n in (0, 1))
    assert moved.isfinite().all() and not torch.equal(start, moved)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"parameterization": "idc", "factor": 9}, "factor=9 shrinks"),
        ({"parameterization": "downsampled", "factor": 9}, "factor=9 shrinks"),
        ({"parameterization": "haba", "ipc": 1}, "least that fits is ipc=2"),
        ({"parameterization": "haba", "hallucinators": 20}, "least that fits is ipc=4"),
        ({"parameterization": "pca", "components": 8}, "needs 656 numbers.*raise ipc to 2"),
        ({"parameterization": "pca", "components": 65, "ipc": 50}, "more than the 64 values"),
        ({"parameterization": "addressing", "bases": 9, "factor": 1}, "need 666 numbers"),
        ({"parameterization": "addressing", "bases": 17}, "more than the 16 values"),
    ],
)
def test_refuses_a_budget_it_cannot_meet(options, cause):
    with pytest.raises(fredlib.FredlibError, match=cause):
        fredlib.distill("digits", steps=0, **options)


@pytest.mark.parametrize("method", ["idc", "haba", "addressing", "downsampled"])
def test_refuses_tables(method, blobs):
    with pytest.raises(fredlib.FredlibError, match="spatial axes"):
        fredlib.distill(blobs((12,)), method, steps=0)

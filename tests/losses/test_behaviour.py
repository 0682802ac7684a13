"""What users of other distillation code run into."""

import math

import pytest
import torch
from torch import nn

import fredlib
from fredlib import FredlibError
from fredlib.distillation import start_loop
from fredlib.losses import LOSSES
from fredlib.parameterizations import PARAMETERIZATIONS

IMAGE_LOSSES = ["dm", "dc", "tm", "bptt", "cafe", "gp"]


@pytest.fixture(scope="module")
def shirts_and_shoes():
    real = fredlib.load_dataset("fashion-mnist-sample").train
    few = real.take(torch.cat([(real.y == label).nonzero()[:16, 0] for label in (0, 7)]))
    return (few.x, few.y), (few.x, few.y)


@pytest.mark.parametrize("side", [8, 16, 32, 64])
@pytest.mark.parametrize("name", IMAGE_LOSSES)
def test_default_learning_rate_lowers_the_loss_at_any_size(
    name, side, shirts_and_shoes, posed, tiny
):
    data = fredlib.load_dataset(shirts_and_shoes, size=side)
    noisy = {
        "dc": {"steps": 60, "real_batch": 16, "outer_steps": 1},
        "bptt": {"steps": 40, "real_batch": 16},
    }
    options = tiny[name] | {"k": side * side // 2, "steps": 12, "depth": None} | noisy.get(name, {})
    plan, problem = posed(data, **options)

    def loss_on_unseen_draws(steps):
        x, y = fredlib.distill(data, **options | {"steps": steps}).decode(normalised=True)
        return sum(LOSSES[name](plan.loss, problem, 1)(x, y, n).item() for n in range(1000, 1008))

    assert loss_on_unseen_draws(options["steps"]) < loss_on_unseen_draws(0)


@pytest.mark.parametrize("name", IMAGE_LOSSES)
def test_fused_engine_follows_the_plain_one(name, toy, tiny):
    fused, plain = (
        fredlib.distill(toy(), engine=engine, steps=3, optimizer="sgd", lr=0.01, **tiny[name])
        for engine in ("float32", "plain")
    )
    assert fused.losses == pytest.approx(plain.losses, rel=1e-3)
    atol = 5e-4 if name == "cafe" else 1e-4  # its loss is the largest, and so are its steps
    torch.testing.assert_close(fused.decode()[0], plain.decode()[0], rtol=0, atol=atol)


@pytest.mark.parametrize("name", IMAGE_LOSSES)
@pytest.mark.parametrize(
    "stored", [name for name in PARAMETERIZATIONS if name not in ("latent", "rows")]
)
def test_every_parameterization_composes_with_every_loss(stored, name, toy, tiny):
    start, moved = (
        fredlib.distill(toy((3, 8, 8)), stored, ipc=5, steps=steps, synthetic_batch=4, **tiny[name])
        for steps in (0, 2)
    )
    assert moved.numbers() <= 5 * 3 * 192
    assert all(map(math.isfinite, moved.losses))
    assert not torch.equal(start.decode()[0], moved.decode()[0])


@pytest.mark.parametrize("name", IMAGE_LOSSES)
def test_own_module_works_and_is_left_untouched(name, toy, tiny):
    module = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 3))
    before = nn.utils.parameters_to_vector(module.parameters()).clone()
    options = tiny[name] | {"width": None, "depth": None}
    small = fredlib.distill(toy(), network=module, steps=2, **options)
    assert all(map(math.isfinite, small.losses))
    assert torch.equal(before, nn.utils.parameters_to_vector(module.parameters()))


def test_batchnorm_is_refused_with_the_reason(toy):
    module = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(144, 3))
    with pytest.raises(FredlibError, match=r"BatchNorm.*GroupNorm"):
        fredlib.distill(toy(), "pixels", "dm", network=module, steps=1)


@pytest.mark.parametrize("ipc", [3, 7, 100])
def test_dc_runs_at_any_budget(ipc, toy):
    small = fredlib.distill(toy(), "pixels", "dc", ipc=ipc, steps=2, width=8, depth=1)
    assert len(small.decode()[0]) == 3 * ipc
    assert all(map(math.isfinite, small.losses))


def test_divergence_names_step_and_cause_and_keeps_the_last_finite_set(toy, tiny):
    options = tiny["tm"] | {"init": "noise", "lr": 1e12}
    with pytest.raises(fredlib.Diverged, match=r"step 1 of 5.*lr \(1e\+12\)") as stopped:
        fredlib.distill(toy(), steps=5, **options)
    start = fredlib.distill(toy(), steps=0, **options)
    assert torch.equal(stopped.value.distilled.decode()[0], start.decode()[0])


@pytest.mark.parametrize("network", [{}, {"network": "vgg11", "width": 4, "depth": None}])
def test_learnt_step_size_stays_positive_and_finite(network, toy, tiny):
    options = tiny["tm"] | network | {"step_size_lr": 1.0}
    small = fredlib.distill(
        toy((1, 32, 32) if network else (1, 8, 8)), "pixels", steps=20, **options
    )
    assert 1e-3 <= small.recipe["lr"] < 0.1
    assert small.recipe["lr"] != pytest.approx(0.01)


def test_cafe_trains_its_network_and_replaces_it_when_accuracy_is_level(toy, posed, tiny):
    loop = start_loop(*posed(toy(), **tiny["cafe"] | {"inner_steps": 12}))
    loop.step(10), loop.step(10)
    assert len(loop.loss.state["accuracies"]) == 1
    for history, left in (([0.5] * 9 + [0.6], 10), ([0.5] * 9 + [0.52], 0)):
        loop.loss.state["accuracies"] = torch.tensor(history)
        loop.step(10)
        assert len(loop.loss.state["accuracies"]) == left

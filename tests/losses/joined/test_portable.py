import pytest
import torch
from torch import nn

import fredlib
from fredlib import testing
from fredlib.distillation.plan import Plan
from fredlib.losses.joined import Portable
from fredlib.losses.joined.kernels import look_with_moments
from fredlib.networks import Architecture
from fredlib.runtime.hardware import Hardware

SMALL = {"loss": "portable", "width": 8, "real_batch": 24, "fit_steps": 3}


def test_it_packs_its_set_and_gp_stores_frequencies():
    portable, gp = (Plan.from_options({"loss": name}).run for name in ("portable", "gp"))
    assert (portable.parameterization, gp.parameterization, gp.steps) == (
        "packed",
        "frequency",
        1000,
    )


def test_it_keeps_the_contract_through_every_turn(monkeypatch):
    monkeypatch.setattr(testing, "STEPS", 2 * len(Portable.ROUND) + 1)
    testing.check_loss("portable", lifetime=2, real_batch=12, fit_steps=2)


@pytest.mark.parametrize("shape", [(2, 33), (1, 6, 7, 8), (3, 3, 9)], ids=str)
def test_every_turn_takes_signals_volumes_and_thin_images(toy, shape):
    small = fredlib.distill(toy(shape, (9, 2, 1)), steps=7, synthetic_batch=5, **SMALL)
    assert small.decode()[0].isfinite().all() and len(small.losses) == 7


def test_its_moments_are_those_that_batchnorm_would_keep():
    network = Architecture(network="bn-cnn").build((1, 8, 8), 3, Hardware(engine="float32"), True)
    norms = [each for each in network.module.modules() if isinstance(each, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
    _, moments = look_with_moments(network, network.initial_weights(0), torch.randn(200, 1, 8, 8))
    for norm, (mean, variance) in zip(norms, moments, strict=True):
        torch.testing.assert_close(mean, norm.running_mean, atol=1e-5, rtol=1e-4)
        torch.testing.assert_close(variance, norm.running_var, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("term", ["statistics", "centres"])
def test_each_term_grows_when_the_set_leaves_the_real_data(posed, term):
    def cost(shift):
        values = []
        for weight in (0, 1):
            weights = {"statistics": 0, "centres": 0, term: weight}
            plan, problem = posed(
                fredlib.load_dataset("digits"), loss="portable", augment="none", **weights
            )
            x, y = problem.balanced_batch(20, 99)
            values.append(Portable(plan.loss, problem, 1)(shift(x), y, 2))
        return (values[1] - values[0]).item()

    wrong = {"statistics": lambda x: 2 * x + 1, "centres": lambda x: x.roll(20, 0)}[term]
    assert cost(wrong) > 4 * cost(lambda x: x) > 0

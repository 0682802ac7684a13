import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

import fredlib
from fredlib.losses.joined.softmax_fit import FIT_RATE, softmax_logits
from fredlib.runtime.randomness import stream


def by_autograd(own, theirs, labels, steps):
    kernel = own @ own.T
    size = kernel.diagonal().mean()
    rate = FIT_RATE / (size * (kernel / size).detach().norm())
    weights = velocity = torch.zeros_like(labels)
    for _ in range(steps):
        velocity = 0.9 * velocity + labels + 1 / 3 - (kernel @ weights).softmax(1)
        weights = weights + rate * velocity
    return theirs @ own.T @ weights


def outcome(function, examples, features, *more, dtype=torch.float64):
    own, theirs = (
        torch.randn(n, features, generator=stream(n), dtype=torch.float64)
        .to(dtype)
        .requires_grad_()
        for n in (examples, 50)
    )
    logits = function(own, theirs, F.one_hot(torch.arange(examples) % 3).to(dtype) - 1 / 3, *more)
    return logits.detach(), *torch.autograd.grad(logits.sin().sum(), [own, theirs])


@given(examples=st.integers(3, 30), features=st.integers(2, 12), steps=st.integers(1, 12))
def test_both_forms_equal_plain_autograd(examples, features, steps):
    ours = outcome(softmax_logits, examples, features, steps, False)
    torch.testing.assert_close(ours, outcome(by_autograd, examples, features, steps))


@pytest.mark.parametrize(("examples", "features"), [(300, 64), (300, 256), (100, 256)])
def test_bfloat16_factors_are_close(examples, features):
    ours = outcome(softmax_logits, examples, features, 50, True, dtype=torch.float32)
    for found, exact in zip(ours, outcome(by_autograd, examples, features, 50), strict=True):
        assert (found - exact).norm() < 0.05 * exact.norm()


@pytest.mark.parametrize(
    ("classes", "options", "moved"), [(30, {"class_batch": 20}, 20), (210, {}, 100)]
)
def test_a_step_takes_a_batch_of_classes(toy, classes, options, moved):
    data = toy(sizes=[2] * classes)
    start, after = (
        fredlib.distill(data, "pixels", "gp", steps=n, width=32, depth=1, **options).decode()[0]
        for n in (0, 1)
    )
    assert int((start != after).flatten(1).any(1).sum()) == moved

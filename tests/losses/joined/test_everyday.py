import numpy as np
import pytest
import torch
from torch import nn

import fredlib
from fredlib import testing
from fredlib.distillation import start_loop
from fredlib.distillation.plan import Plan
from fredlib.losses.joined import Everyday, terms
from fredlib.runtime.randomness import stream

SMALL = {"width": 8, "teacher_steps": 2}


def test_it_is_the_default_and_frequency_options_still_store_frequencies():
    default, masked = (Plan.from_options(options) for options in ({}, {"k": 49}))
    assert (default.run.loss, default.run.parameterization) == ("everyday", "packed")
    assert (masked.run.loss, masked.run.parameterization) == ("everyday", "frequency")
    assert (default.storage.init, masked.storage.init) == ("blends", "random")


def test_it_keeps_the_contract_through_every_turn(monkeypatch):
    monkeypatch.setattr(testing, "STEPS", len(Everyday.ROUND) + 2)
    testing.check_loss("everyday", teacher_steps=2, ipc=3, synthetic_batch=2)


@pytest.mark.parametrize("shape", [(5,), (2, 33), (1, 6, 7, 8), (3, 3, 9)], ids=str)
def test_every_turn_takes_tables_signals_volumes_and_thin_images(toy, shape):
    steps = len(Everyday.ROUND)
    small = fredlib.distill(toy(shape, (19, 12, 2)), loss="everyday", steps=steps, **SMALL)
    assert small.decode()[0].isfinite().all() and len(small.losses) == steps


@pytest.mark.parametrize(
    ("options", "rows", "images"),
    [({}, 300, 40), ({}, 30, 10), ({"bytes": 6000}, 300, 50), ({"images": 70}, 30, 70)],
)
def test_the_count_follows_the_bytes_and_the_data_unless_it_is_given(toy, options, rows, images):
    """A class's budget is 1,600 bytes. An image gets at least 40, and three real ones."""
    small = fredlib.distill(toy((1, 20, 20), [rows] * 3), steps=0, **options)
    assert small.settings["images"] == images


def test_a_step_costs_the_same_for_any_number_of_classes_and_images(toy, posed):
    for classes, images in ((10, 50), (40, 200)):
        plan, problem = posed(toy(sizes=[3] * classes), **SMALL)
        draws = Everyday(plan.loss, problem, 1).draw(0, classes * images)
        assert (len(draws.synthetic.rows), len(draws.real.rows)) == (500, 300)
        assert draws.synthetic.rows.unique().numel() == 500
        assert (draws.synthetic.rows // images).equal(draws.labels[draws.synthetic.classes])


@pytest.mark.parametrize("seed", range(3))
def test_the_spreads_are_their_formula(seed):
    own, real = (torch.randn(count, 6, generator=stream(seed, count)) for count in (12, 20))
    views = terms.Views(terms.View(own, None, []), terms.View(real, None, []), range(4), None, None)
    gaps = [np.std(x.view(4, -1, 6).numpy(), axis=1, ddof=1) for x in (own, real)]
    wanted = np.mean((gaps[0] - gaps[1]) ** 2) / real.numpy().var(0).mean()
    assert terms.spreads(views).item() == pytest.approx(wanted, rel=2e-3)


def test_a_rare_class_pulls_as_hard_as_a_common_one(toy, posed):
    plan, problem = posed(toy(sizes=(400, 20)), augment="none", **SMALL)
    loop = start_loop(plan, problem)
    draws = loop.loss.draw(0, len(loop.parameterization.examples()))
    assert problem.train.y[draws.real.rows].bincount().tolist() == [30, 30]
    assert draws.synthetic.classes.bincount().unique().numel() == 1


@pytest.mark.parametrize(("sizes", "weight"), [((20, 15), 0), ((30, 20), 1), ((400, 20), 1)])
def test_only_unequal_classes_add_the_fit(toy, sizes, weight):
    def losses(**options):
        return fredlib.distill(toy(sizes=sizes), steps=2, **SMALL, **options).losses

    assert losses() == losses(shares=weight) != losses(shares=1 - weight)


def test_the_fit_favours_a_large_class_threefold_at_most(toy, posed):
    plan, problem = posed(toy(sizes=(300, 150, 5)), **SMALL)
    _, fit = Everyday(plan.loss, problem, 1).turns[0].terms[-1]
    assert fit.class_weights.tolist() == [300, 150, 100]


def test_a_rare_class_keeps_its_accuracy():
    digits = fredlib.load_dataset("digits")
    (train, test), common, rare = (digits.train, digits.test), 3, 8
    x = torch.cat([train.x[train.y == common], train.x[train.y == rare][:12]])
    tested = (test.y == common) | (test.y == rare)
    data = (x, [0] * (len(x) - 12) + [1] * 12), (test.x[tested], (test.y[tested] == rare).long())

    def recall(steps):
        small = fredlib.distill(data, steps=steps, ipc=4, width=32, teacher_steps=20)
        network = nn.Sequential(nn.Flatten(), nn.Linear(64, 2))
        found = fredlib.evaluate(
            small, data, network=network, networks=1, epochs=100, augment="none"
        )
        return found.class_accuracies[0][1]

    assert recall(40) >= min(recall(0), 90) - 5


@pytest.mark.parametrize(
    ("options", "updates"),
    [({}, 1000), ({"steps": 50}, 50), ({"minutes": 2}, 300), ({"steps": 5, "teacher_steps": 9}, 9)],
)
def test_a_short_run_has_briefly_trained_teachers(options, updates):
    assert Plan.from_options(options).loss.teacher_steps == updates

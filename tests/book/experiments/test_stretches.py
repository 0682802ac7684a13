import shutil

import pytest

import fredlib
from fredbook.experiments import (
    Distillation,
    Records,
    Stretch,
    StretchTrial,
    costs,
    distilled_set,
    from_spec,
)
from fredlib.distillation.loop import Loop

OPTIONS = {"loss": "dm", "steps": 6, "width": 32, "real_batch": 4}


def test_stretches_take_each_step_once_and_lead_to_the_unbroken_run(book, tmp_path, monkeypatch):
    whole, taken, step = fredlib.distill("digits", **OPTIONS), [], Loop.step
    monkeypatch.setattr(Loop, "step", lambda loop, n: (taken.append(loop.done), step(loop, n)))
    found = Records(mode="publish")(Stretch("digits", [0, 1, 4], **OPTIONS))
    assert distilled_set(found).settings["steps"] == 4
    assert distilled_set(found).losses == pytest.approx(whole.losses[:4], rel=1e-3)
    checkpoint = shutil.copy(found.file(".checkpoint"), tmp_path / "mine.checkpoint")
    assert fredlib.distill("digits", checkpoint=checkpoint, **OPTIONS).checksum == whole.checksum
    assert taken == [0, 1, 2, 3, 4, 5]


def test_a_trial_from_a_list_scores_the_paused_set(book):
    protocol = {"networks": 1, "epochs": 2}
    trial = from_spec(StretchTrial(Stretch("digits", [2], **OPTIONS), **protocol).spec())
    paused = fredlib.distill("digits", until=2, **OPTIONS)
    found = Records()(trial)
    assert found["set_checksum"] == paused.checksum
    assert found["mean"] == fredlib.evaluate(paused, "digits", **protocol).mean


def test_a_stretch_costs_only_its_own_steps():
    third = costs.estimate([Stretch("digits", [1, 3], **OPTIONS)]).flop
    assert 3 * third == pytest.approx(costs.estimate([Distillation("digits", **OPTIONS)]).flop)


@pytest.mark.parametrize("stops", [[], [2, 1], [1, 1], [7], [-1], [1.5], 3, "12"])
def test_stops_outside_the_schedule_are_refused(stops):
    with pytest.raises(fredlib.FredlibError, match="stops must be"):
        Stretch("digits", stops, **OPTIONS)


@pytest.mark.parametrize("until", [-1, 1.5, "2"])
def test_a_pause_must_come_after_a_whole_number_of_steps(until):
    with pytest.raises(fredlib.FredlibError, match="until must be"):
        fredlib.distill("digits", until=until, **OPTIONS)

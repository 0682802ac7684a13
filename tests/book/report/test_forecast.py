import re

import pytest

from fredbook.experiments import Distillation, Records, Spectrum, Trial, forecast
from fredbook.experiments.recorder import LISTING
from fredbook.experiments.records import runs_folder
from fredlib import FredlibError
from fredlib.runtime import progress

RUN = Distillation("digits", loss="dm", steps=2, width=8, real_batch=4)


def test_a_forecast_comes_first_and_only_when_something_is_missing(capsys):
    asked, steps = {"score": [Trial(RUN, networks=1, epochs=1)]}, progress.steps
    found = Records(device="auto").all(asked)
    assert len(found["score"][0]["accuracies"]) == 1 and progress.steps is steps
    assert "Runs to compute: 2. In all they should take" in capsys.readouterr().out
    assert Records().all(asked) == found
    assert capsys.readouterr() == ("", "")


def test_missing_data_stops_everything_before_the_first_run():
    with pytest.raises(FredlibError, match="data is missing: breastmnist, ionosphere"):
        Records("quick").all([RUN, Spectrum("breastmnist"), Spectrum("ionosphere")])
    assert not runs_folder().exists()


def test_listing_computes_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv(LISTING, str(tmp_path / "list"))
    assert [each.results for each in Records().all([RUN, Trial(RUN)])] == [{}, {}]
    assert len((tmp_path / "list").read_text().splitlines()) == 2


def test_a_forecast_follows_the_settings_or_gives_no_number(monkeypatch):
    monkeypatch.setattr(forecast, "training_rate", lambda device: 1e10)

    def said(*experiments):
        return forecast._time(list(experiments), Records())

    short, long = (Distillation("mnist", loss="dm", steps=steps) for steps in (1000, 10_000))
    hours = [float(re.search(r"([\d.]+) hours", said(run))[1]) for run in (short, long)]
    assert hours[1] == pytest.approx(10 * hours[0], rel=0.02)
    assert not re.search(r"\d|minute|hour", said(Spectrum("mnist")))
    assert "1 of them cannot be forecast" in said(long, Spectrum("mnist"))

import pytest

import fredlib
from fredbook.experiments import Distillation, Records, Robustness, Trial, over_seeds, seed_means

OPTIONS = {"loss": "dm", "steps": 2, "width": 32, "real_batch": 4}
PROTOCOL = {"networks": 2, "epochs": 2}
RUN = Distillation("digits", seed=5, **OPTIONS)


def test_each_repeat_distils_anew_and_the_first_is_the_trial_itself(book):
    trials = over_seeds({"dm": Trial(RUN, **PROTOCOL)}, 2)
    assert trials["dm"][0].name() == Trial(RUN, **PROTOCOL).name()
    sets = [fredlib.distill("digits", seed=seed, **OPTIONS) for seed in (5, 6)]
    expected = [fredlib.evaluate(small, "digits", **PROTOCOL).mean for small in sets]
    assert seed_means(Records().all(trials))["dm"] == pytest.approx(expected)


def test_only_the_seed_changes_whatever_the_kind_of_trial():
    first, second = over_seeds(Robustness(RUN.coreset("random"), images=30, **PROTOCOL), 2)
    expected = first.settings()
    expected["distillation"]["seed"] = 6
    assert isinstance(second, Robustness) and second.settings() == expected


def test_a_distillation_is_refused():
    with pytest.raises(fredlib.FredlibError, match="only a trial"):
        over_seeds([RUN], 2)

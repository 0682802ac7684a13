import dataclasses

import numpy as np
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score, recall_score

import fredlib
from fredbook.experiments import Distillation, Records
from fredbook.experiments.uses import Report, recorded_report
from fredlib.evaluation import rivals
from fredlib.evaluation.leads import Outcome
from fredlib.evaluation.rivals import affordable_per_class
from fredlib.evaluation.scores import Evaluation, Score


def test_class_scores_equal_scikit_learns():
    outputs, y = torch.randn(200, 4), torch.randint(7, (200,)).clamp(max=2)
    found = Evaluation.of([Score.of(outputs, y)], {})
    recall = 100 * recall_score(y, outputs.argmax(1), labels=[0, 1, 2], average=None)
    assert found.class_accuracies == [pytest.approx([*recall, None])]
    with pytest.warns(UserWarning, match="classes not in y_true"):
        assert found.balanced == pytest.approx(
            [100 * balanced_accuracy_score(y, outputs.argmax(1))]
        )


@pytest.fixture(scope="module")
def digits():
    return fredlib.load_dataset("digits")


@pytest.fixture(scope="module")
def found(digits):
    small = fredlib.distill(digits, loss="dm", ipc=2, steps=1, width=8)
    return fredlib.compare(small, digits, networks=2, epochs=4)


def test_images_meet_the_codec_in_equal_bytes_and_equal_updates(found, digits):
    ours, codec, full = (int(row["Bytes"].replace(",", "")) for row in found.rows())
    assert found.rows()[1]["Set"] == "AVIF images" and 0.85 * ours < codec <= ours
    assert full == 1437 * 64 * 4

    def updates(key):
        settings = found.networks["convnet"][key].settings
        return settings["epochs"] * -(-found.sets[key].examples // settings.get("batch", 256))

    assert updates("distilled") <= updates("equal bytes") < 2 * updates("distilled")
    chance, *rows = found.network_rows()
    assert chance["Distilled"] == f"{100 * digits.test.y.bincount().max() / 360:.1f} (10.0)"
    assert [row["Network"] for row in rows] == ["convnet", "lenet", "bn-cnn"]


def test_the_full_data_are_a_reference_however_brief_the_protocol(found):
    assert found.full.mean > 30 + max(found.distilled.mean, found.random.mean)


def test_records_agree_with_the_library(found, caplog):
    record, protocol = Records("quick"), {"networks": 2, "epochs": 4}
    run = Distillation("digits", loss="dm", ipc=2, steps=1, width=8)
    assert str(recorded_report(record, Report(run, **protocol))) == str(found)
    assert "The report will take about" in caplog.text


def test_the_codecs_count_is_the_best_on_validation_data(digits):
    blind = dataclasses.replace(digits, test=None)
    seen = {}

    def judge(candidate, tuning):
        assert len(tuning.train) + len(tuning.test) == len(digits.train)
        seen[candidate.parameterization.settings.ipc] = len(seen) == 1
        return len(seen) == 2

    assert seen[rivals.best_codec_count(blind, 3_000, judge)]
    assert rivals.best_codec_count(blind, 100, judge) is None


def test_the_verdict_names_the_outcome_in_each_model(found):
    good, bad = found.full, found.networks["convnet"]["equal count"]
    good = Evaluation(good.accuracies * 2, {}, good.class_accuracies * 2, good.hits * 2)
    bad = dataclasses.replace(bad, accuracies=[30, 30], class_accuracies=[[30] * 10] * 2, hits=[])
    ahead = {"distilled": good, "equal bytes": bad, "equal count": bad}
    networks = {"convnet": ahead, "lenet": ahead | {"equal count": good}}
    verdict = dataclasses.replace(found, networks=networks).verdict()
    assert verdict.startswith("Distillation beat real images in an AVIF file of equal bytes.")
    assert "as many random examples: a win in convnet; undecided in lenet." in verdict


def test_noise_wins_nothing_and_copies_are_stated():
    x, y = np.random.default_rng(0).normal(size=(300, 8)).astype("f4"), np.arange(300) % 10 // 7
    data = fredlib.load_dataset(((x[:205], y[:205]), (x[200:], y[200:])))
    small = fredlib.distill(data, steps=0)
    found = fredlib.compare(small, data, protocol="quick")
    assert found.outcome() not in (Outcome.WIN, Outcome.ONE_MEASURE)
    assert "make up 5 of the 100 test examples" in found.verdict()
    alone = fredlib.evaluate(small, data, networks=1, epochs=1)
    assert alone.as_json()["copies"] == 5 and str(alone).endswith("training examples: 5")


def test_a_small_class_is_not_charged_for_its_repeats():
    sizes = {"class_sizes": [95, 5], "example_bytes": 10}
    assert [affordable_per_class(size, sizes) for size in (1, 80, 400, 10**6)] == [1, 4, 35, 95]

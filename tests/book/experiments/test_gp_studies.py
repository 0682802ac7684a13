import numpy as np
import pytest
import torch
from sklearn.kernel_ridge import KernelRidge

import fredlib
from fredbook.experiments import Distillation, Records, Trial, distilled_set
from fredbook.experiments.gp import Coresets, PapersCoresets, PapersLD, PointSets, Race, as_printed
from fredbook.experiments.gp.speed import seconds_to
from fredbook.experiments.gp.tables import plain_coreset, resplit

LATENT = {"parameterization": "latent", "latent_size": 4, "autoencoder_epochs": 1}


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "elbo", "k": 16, "parameterization": "frequency", "ipc": 2},
        {"loss": "elbo", "points": 20, "start": "greedy"},
        {"loss": "elbo", "points": 20, "start": "random", **LATENT},
        {"loss": "kip", "points": 20},
        {"loss": "rfad", "points": 20, "feature_width": 8},
        {"loss": "frepo", "k": 16, "ipc": 2, "width": 8, "depth": 1},
    ],
)
def test_a_kernel_loss_has_its_own_start_and_baselines_of_its_size(options):
    record, run = Records("quick"), Distillation("digits", steps=1, real_batch=20, **options)
    start = fredlib.distill("digits", steps=0, real_batch=20, **options)
    assert torch.equal(distilled_set(record(run.untrained())).decode()[0], start.decode()[0])
    pixels = record(run.as_pixels())
    assert pixels["examples"] == record(run.coreset("random"))["examples"] == 20
    assert pixels["resolved"]["loss"] == options["loss"]
    assert "latent_size" not in pixels["resolved"]
    assert len(record(Trial(run.untrained(), networks=1, epochs=1))["accuracies"]) == 1


def test_a_plain_coreset_is_kernel_ridge_regression_on_its_own_labels():
    data = resplit(fredlib.load_dataset("breast-cancer"), seed=1)
    start = fredlib.distill(data, loss="elbo", points=4, steps=0, start="random", lengthscale=5.0)
    rows = data.train.take(torch.arange(30))
    theirs = KernelRidge(alpha=0.1, kernel="rbf", gamma=1 / 50)
    theirs.fit(data.normalisation(rows.x), np.eye(2)[rows.y] - 0.5)
    ours = plain_coreset(start, rows).predict(data.test.x).mean
    np.testing.assert_allclose(ours, theirs.predict(data.normalisation(data.test.x)), atol=1e-4)


def test_studies_report_what_the_public_interface_gives():
    options = {"loss": "elbo", "points": 10, "start": "random"}
    record, data = Records("quick"), fredlib.load_dataset("digits")
    sets = record(PointSets("digits", options | {"steps": 4}, seeds=1, epochs=5, tuning=True))
    race = record(Race("digits", {"GPD": options | {"marks": [0, 2, 4]}}))["GPD"]
    data = data.for_tuning()
    small = fredlib.distill(data, steps=4, **options)
    gp = fredlib.evaluate(small, data, model="gp").mean
    assert sets["gp"][0] == race["accuracy"][-1] == pytest.approx(gp, abs=1e-3)
    network = fredlib.evaluate(small, data, networks=1, epochs=5).mean
    assert sets["soft"][0] == pytest.approx(network, abs=1e-3)


def test_the_time_to_an_accuracy_counts_the_autoencoder_only_if_asked():
    curve = {"seconds": [1, 2, 4], "accuracy": [50, 80, 70], "autoencoder_seconds": 10}
    assert [seconds_to(curve, level) for level in (50, 60, 80, 81)] == [11, 12, 12, np.inf]
    assert seconds_to(curve, 60, autoencoder=False) == 2


def test_the_papers_ld_is_one_call_of_distill_on_the_first_images(monkeypatch):
    monkeypatch.setattr(as_printed, "TRAINING_IMAGES", 300)
    short = {"autoencoder_epochs": 2, "gp_epochs": 2, "network_epochs": 5, "batch": 100}
    found = Records("quick")(PapersLD("digits", 10, latent_size=8, seeds=2, **short))
    data = fredlib.load_dataset("digits")
    data = fredlib.Dataset("first", data.train.take(torch.arange(300)), data.test, data.classes)
    options = {"inference": "svgp", "optimizer": "constant-adam", "lr": 0.03, "real_batch": 100}
    options |= {"latent_size": 8, "autoencoder": "relu", "autoencoder_epochs": 2, "start": "dpp"}
    small = fredlib.distill(data, "latent", "elbo", points=10, steps=6, **options)
    assert found["gp"][0] == pytest.approx(fredlib.evaluate(small, data, model="gp").mean, abs=1e-3)
    assert found["model"][0] == small.fit.model != found["model"][1]


def test_the_controls_of_ld_never_see_the_test_split(monkeypatch):
    scored, train = [], fredlib.load_dataset("digits").train
    monkeypatch.setattr(as_printed, "network_accuracy", lambda *given: scored.append(given) or 0)
    short = {"autoencoder_epochs": 1, "linear_epochs": 1, "gp_epochs": 1, "batch": 25_000}
    found = Records("quick")(as_printed.PapersLDControls("digits", 10, 8, seeds=1, **short))
    sets = {name: small for name, (small, *_) in zip(found.results, scored, strict=True)}
    for _, data, *_ in scored:
        assert torch.equal(torch.cat([data.train.x, data.test.x]), train.x)
        assert len(data.test) == pytest.approx(len(train) / 6, abs=1)
    assert [len(sets[name].decode()[0]) for name in ("unmoved", "tenfold")] == [10, 100]
    assert [sets[name].fit.model["encoder"] for name in ("recipe", "linear")] == ["relu", "linear"]
    sharp, usual = (sets[name].soft_labels() for name in ("temperature 0.1", "recipe"))
    torch.testing.assert_close(sharp, (5 * usual.log()).softmax(1))


def test_the_papers_coresets_are_scored_as_ours_are():
    record, short = Records("quick"), {"repeats": 1, "steps": 2, "epochs": 3}
    theirs = record(PapersCoresets("breast-cancer", 4, **short))
    ours = record(Coresets("breast-cancer", 4, **short))
    for model in ("gp", "network"):
        assert list(theirs[model]) == ["random", "dpp", "rbf"]
        assert all(theirs[model][name] == ours[model][name] for name in ("random", "dpp"))

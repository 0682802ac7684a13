import json

import numpy as np
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.kernel_ridge import KernelRidge

import fredlib
from fredbook.synthetic import waves
from fredlib import FredlibError, distill, evaluate
from fredlib.cli import main
from fredlib.distillation import package, start_loop
from fredlib.gp.kernels import gram, make_kernel

RUNS = {
    "collapsed": {"loss": "elbo", "points": 6},
    "svgp": {"loss": "elbo", "points": 6, "inference": "svgp"},
    "laplace": {"loss": "elbo", "points": 6, "kernel": "laplace", "start": "random"},
    "ntk": {"loss": "elbo", "points": 6, "kernel": "ntk", "start": "greedy"},
    "latent": {"loss": "elbo", "points": 6, "parameterization": "latent", "latent_size": 4},
    "frequency": {"loss": "elbo", "parameterization": "frequency", "k": 16},
    "kip": {"loss": "kip", "points": 6, "learn_labels": True},
    "rfad": {"loss": "rfad", "points": 6, "feature_width": 16},
    "frepo": {"loss": "frepo", "points": 6, "width": 16, "depth": 1, "pool": 2, "lifetime": 3},
}


@pytest.fixture(scope="module")
def cancer():
    return fredlib.load_dataset("breast-cancer")


@pytest.mark.parametrize("name", RUNS)
def test_the_loss_falls_and_the_file_holds_everything(toy, tmp_path, name):
    data = toy()
    small = distill(data, steps=25, engine="plain", **RUNS[name])
    assert np.mean(small.losses[-5:]) < np.mean(small.losses[:5])
    small.save(tmp_path / "set")
    loaded = fredlib.load_distilled(tmp_path / "set")
    assert loaded.to_bytes() == small.to_bytes()
    width = 16 if loaded.recipe["network"] == "convnet" else None
    if name != "frepo":
        assert evaluate(loaded, data, model="gp").mean > 70
    assert (
        evaluate(
            loaded, data, networks=1, epochs=40, augment="none", width=width, engine="plain"
        ).mean
        > 60
    )


@pytest.mark.parametrize("name", ["collapsed", "svgp", "latent", "kip", "rfad", "frepo"])
def test_a_resumed_run_gives_the_same_file(toy, posed, name):
    data = toy()
    plan, problem = posed(data, engine="plain", steps=8, real_batch=30, **RUNS[name])
    whole, resumed = start_loop(plan, problem), start_loop(plan, problem)
    for step in range(8):
        if step == 3:
            resumed.load_state({name: tensor.clone() for name, tensor in whole.state().items()})
        for loop in (whole, resumed) if step >= 3 else (whole,):
            loop.step(8)
            assert loop.check()
    assert package(plan, data, whole).to_bytes() == package(plan, data, resumed).to_bytes()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("collapsed", 2.0432),
        ("svgp", 6.7797),
        ("laplace", 3.8929),
        ("ntk", 1.7004),
        ("entk", 1.6897),
        ("latent", -0.42397),
        ("kip", 0.02956),
        ("rfad", 0.1367),
        ("frepo", -0.18608),
    ],
)
def test_results_are_those_of_the_current_revision(toy, name, expected):
    """If this fails on purpose, raise the loss's `revision` and make its records again."""
    options = RUNS.get(name) or RUNS["collapsed"] | {"kernel": name}
    options = options | ({"start": "random"} if options["loss"] == "elbo" else {})
    assert distill(toy(), steps=4, engine="plain", **options).losses[-1] == pytest.approx(
        expected, rel=2e-3
    )


def test_with_every_row_as_a_point_the_set_is_the_exact_gp():
    data = waves(2, 0, rows=25, test_rows=10)
    small = distill(data, loss="elbo", points=25, steps=0, variance=True, lengthscale=0.8)
    kernel = ConstantKernel(1.0) * RBF(0.8)
    theirs = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None, normalize_y=True)
    theirs.fit(data.normalisation(data.train.x), data.train.y)
    mean, std = theirs.predict(data.normalisation(data.test.x), return_std=True)
    ours = small.predict(data.test.x)
    np.testing.assert_allclose(ours.mean, mean, atol=1e-3)
    np.testing.assert_allclose(ours.variance, std**2, atol=1e-3)
    assert small.numbers() == 25 * (2 + 1 + 25)


def test_kip_is_scikit_learns_kernel_ridge_regression(toy):
    data = toy()
    start, run = (distill(data, loss="kip", points=6, steps=steps) for steps in (0, 1))
    z, y = start.decode(normalised=True)
    kernel, x = (
        make_kernel("ntk", 8.0, bias=0.1).requires_grad_(False),
        data.normalisation(data.train.x),
    )
    support, coded = gram(kernel, z.flatten(1)).numpy(), np.eye(3) - 1 / 3
    ridge = KernelRidge(alpha=1e-6 * support.trace() / 6, kernel="precomputed").fit(
        support, coded[y]
    )
    expected = ridge.predict(gram(kernel, x.flatten(1), z.flatten(1).double()))
    np.testing.assert_allclose(start.predict(data.train.x).mean, expected, atol=1e-4)
    error = np.square(expected - coded[data.train.y]).mean() / 2
    assert run.losses[0] == pytest.approx(error, rel=1e-3)


def test_a_regression_is_scored_and_exported_in_its_own_units(tmp_path):
    x = np.random.default_rng(0).normal(size=(150, 2))
    table = (x, 1000 + 50 * np.sin(x[:, 0]))
    small = distill(table, loss="elbo", points=12, steps=40, regression=True)
    assert evaluate(small, table, model="gp").mean > 95
    scores = evaluate(small, table, networks=1, epochs=200)
    assert scores.mean > 70 and "R²" in str(scores)
    small.export(tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as out:
        assert "soft" not in out and np.abs(out["y"] - 1000).max() < 100
    with pytest.raises(FredlibError, match="dm needs classes"):
        distill(table, loss="dm", regression=True)


def test_frozen_points_stay_real_rows_while_the_kernel_is_learnt(cancer):
    start, frozen = (
        distill(cancer, loss="elbo", points=5, steps=s, move_points=False) for s in (0, 10)
    )
    assert torch.equal(start.decode()[0], frozen.decode()[0])
    assert torch.cdist(frozen.decode()[0].double(), cancer.train.x.double()).amin(1).max() < 1e-2
    assert frozen.losses[-1] < frozen.losses[0]


def test_algorithm_1_runs_as_written_and_counts_its_encoder(toy, tmp_path):
    data = toy()
    options = {"kernel": "entk", "inference": "svgp", "autoencoder": "relu", "start": "dpp"}
    distill(data, "latent", "elbo", points=6, steps=30, **options).save(tmp_path / "set")
    small = fredlib.load_distilled(tmp_path / "set")
    encoder, network = 65 * 256 + 257 * 128 + 129 * 32 + 33, 128 * 34
    assert small.numbers() == 6 * (64 + 3 + 32) + encoder + network
    assert evaluate(small, data, model="gp").mean > 70


@pytest.mark.parametrize("inference", ["collapsed", "svgp"])
@pytest.mark.parametrize(
    ("start", "kernel"), [("dpp", "rbf"), ("greedy", "ntk"), ("random", "laplace")]
)
def test_duplicate_rows_and_constant_columns(start, kernel, inference):
    x = np.tile([[0.0, 7], [1, 7], [2, 7]], (20, 1))
    data = fredlib.load_dataset((x, x[:, 0] == 1))
    options = {"start": start, "kernel": kernel, "inference": inference}
    small = distill(data, loss="elbo", points=10, steps=40, **options)
    assert evaluate(small, data, model="gp").mean == 100
    assert (small.decode()[0][:, 1] == 7).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"points": 1000}, "more than the 456 training examples"),
        ({"points": 4, "ipc": 2}, "points or ipc"),
        ({"points": 4, "parameterization": "pca"}, "points applies to stored pixels"),
        ({"points": 5, "loss": "kip"}, "multiple of the 2 classes"),
        ({"points": 4, "loss": "dm"}, "points is a setting of"),
        ({"kernel": "rfb"}, "did you mean 'rbf'"),
        ({"points": 4, "lr": 1e9}, "diverged"),
        ({"points": 4, "model_lr": 1e4}, "diverged"),
        ({"points": 4, "model_lr": 1e4, "inference": "svgp"}, "diverged"),
    ],
)
def test_refusals(cancer, options, message):
    with pytest.raises(FredlibError, match=message):
        distill(cancer, **{"loss": "elbo", "steps": 5} | options)


def test_a_sampled_dpp_takes_a_large_table_and_finds_its_rare_cluster():
    x = np.random.default_rng(0).normal(size=(5000, 2)) / 100
    x[:100] += 1  # two random rows would include one of these once in 25 draws
    data = fredlib.load_dataset((x, x[:, 0] > 0.5))
    options = {"loss": "elbo", "points": 2, "steps": 0, "start": "sampled-dpp", "lengthscale": 20}
    for seed in range(2):
        assert distill(data, seed=seed, **options).decode()[0][:, 0].round().sum() == 1


@pytest.mark.parametrize(("optimizer", "last"), [("adam", 0.05), ("constant-adam", 0.1)])
def test_only_the_default_adam_decays(toy, posed, optimizer, last):
    loop = start_loop(*posed(toy(), loss="elbo", points=6, optimizer=optimizer, lr=0.1))
    assert [float(loop._rates(number, steps=2)) for number in (0, 1)] == pytest.approx([0.1, last])
    start = loop.learnt["pixels"].detach().clone()
    loop.step(2)  # Adam's first step moves every number by its rate
    assert (loop.learnt["pixels"] - start).abs().max().item() == pytest.approx(0.1, rel=1e-3)


def test_equal_rows_and_sets_without_a_model_are_refused(cancer):
    with pytest.raises(FredlibError, match="examples are equal"):
        distill((np.ones((20, 3)), np.arange(20) % 2), loss="elbo")
    plain = distill(cancer, loss="dm", steps=1)
    assert plain.settings["parameterization"] == "pixels"
    with pytest.raises(FredlibError, match="no kernel model"):
        evaluate(plain, cancer, model="gp")


def test_the_command_line_from_a_csv_file_to_soft_labels(cancer, tmp_path, capsys):
    table, out, npz = (str(tmp_path / name) for name in ("t.csv", "set", "out.npz"))
    lines = [",".join(["diagnosis", *(f"x{i}" for i in range(30))])]
    for x, y in zip(cancer.train.x.tolist(), cancer.train.y, strict=True):
        lines.append(",".join([cancer.classes[y], *map(str, x)]))
    (tmp_path / "t.csv").write_text("\n".join(lines))
    label = ["--label-column", "diagnosis"]
    flags = ["--loss", "elbo", "--points", "7", "--steps", "40"]
    assert main(["distill", table, "--out", out, *flags, *label]) == 0
    assert f"in {7 * (30 + 2)} numbers" in capsys.readouterr().out
    for flags in (["--model", "gp"], ["--networks", "1", "--epochs", "100"]):
        assert main(["evaluate", out, table, "--json", *flags]) == 0  # the file names the column
        assert json.loads(capsys.readouterr().out)["mean"] > 90
    assert main(["export", out, npz]) == 0
    with np.load(npz) as arrays:
        np.testing.assert_allclose(arrays["soft"].sum(1), np.ones(7), rtol=1e-6)
        assert (arrays["soft"].argmax(1) == arrays["y"]).all()
        assert arrays["x"][:, 3].mean() > 100  # an area, in the table's units

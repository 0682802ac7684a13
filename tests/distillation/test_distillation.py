import dataclasses
import itertools
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.fft
import torch
from hypothesis import given
from hypothesis import strategies as st

import fredlib
from fredlib import FredlibError, distillation
from fredlib.data import Split
from fredlib.distillation.loop import Loop
from fredlib.problem.selection import herd
from fredlib.runtime import checkpoint
from fredlib.transforms import TRANSFORMS

SMALL = {"width": 32, "depth": 2, "real_batch": 8}


def test_the_seed_alone_decides_the_result(toy):
    before = torch.get_rng_state()
    first = fredlib.distill(toy(), steps=3, **SMALL)
    assert torch.equal(before, torch.get_rng_state())
    torch.manual_seed(123)
    assert fredlib.distill(toy(), steps=3, seed=0, **SMALL).checksum == first.checksum
    other = fredlib.distill(toy(), steps=3, seed=1, **SMALL)
    assert not torch.equal(other.decode()[0], first.decode()[0])


def test_the_test_split_has_no_influence(toy):
    data = toy()
    scrambled = dataclasses.replace(data, test=Split(1 - data.test.x, data.test.y.flip(0)))
    assert (
        len({fredlib.distill(each, steps=3, **SMALL).checksum for each in (data, scrambled)}) == 1
    )


@given(st.sampled_from(TRANSFORMS), st.integers(1, 40), st.integers(1, 3))
def test_frequency_fills_its_budget_without_passing_it(toy, transform, k, ipc):
    small = fredlib.distill(toy((2, 8, 10)), transform=transform, k=k, ipc=ipc, steps=0)
    per_image, budget = 2 * k * (2 if transform == "dft-complex" else 1), 3 * ipc * 160
    assert small.numbers() == len(small.decode()[0]) * per_image
    assert budget - 3 * per_image < small.numbers() <= budget


@pytest.mark.parametrize("transform", [name for name in TRANSFORMS if name != "dft-complex"])
def test_keeping_every_coefficient_keeps_the_real_images(toy, transform):
    whole = fredlib.distill(toy(), transform=transform, k=64, steps=0)
    torch.testing.assert_close(whole.decode(), fredlib.distill(toy(), "pixels", steps=0).decode())


def test_learning_stays_inside_the_mask(toy):
    small = fredlib.distill(toy(), k=16, steps=3, **SMALL)
    x, y = small.decode(normalised=True)
    spectra = scipy.fft.dctn(x[:, 0].numpy(), axes=(1, 2), norm="ortho")
    assert ((np.abs(spectra) > 1e-5) == small.parameterization.masks[y].numpy()).all()


def test_published_learning_rates_scale_as_the_unnormalised_dct_implies(toy):
    def coefficient_steps(transform, lr):
        options = {"transform": transform, "k": 64, "optimizer": "sgd", "lr": lr, **SMALL}
        sets = [fredlib.distill(toy(), steps=n, engine="float32", **options) for n in (0, 1)]
        moved = (sets[1].decode()[0] - sets[0].decode()[0]).numpy()
        return scipy.fft.dctn(moved, axes=(2, 3), norm="ortho")

    expected = coefficient_steps("dct", 1.0)
    expected[..., 0, :] /= 2
    expected[..., :, 0] /= 2
    np.testing.assert_allclose(coefficient_steps("dct-unnormalised", 4 * 64), expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 24, 40), (3, 28, 28), (1, 9, 13), (2, 50), (1, 6, 8, 10)])
def test_any_shape_distils_and_evaluates(toy, shape):
    small = fredlib.distill(toy(shape), loss="gp", steps=2, width=32, real_batch=4)
    assert small.decode()[0].shape[1:] == shape
    assert fredlib.evaluate(small, toy(shape), networks=1, epochs=6).mean > 50


@pytest.mark.parametrize("init", ["random", "herding"])
def test_small_classes_repeat_with_noise(toy, init):
    small = fredlib.distill(toy(sizes=(100, 5, 1)), k=4, init=init, steps=2, **SMALL)
    x, y = small.decode()
    assert y.bincount().tolist() == [16, 16, 16]
    assert x.isfinite().all()
    assert len(x.unique(dim=0)) == 48


def test_herding_equals_brute_force():
    features, chosen = torch.randn(30, 5, dtype=torch.float64), []
    for _ in range(8):
        left = [i for i in range(30) if i not in chosen]
        gaps = [(features[[*chosen, i]].mean(0) - features.mean(0)).norm() for i in left]
        chosen.append(left[int(np.argmin(gaps))])
    assert herd(features, 8).tolist() == chosen


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": 3}, "did you mean 'steps'"),
        ({"loss": "dn"}, "unknown loss"),
        ({"k": 65}, "more than the 64 coefficients"),
        ({"k": 0}, "k must be at least 1"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"lr": float("nan")}, "lr must be a finite number"),
        ({"parameterization": "pixels", "k": 4}, "k is a setting of frequency"),
        ({"steps": 1, "minutes": 1}, "not both"),
        ({"optimizer": "sgd"}, "needs an lr"),
        ({"device": "cuda:99"}, "not available"),
        ({"depth": 9}, "the most that fits is 3"),
    ],
)
def test_bad_options_are_refused(toy, options, message):
    with pytest.raises(FredlibError, match=message):
        fredlib.distill(toy(), **options)


@pytest.mark.parametrize("optimizer", [{}, {"optimizer": "sgd", "lr": 0.01}])
@pytest.mark.parametrize("name", ["dm", "dc", "tm", "bptt", "cafe", "gp"])
def test_a_resumed_run_equals_an_unbroken_one(
    name, optimizer, toy, tiny, tmp_path, monkeypatch, caplog
):
    options = tiny[name] | optimizer | {"steps": 5}
    unbroken, step = fredlib.distill(toy(), **options), Loop.step

    def dying_step(loop, steps):
        step(loop, steps)
        if loop.done == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
        patched.setattr(Loop, "step", dying_step)
        fredlib.distill(toy(), checkpoint=tmp_path / "run", **options)
    resumed = fredlib.distill(toy(), checkpoint=tmp_path / "run", **options)
    assert "Resuming from step 3 of 5" in caplog.text
    assert (resumed.checksum, resumed.losses) == (unbroken.checksum, unbroken.losses)


def test_a_killed_process_resumes_to_the_same_file(tmp_path, caplog):
    options, path = {"steps": 30, "teacher_steps": 3, **SMALL}, tmp_path / "run"
    script = (
        "import fredlib.runtime.checkpoint as c, fredlib; c.SECONDS_BETWEEN_SAVES = 0; "
        f"fredlib.distill('digits', checkpoint={str(path)!r}, **{options})"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while process.poll() is None:
            if path.exists() and len(
                checkpoint.read_tensors(path, checkpoint.HEADER_KEY)[1]["losses"]
            ):
                process.kill()
            time.sleep(0.05)
    assert process.returncode < 0
    resumed = fredlib.distill("digits", checkpoint=path, **options)
    assert "Resuming from step" in caplog.text
    assert resumed.checksum == fredlib.distill("digits", **options).checksum


def test_a_checkpoint_of_another_run_is_refused_and_kept(toy, tmp_path):
    path = tmp_path / "run"
    fredlib.distill(toy(), steps=1, checkpoint=path, **SMALL)
    saved = path.read_bytes()
    with pytest.raises(FredlibError, match="seed is 0 there and 1 here"):
        fredlib.distill(toy(), steps=1, seed=1, checkpoint=path, **SMALL)
    with pytest.raises(FredlibError, match="checksum"):
        fredlib.distill(toy(seed=1), steps=1, checkpoint=path, **SMALL)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(("step_seconds", "longest_gap"), [(7, 28), (45, 45)])
def test_saves_come_at_least_every_thirty_seconds(tmp_path, monkeypatch, step_seconds, longest_gap):
    now, saves = 0, [0]
    monkeypatch.setattr(checkpoint, "monotonic", lambda: now)
    file = checkpoint.Checkpoint(tmp_path / "run", {})
    for _ in range(20):
        now += step_seconds
        if file.due():
            file.save({}, {})
            saves.append(now)
    assert {later - earlier for earlier, later in itertools.pairwise(saves)} == {longest_gap}


@pytest.mark.parametrize("name", ["dm", "dc", "tm"])
def test_minutes_become_a_stored_step_count(name, toy, tiny, monkeypatch):
    step, taken = Loop.step, []
    monkeypatch.setattr(Loop, "step", lambda loop, steps: taken.append(step(loop, steps)))
    monkeypatch.setattr(
        distillation.run, "monotonic", lambda: 6.0 * len(taken)
    )  # six seconds a step
    timed = fredlib.distill(toy(), minutes=1, **tiny[name])
    assert len(taken) == 10
    counted = fredlib.distill(toy(), steps=timed.settings["steps"], **tiny[name])
    assert torch.equal(timed.decode()[0], counted.decode()[0])

"""By default a set holds no near-copy of a real example. Correlations here are NumPy's."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

import fredlib
from fredlib.distillation import hiding
from fredlib.problem import near_copies

BRIEF = {"width": 8, "teacher_steps": 2}


def photos(per_class, seed=0, side=16):
    """Smooth pictures that have little in common but a faint pattern for each class."""
    generator = torch.Generator().manual_seed(seed)
    y = torch.arange(len(per_class)).repeat_interleave(torch.tensor(per_class))
    coarse = torch.randn(len(y), 3, 6, 6, generator=generator)
    coarse += 0.5 * torch.randn(len(per_class), 3, 6, 6, generator=generator)[y]
    x = 0.5 + 0.15 * F.interpolate(coarse, (side, side), mode="bilinear")
    return fredlib.load_dataset(((x, y), (x[:1], y[:1])))


def closest(small, data):
    """The highest correlation of any example with any real one."""
    ours, real = small.decode()[0].flatten(1).numpy(), data.train.x.flatten(1).numpy()
    return np.corrcoef(ours, real)[: len(ours), len(ours) :].max()


@settings(max_examples=8)
@given(
    sizes=st.lists(st.sampled_from([2, 3, 9, 12, 40]), min_size=2, max_size=3),
    seed=st.integers(0, 99),
    steps=st.sampled_from([0, 3]),
)
def test_no_default_example_is_a_real_one_though_a_random_start_is(sizes, seed, steps):
    data = photos([40, *sizes], seed)
    assert closest(fredlib.distill(data, steps=steps, ipc=2, **BRIEF), data) < 0.85
    assert closest(fredlib.distill(data, steps=0, ipc=2, images=4, init="random"), data) > 0.97


def test_copies_that_a_run_reaches_are_blended_away():
    """A set of real images stands for the worst end that any number of steps could have."""
    data = photos([30, 30])
    real = fredlib.distill(data, steps=0, images=10, ipc=4, init="random")
    assert closest(real, data) > 0.97
    assert closest(fredlib.distill(data, start_from=real, init="blends", steps=0), data) < 0.85


@pytest.mark.parametrize(
    "disguise",
    [
        lambda x: x,
        lambda x: 3 * x - 1,
        lambda x: F.interpolate(F.avg_pool2d(x, 2), scale_factor=2, mode="bilinear"),
        lambda x: x + 0.3 * torch.randn_like(x),
    ],
    ids=["plain", "contrast", "blur", "noise"],
)
@pytest.mark.parametrize("repeats", [1, 8])
def test_a_disguised_copy_is_found_and_an_unseen_picture_is_not(posed, disguise, repeats):
    whole = photos([60, 60]).train
    seen, unseen = whole.take(torch.arange(0, 120, 2).repeat(repeats)), whole.x[1::2]
    _, problem = posed(fredlib.load_dataset(((seen.x, seen.y), (seen.x, seen.y))))
    copies, y = problem.fetch(torch.arange(60))
    assert near_copies.move_near_copies(problem, disguise(copies), y)[0].all()
    assert near_copies.move_near_copies(problem, problem.normalisation(unseen), y)[0].sum() <= 3


@pytest.mark.parametrize("frames", [6, 30])
def test_the_frames_of_a_video_do_not_hide_each_other(frames):
    """A mean of eight frames of one scene is that scene."""
    scenes = photos([12, 12]).train
    x, y = scenes.x.repeat(frames, 1, 1, 1), scenes.y.repeat(frames)
    x = x + 0.01 * torch.randn(x.shape, generator=torch.Generator().manual_seed(0))
    data = fredlib.load_dataset(((x, y), (x[:1], y[:1])))
    assert closest(fredlib.distill(data, steps=0, ipc=2), data) < 0.85


def test_a_class_of_one_is_refused_with_the_option_that_allows_it():
    data = photos([20, 1])
    with pytest.raises(fredlib.FredlibError, match=r"class '1' has one.*init='random'"):
        fredlib.distill(data, steps=0)
    assert len(fredlib.distill(data, steps=0, init="random").classes) == 2


def test_a_set_that_cannot_be_mended_is_refused(monkeypatch):
    monkeypatch.setattr(near_copies, "NEAR", 2)
    monkeypatch.setattr(hiding, "MOST_ROUNDS", 2)
    with pytest.raises(fredlib.FredlibError, match=r"keeps near-copies.*init='random'"):
        fredlib.distill(photos([20, 20]), steps=0)


def test_a_set_for_a_backbone_holds_no_copy_either():
    data = photos([30, 30])
    assert closest(fredlib.distill(data, backbone=torch.nn.AvgPool2d(2), steps=2), data) < 0.85


@pytest.mark.parametrize("named", [{"loss": "dm", "k": 256}, {"parameterization": "pixels"}])
def test_a_method_that_is_asked_for_by_name_starts_from_real_examples(named):
    data = photos([20, 20])
    assert closest(fredlib.distill(data, steps=0, **named), data) > 0.999


def test_the_file_holds_no_digest_of_a_single_example():
    train = photos([20, 20]).train
    small = fredlib.distill((train.x, train.y), steps=0)
    assert "train_checksum" in small.settings
    assert not any(digest.encode() in small.to_bytes() for digest in train.digests())

"""Copies of an example stay on one side of a hold-out, and older splits are still found."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fredlib import FredlibError, distill, load_dataset
from fredlib.data import Split
from fredlib.data.copies import choose_held_out, first_copies
from fredlib.data.holding_out import recognise
from fredlib.evaluation.held_out import load_test_data


def shared(data):
    trained = {example.tobytes() for example in data.train.x.numpy()}
    return sum(example.tobytes() in trained for example in data.test.x.numpy())


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 3)), min_size=1, max_size=60))
def test_no_copy_is_split_off_and_every_class_still_trains(examples):
    x, y = torch.tensor(examples).T
    held = choose_held_out(y, 1 / 5, first_copies(x[:, None]))
    assert not set(x[held].tolist()) & set(x[~held].tolist())
    assert set(y[~held].tolist()) == set(y.tolist())


@pytest.mark.parametrize("shape", [(20,), (1, 6, 6)])
def test_an_oversampled_source_and_its_tuning_split(shape, pixels):
    x, y = pixels(100, *shape), np.arange(100) % 2
    again = np.r_[np.arange(100), np.tile(np.arange(1, 100, 2), 3)]
    data = load_dataset((x[again], y[again]))
    assert shared(data) == shared(data.for_tuning()) == 0
    assert data.test.y.bincount().tolist() == [10, 40]
    np.testing.assert_array_equal(data.all_examples().x, x[again])


def test_rows_are_copies_whatever_their_gaps_zeros_and_identifiers():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2))).assign(gap=np.nan, zero=0.0)
    frame.loc[::2, "gap"] = 1.0
    both = pd.concat([frame, frame.assign(zero=-0.0)]).assign(ID=range(100), y=[0, 1] * 50)
    data = load_dataset(both)
    assert not set(data.train.x[:, 0].tolist()) & set(data.test.x[:, 0].tolist())


def test_without_copies_the_split_is_each_examples_own_draw(pixels):
    x, y = torch.tensor(pixels(90, 1, 5, 5)), torch.arange(90) % 4
    assert load_dataset((x, y)).test.checksum == Split(x, y).hold_out(1 / 5)[1].checksum


def test_a_table_that_allows_few_rows_is_tested_on_all_of_them():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"deck": generator.choice(list("ABCDEFGH"), 400), "adult": [0, 1] * 200})
    data = load_dataset(frame.assign(saved=frame.deck < "C"))
    assert len(data.test) == shared(data) == 80


def test_copies_of_one_example_per_class_leave_nothing_to_test_on(pixels):
    with pytest.raises(FredlibError, match="only copies of one example of each class"):
        load_dataset((pixels(2, 6, 6).repeat(9, axis=0), [0] * 9 + [1] * 9))


def test_a_named_set_keeps_the_tuning_split_of_its_records(root, pixels):
    x, y = pixels(30, 28, 28).repeat(2, axis=0), np.arange(60) // 30
    np.savez(root / "breastmnist.npz", x_train=x, y_train=y, x_test=x, y_test=y)
    data = load_dataset("breastmnist")
    assert data.for_tuning().test.checksum == data.train.hold_out(1 / 6)[1].checksum
    assert shared(dataclasses.replace(data, named=False).for_tuning()) == 0


@pytest.mark.parametrize(("shape", "size"), [((20,), None), ((1, 6, 6), None), ((1, 6, 6), 4)])
def test_a_split_that_ignored_copies_is_found_again(shape, size, pixels):
    x = torch.tensor(pixels(30, *shape)).float().repeat_interleave(2, dim=0)
    y = torch.arange(60) // 30
    train, test = Split(x, y).hold_out(1 / 5)
    data = load_dataset((x, y), size=size)
    assert data.held_out != train.checksum
    older = load_dataset((train.x, train.y, test.x, test.y), size=size)
    small = distill(dataclasses.replace(older, held_out=train.checksum), "pixels", "dm", steps=0)
    assert load_test_data(small, (x, y), size, None).checksum == older.checksum
    assert recognise(data, [data.held_out]) is data and recognise(data, ["0" * 16]) is None

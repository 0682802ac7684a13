"""Which rows a set is scored on, and how their columns, categories and classes are matched."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import torch

from fredlib import FredlibError, compare, distill, evaluate, load_dataset
from fredlib.data import Split
from fredlib.data.matching import match
from fredlib.evaluation.held_out import load_test_data
from fredlib.evaluation.scores import Score
from fredlib.evaluation.task import as_task_of
from fredlib.runtime.randomness import stream


def table(seed):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(size=(40, 3)).round(3), columns=["T", "t", "Body mass"])
    return frame.assign(area=["North East", "NA", "1", "x"] * 10, ill=["No", "Yes"] * 20)


TRAIN, TEST = table(0), table(1)
TRAIN.loc[[3, 8, 9, 20], "t"] = np.nan


@pytest.fixture(scope="module")
def small():
    return distill(TRAIN, steps=0)


def scored(small, source):
    return as_task_of(small, load_test_data(small, source, None, None)).test


def test_a_clean_test_table(small):
    found = scored(small, TEST)
    np.testing.assert_array_equal(found.x[:, :3], TEST.iloc[:, :3].astype(np.float32))
    assert found.x[:, 3:].argmax(1).tolist() == [2, 1, 0, 3] * 10
    assert found.y.tolist() == [0, 1] * 20


@pytest.mark.parametrize(
    "other",
    [
        TEST.iloc[:, ::-1],
        TEST.rename(columns={"Body mass": "body_mass", "ill": "ILL", "area": " Area"}),
        TEST.rename(columns={"Body mass": "BodyMass"}).assign(more=7),
        TEST.replace({"North East": "north-east", "1": "1.0", "NA": None}),
        TEST.replace({"No": "no.", "Yes": "YES"}),
        (TEST.iloc[:, 3::-1], TEST.ill),
        (TRAIN, TEST.iloc[:, ::-1]),
    ],
)
def test_other_spellings_and_orders_of_it(small, other):
    assert scored(small, other).checksum == scored(small, TEST).checksum


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (TEST.drop(columns="T"), "column 'T', but table has none"),
        (TEST.drop(columns="ill"), "unknown label_column 'ill'"),
        (TEST.assign(ill=["No", "Yes", "Maybe", "No"] * 10), r"such as \['Maybe'\]"),
        (load_dataset(TEST.iloc[:, [1, 0, 2, 3, 4]]), "column 't' where the set has 'T'"),
        (load_dataset(TEST.replace("x", "A")), "other categories"),
    ],
)
def test_what_does_not_match_is_named(small, other, message):
    with pytest.raises(FredlibError, match=message):
        scored(small, other)


def test_a_new_category_is_named(small, caplog):
    assert scored(small, TEST.replace("x", "West")).x[3, 3:].tolist() == [0] * 4
    assert "Column 'area' of table has unknown categories: ['West']" in caplog.text


def test_equal_names_and_no_names_are_matched_in_order(small, tmp_path):
    names, expected = ["a", "a", "b", "c", "y"], scored(small, TEST).checksum
    twice = distill(TRAIN.set_axis(names, axis=1), steps=0)
    assert scored(twice, TEST.set_axis(names, axis=1).iloc[:, [4, 0, 2, 1, 3]]).checksum == expected
    TRAIN.to_csv(tmp_path / "bare.csv", header=False, index=False)
    assert scored(distill(tmp_path / "bare.csv", steps=0), TEST).checksum == expected


def test_names_that_differ_in_meaning_do_not_match():
    assert match(["A-", ">5", "15", "-1", "t"], ["A", "<5", "1.5", "1", "T"]) == [-1] * 4 + [4]


@pytest.mark.parametrize("released", [False, True])
def test_the_source_is_known_by_its_content(small, tmp_path, released):
    if released:
        settings = {name: v for name, v in small.settings.items() if name != "train_signature"}
        small = dataclasses.replace(small, settings=settings)
    TRAIN.to_csv(tmp_path / "copy.csv", index=False, sep=";", decimal=",")
    TRAIN.replace("No", "no").iloc[:, ::-1].to_parquet(tmp_path / "turned.parquet")
    for source in (tmp_path / "copy.csv", tmp_path / "turned.parquet", (TRAIN, TRAIN.ill)):
        assert scored(small, source).checksum == load_dataset(TRAIN).test.checksum
    TEST.to_csv(tmp_path / "table.csv", index=False)  # the name that the set remembers
    assert len(scored(small, tmp_path / "table.csv")) == 40


def test_the_file_behind_a_frame_and_its_labels(tmp_path):
    TRAIN.to_csv(tmp_path / "all.csv", index=False)
    small = distill((TRAIN.drop(columns="ill"), TRAIN.ill), steps=0)
    assert len(scored(small, tmp_path / "all.csv")) == 8


def test_a_changed_source_is_refused(small, caplog):
    scored(small, TEST)
    assert "too high" not in caplog.text
    grown = pd.concat([table(2)[:5], TRAIN])
    pair = distill((TRAIN, TEST), steps=0)
    for each, source in (
        (small, TRAIN[::-1]),
        (small, grown),
        (pair, TRAIN),
        (pair, (TEST, TRAIN)),
    ):
        with pytest.raises(FredlibError, match="shares many examples"):
            scored(each, source)
    with pytest.raises(FredlibError, match="shares many examples"):
        compare(small, grown)
    assert len(load_test_data(small, grown, None, None, allow_overlap=True).test) == 45
    assert "the score is too high" in caplog.text


def test_changed_arrays_are_refused_as_a_dataset_too(toy):
    x, y = dataclasses.astuple(toy().train)
    small = distill((x, y), steps=0)
    for source in ((x[1:], y[1:]), load_dataset((x[1:], y[1:]))):
        with pytest.raises(FredlibError, match="shares many examples"):
            scored(small, source)


def test_an_older_file_still_gets_a_warning(small, caplog):
    settings = {name: v for name, v in small.settings.items() if name != "train_signature"}
    settings["train_sample"] = load_dataset(TRAIN).train.digests(6)
    older = dataclasses.replace(small, settings=settings)
    assert len(scored(older, TRAIN[::-1])) == 40 and "the score is too high" in caplog.text


def test_copies_in_a_given_test_table_are_counted():
    source = TRAIN, pd.concat([TEST, TRAIN[:3]])
    assert evaluate(distill(source, steps=0), source, networks=1, epochs=1).copies == 3


def test_arrays_are_known_by_their_content(toy, tmp_path):
    x, y = dataclasses.astuple(toy().train)
    small = distill((x, y), steps=0)
    np.savez(tmp_path / "copy.npz", x=x, y=y), np.savez(tmp_path / "arrays.npz", x=1 - x, y=y)
    assert [len(scored(small, tmp_path / name)) for name in ("copy.npz", "arrays.npz")] == [15, 72]


def test_the_hold_out_is_each_classs_own_draw():
    y = torch.randint(50, (400,))
    held = []
    for label in y.unique().tolist():
        members = (y == label).nonzero()[:, 0]
        order = torch.randperm(len(members), generator=stream("hold-out", label))
        held += members[order[: min(len(members) - 1, max(1, round(len(members) / 5)))]].tolist()
    assert Split(torch.arange(400), y).hold_out(1 / 5)[1].x.tolist() == sorted(held)


def test_scores_by_class():
    outputs = torch.eye(4)[[0, 0, 3, 3, 1]]
    assert Score.of(outputs, torch.tensor([0, 1, 3, 3, 1]))[:2] == (80, [100, 50, None, 100])

"""A distilled table stores no name that could single somebody out."""

import numpy as np
import pandas as pd
import pytest

from fredlib import FredlibError, distill, load_dataset
from fredlib.evaluation.held_out import load_both_splits, load_test_data


def visits(values, header="seen by"):
    pulse = np.random.default_rng(0).normal(70, 9, len(values))
    return pd.DataFrame({header: values, "pulse": pulse, "ill": np.arange(len(values)) % 2})


def people(count, rows_each):
    return [f"Person {chr(65 + n // 26)}{chr(97 + n % 26)}" for n in range(count)] * rows_each


@pytest.mark.parametrize(
    "frame",
    [
        visits(people(80, 4)),
        visits(people(25, 60)),
        visits(people(6, 4)),
        visits(people(4, 100), "PatientName"),
        visits(people(4, 100), "last_name"),
        visits(pd.Categorical(people(80, 4))),
        visits(["nobody"] * 300 + people(3, 9)),
        pd.concat([visits(["nobody"] * 100 + people(2, 1))] * 20),
    ],
)
def test_no_name_is_in_the_file(frame):
    assert b"Person" not in distill(frame, label_column="ill", steps=0).to_bytes()


def test_a_rare_category_has_no_feature_and_its_source_is_still_known(caplog):
    frame = visits(["north", "south"] * 50 + ["moon"] * 4)
    data = load_dataset(frame)
    assert data.categories == (("north", "south"), ()) and "1 of 3 in 'seen by'" in caplog.text
    assert data.all_examples().x[:, :2].sum(1).tolist() == [1] * 100 + [0] * 4
    small = distill(frame, steps=0)
    assert load_test_data(small, frame, None, None).test.checksum == data.test.checksum


def test_a_category_of_the_test_table_alone_is_not_stored():
    data = load_dataset((visits(["north", "south"] * 20), visits(["north", "moon"] * 20)))
    assert data.categories == (("north", "south"), ())
    assert data.test.x[:2, :2].tolist() == [[1, 0], [0, 0]]


def test_rare_categories_are_kept_on_request_also_for_a_report():
    frame = visits(people(30, 3))
    data = load_dataset(frame, keep_rare_categories=True)
    assert data.shape == (31,)
    assert load_both_splits(distill(data, steps=0), frame, None).checksum == data.checksum
    with pytest.raises(FredlibError, match="keep_rare_categories=True"):
        load_dataset(frame.drop(columns="pulse"))


def test_answers_under_a_personal_header_are_no_names():
    assert load_dataset(visits(["yes", "no"] * 20, "student")).categories[0] == ("no", "yes")


def test_names_become_classes_only_if_they_are_asked_for():
    frame = visits(people(30, 4)).iloc[:, ::-1]
    with pytest.raises(FredlibError, match=r"may hold people's names.* label_column"):
        load_dataset(frame)
    assert len(load_dataset(frame, label_column="seen by").classes) == 30

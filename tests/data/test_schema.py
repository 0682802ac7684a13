"""The way back from features to rows, and what a header stores for it."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

from fredlib import distill, load_dataset
from fredlib.data import TableSchema
from fredlib.data.tables import as_test_table


@pytest.fixture(scope="module")
def frame():
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "dose": generator.normal(size=60).round(3),
            "smoker": generator.random(60) < 0.5,
            "ill": ["no", "yes"] * 30,
            "visits": generator.integers(0, 9, 60).astype("uint8"),
            "rooms": generator.integers(1, 5, 60).astype("float32"),
            "area": ["north", "south", "west"] * 20,
        }
    )


def stored(data):
    return TableSchema.from_json(json.loads(json.dumps(data.schema.as_json())))


def test_features_turn_back_into_the_rows_that_they_came_from(frame):
    data = load_dataset((frame, frame), label_column="ill")
    back = stored(data).to_frame(data.train.x, data.train.y, data.classes)
    pd.testing.assert_frame_equal(back, frame, check_exact=True)


def test_any_features_give_values_of_their_columns_kinds(frame):
    data = load_dataset(frame, label_column="ill")
    x = torch.tensor([[0.25, -0.14, -3.0, 2.6, 0.1, 0.5, 0.2]])
    row = stored(data).to_frame(x, torch.tensor([1]), data.classes).iloc[0]
    assert row.tolist() == [0.25, False, "yes", 0, 3.0, "south"]


def test_a_header_without_types_gives_real_numbers_and_the_label_last():
    schema = TableSchema.from_json({"columns": ["a", "b"], "categories": [[], ["p", "q"]]})
    back = schema.to_frame(torch.tensor([[0.1, 0, 1]]), torch.tensor([0]), ("u", "v"))
    assert back.to_dict("records") == [{"a": 0.1, "b": "q", "label": "u"}]
    assert schema.fits((3,)) and not schema.fits((4,))


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical(["low", "high"] * 30, ["low", "high"], ordered=True),
        pd.Categorical([10, 9] * 30),
        pd.Series([3, 7] * 30, dtype="Int32"),
        pd.Series([True, False] * 30, dtype="boolean"),
        pd.Series([1.0, -1.0] * 30),
        pd.Series(["a", "b"] * 30, dtype=object),
    ],
)
@pytest.mark.parametrize("column", ["area", "ill"])
def test_other_types_of_feature_and_label_come_back(frame, values, column):
    frame = frame.assign(**{column: values})
    data = load_dataset((frame, frame), label_column="ill")
    back = stored(data).to_frame(data.train.x, data.train.y, data.classes)
    pd.testing.assert_frame_equal(back, frame, check_categorical=False)
    if getattr(frame[column].dtype, "ordered", False):
        assert back[column].cat.categories.tolist() == ["low", "high"]


@pytest.mark.parametrize("header", [True, False])
def test_a_text_file_has_the_types_that_pandas_gives_it(frame, tmp_path, header):
    frame.drop(columns="rooms").to_csv(tmp_path / "t.csv", index=False, header=header)
    data = load_dataset(tmp_path / "t.csv", label_column=2)
    rows = data.all_examples()
    expected = pd.read_csv(tmp_path / "t.csv", header=0 if header else None)
    pd.testing.assert_frame_equal(stored(data).to_frame(rows.x, rows.y, data.classes), expected)


def test_our_csv_export_reads_back_equal(frame, tmp_path):
    frame = frame.assign(area=["+ve", "x;=1+1", "'=2"] * 20, ill=["-", "@home"] * 30)
    small = distill(frame, label_column="ill", steps=0)
    small.export(tmp_path / "small.csv")
    nowhere = torch.zeros(small.shape)
    back = as_test_table(tmp_path / "small.csv", None, False, small.schema, nowhere)
    rows = small.schema.to_frame(back.test.x, back.test.y, back.classes)
    pd.testing.assert_frame_equal(rows, small.to_frame(), check_exact=True)

"""The way back from features to rows, and what a header stores for it."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

from fredlib import load_dataset
from fredlib.data import TableSchema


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

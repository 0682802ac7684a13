"""Neighbouring data sets, through the public function, for every kind of source."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import fredlib
from fredlib.distillation import privacy

RNG = np.random.default_rng(0)
Y = np.arange(40) % 2
X = (RNG.integers(0, 150, (40, 1, 6, 6)) + 100 * Y[:, None, None, None]).astype(np.uint8)
TABLE = pd.DataFrame(
    {"age": 30 + 20 * Y + RNG.integers(0, 9, 40), "sex": ["f", "m", "m", "f"] * 10}
)
TABLE["y"] = Y
COLUMNS = {"columns": {"age": None, "sex": ["f", "m"]}, "label_column": "y"}


def released(monkeypatch, source, limits, **schema):
    """The two sums before the noise, and the bytes of everything else in the file."""
    seen, clipped_sums = [], privacy.clipped_sums
    with monkeypatch.context() as patch:
        patch.setattr(privacy, "clipped_sums", lambda *a: seen.append(clipped_sums(*a)) or seen[-1])
        small = privacy.distill_privately(source, limits, classes=[0, 1], points=6, **schema)
    assert small.privacy == "guaranteed"
    rest = dataclasses.replace(small, fit=dataclasses.replace(small.fit, tensors={}))
    return [sum(parts) for parts in zip(*seen, strict=True)], rest.to_bytes()


def assert_neighbours(without, with_row, counts=True):
    changes = [float((a - b).norm()) for a, b in zip(without[0], with_row[0], strict=True)]
    assert max(changes) <= 1 + 1e-6 and (max(changes) > 1e-6) == counts
    assert without[1] == with_row[1]


def npz(x, y, folder):
    np.savez(folder / "data.npz", x=x, y=y)
    return folder / "data.npz"


def torch_set(x, y, _):
    return torch.utils.data.TensorDataset(torch.from_numpy(x), torch.from_numpy(y))


ARRAYS = {
    "pair": lambda x, y, _: (x, y),
    "two pairs": lambda x, y, _: ((x, y), (x[:2], y[:2])),
    "four arrays": lambda x, y, _: (x, y, x[:2], y[:2]),
    "dict": lambda x, y, _: {"x_train": x, "y_train": y},
    "npz": npz,
    "torch": torch_set,
    "two torch": lambda *given: (torch_set(*given), torch_set(*given)),
}


@pytest.mark.parametrize("kind", ARRAYS)
@pytest.mark.parametrize(("value", "label"), [(1e30, 0), (np.nan, 1), (-np.inf, 1), (3, 7)])
def test_one_more_example(monkeypatch, tmp_path, kind, value, label):
    x = X.astype(np.float32)
    more = np.concatenate([np.full_like(x[:1], value), x]), np.append(label, Y)
    pair = [released(monkeypatch, ARRAYS[kind](*d, tmp_path), (0, 255)) for d in ((x, Y), more)]
    assert_neighbours(*pair, counts=label < 2)


ROWS = [("old", "f", 0), (None, "x", 1), ("1,5", None, 1.0), (1e300, "m", True), (5, "f", "rare")]


@pytest.mark.parametrize(("kind", "row"), list(itertools.product(["frame", "csv", "xy"], ROWS)))
def test_one_more_row_of_a_table(monkeypatch, tmp_path, kind, row):
    def source(frame):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return {"frame": frame, "csv": tmp_path / "table.csv", "xy": (frame, frame["y"])}[kind]

    more = pd.concat([pd.DataFrame([row], columns=TABLE.columns), TABLE])
    pair = [released(monkeypatch, source(t), (0, 100), **COLUMNS) for t in (TABLE, more)]
    assert_neighbours(*pair, counts=row[2] != "rare")


class Pictures(torch.utils.data.Dataset, list):
    __getitem__ = list.__getitem__


@pytest.mark.parametrize("kind", ["folder", "torch"])
@pytest.mark.parametrize(("mode", "label"), [("RGB", 0), ("I;16", 1), ("L", 9)])
def test_one_more_picture_of_another_size_and_kind(monkeypatch, tmp_path, kind, mode, label):
    def source(pictures):
        for number, (picture, name) in enumerate(pictures):
            (tmp_path / str(name)).mkdir(exist_ok=True)
            picture.save(tmp_path / str(name) / f"{number}.png")
        return tmp_path if kind == "folder" else Pictures(pictures)

    pictures = [(Image.fromarray(x[0]), y) for x, y in zip(X, Y, strict=True)]
    more = [*pictures, (Image.new(mode, (200, 150), 60_000 if mode != "L" else 9), label)]
    pair = [released(monkeypatch, source(p), (0, 1), shape=(1, 6, 6)) for p in (pictures, more)]
    assert_neighbours(*pair, counts=label < 2)


@pytest.mark.parametrize(
    ("source", "schema", "message"),
    [
        ((X, Y), {}, r"classes=\["),
        ((X.astype(np.int16), Y), {"classes": [0, 1]}, "uint8"),
        ((X.tolist(), Y), {"classes": [0, 1]}, "array or tensor"),
        ((X, Y), {"classes": [1, "1.0"]}, "must differ"),
        (TABLE, {"classes": [0, 1]}, "columns="),
        (TABLE, {"classes": [0, 1], "columns": ["size"], "label_column": "y"}, "'size'"),
        (Pictures([(Image.new("L", (4, 4)), 0)]), {"classes": [0, 1]}, "shape="),
    ],
)
def test_what_would_have_to_be_inferred_is_asked_for(source, schema, message):
    with pytest.raises(fredlib.FredlibError, match=message):
        privacy.distill_privately(source, (0, 1), **schema)


def test_data_that_were_loaded_by_inference_are_refused():
    for data in (loaded := fredlib.load_dataset((X, Y)), fredlib.load_dataset(loaded, size=4)):
        with pytest.raises(fredlib.FredlibError, match="pass the source itself"):
            privacy.distill_privately(data, (0, 1), classes=[0, 1])


def test_a_private_table_scores_a_test_table():
    rows = pd.concat([TABLE] * 50)
    small = privacy.distill_privately(
        rows, (20, 70), classes=[0, 1], epsilon=8, points=10, noise_seed=0, **COLUMNS
    )
    assert fredlib.evaluate(small, TABLE, model="gp").mean > 90


def test_a_file_with_an_inferred_schema_opens_whole_and_is_unverified(caplog):
    path = Path(__file__).parents[1] / "fixtures" / "inferred-private.safetensors"
    small = fredlib.load_distilled(path)
    assert small.to_bytes() == path.read_bytes()
    assert small.privacy == "unverified"
    assert "unverified" in caplog.text and "unverified" in repr(small)


@pytest.mark.parametrize(
    ("epsilon", "delta", "least"), [(0.1, 1e-6, 51.3426), (1, 1e-5, 5.27591), (8, 1e-5, 0.848947)]
)
def test_the_noise_is_at_least_what_googles_accountant_asks(epsilon, delta, least):
    """`least` is dp-accounting 0.7.0's `calibrate_dp_mechanism` for two Gaussian releases."""
    assert least <= privacy.noise_multiplier(epsilon, delta) < 1.07 * least

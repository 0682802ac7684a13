"""Neighbouring data sets, through the public function, for every kind of source."""

import csv
import dataclasses
import itertools
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from torchvision.datasets import ImageFolder

import fredlib
from fredlib.data.declared import Declaration, load_declared
from fredlib.data.named import data_root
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


def examples_read(source, **schema):
    """Each example's bytes with its class, counted; `None` if the source is refused."""
    try:
        train = load_declared(source, Declaration([0, 1], **schema)).train
    except fredlib.FredlibError:
        return None
    return Counter(zip((x.tobytes() for x in train.x.numpy()), train.y.tolist(), strict=True))


def assert_others_unchanged(without, with_one):
    assert without.total() == len(Y)
    if with_one is not None:
        assert not without - with_one and (with_one - without).total() <= 1


generated = settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
PLACES = st.integers(0, len(Y))
PIECES = ['"', '""', ",", "0", "1", "f", " ", "\\", "\0", "\ufeff", "\u2028", "\x0c", "\x1a", "#"]
FORGED_ROWS = ["\n", "\r", "\n31,f,0\n", '\r\n52,"m",1\r\n']
ANY_VALUE = st.one_of(
    st.sampled_from([0, 1, 1.0, True, "1", b"1", b"\xff", None, pd.NA, 2j, 2**70, np.nan]),
    st.floats(),
    st.text(max_size=3),
)


def texts(pieces):
    return st.lists(st.sampled_from(pieces), max_size=5).map("".join)


def with_item(items, item, place):
    return [*items[:place], item, *items[place:]]


@generated
@given(cells=st.lists(texts(PIECES), min_size=2, max_size=4), place=PLACES)
def test_any_added_line_leaves_the_other_rows_of_a_file_alone(tmp_path, cells, place):
    header, *lines = TABLE.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).splitlines()
    found = []
    for rows in (lines, with_item(lines, ",".join(cells), place)):
        (tmp_path / "t.csv").write_text("\n".join([header, *rows]))
        found.append(examples_read(tmp_path / "t.csv", **COLUMNS))
    assert_others_unchanged(*found)


@generated
@given(row=st.lists(texts(PIECES + FORGED_ROWS), min_size=3, max_size=3), place=PLACES)
def test_a_well_quoted_row_cannot_pose_as_several(tmp_path, row, place):
    rows, found = TABLE.to_numpy().tolist(), []
    for each in (rows, with_item(rows, row, place)):
        with (tmp_path / "t.csv").open("w", newline="") as file:
            csv.writer(file).writerows([TABLE.columns, *each])
        found.append(examples_read(tmp_path / "t.csv", **COLUMNS))
    assert_others_unchanged(*found)


@generated
@given(row=st.lists(ANY_VALUE, min_size=3, max_size=3), place=PLACES)
def test_any_added_row_leaves_the_others_of_a_frame_alone(row, place):
    more = pd.DataFrame(with_item(TABLE.to_numpy().tolist(), row, place), columns=TABLE.columns)
    assert_others_unchanged(examples_read(TABLE, **COLUMNS), examples_read(more, **COLUMNS))


@generated
@given(
    value=st.floats(width=32),
    label=ANY_VALUE,
    place=PLACES,
    spelling=st.sampled_from([int, bool, str, torch.tensor, lambda n: [1 - n, n]]),
    as_items=st.booleans(),
)
def test_any_added_example_leaves_the_other_labels_alone(value, label, place, spelling, as_items):
    def read(x, labels):
        return examples_read(Pictures(zip(x, labels, strict=True)) if as_items else (x, labels))

    x, labels = X.astype(np.float32), list(map(spelling, Y.tolist()))
    more = np.insert(x, place, value, 0), with_item(labels, label, place)
    assert_others_unchanged(read(x, labels), read(*more))


@pytest.fixture
def photos(tmp_path):
    for number, (x, y) in enumerate(zip(X, Y, strict=True)):
        (tmp_path / str(y)).mkdir(exist_ok=True)
        Image.fromarray(x[0]).save(tmp_path / str(y) / f"{number}.png")
    return tmp_path


@settings(generated, max_examples=20)
@given(
    folder=st.sampled_from(["0", "1", "00", "-1", "train", "0/1", "test/0"]),
    mode=st.sampled_from(["1", "L", "LA", "P", "RGB", "RGBA", "I;16"]),
    size=st.tuples(st.integers(1, 200), st.integers(1, 200)),
)
def test_any_added_picture_leaves_the_others_of_a_folder_alone(photos, folder, mode, size):
    without = examples_read(photos, shape=(3, 6, 6))
    (photos / folder).mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(suffix=".png", dir=photos / folder) as added:
        Image.new(mode, size, 1).save(added.name)
        with_one = examples_read(photos, shape=(3, 6, 6))
    assert with_one is not None
    assert_others_unchanged(without, with_one)


@pytest.mark.parametrize("line", ['31,"f,0', '31,"f\n32,m,1\n",0', "31,f", "31,f,0,0"])
def test_a_line_that_is_no_whole_row_is_named(tmp_path, line):
    (tmp_path / "t.csv").write_text(f'age,sex,y\n30,"f, or so",0\n{line}\n50,"m",1\n')
    with pytest.raises(fredlib.FredlibError, match="line 3 of"):
        privacy.distill_privately(tmp_path / "t.csv", (0, 100), classes=[0, 1], **COLUMNS)


def test_an_image_folder_is_refused_also_within_another_data_set(photos):
    inner = ImageFolder(photos)
    for source in (inner, torch.utils.data.Subset(inner + inner, [0, 1])):
        with pytest.raises(fredlib.FredlibError, match="numbers the classes"):
            privacy.distill_privately(source, (0, 1), classes=[0, 1], shape=(1, 6, 6))


def test_a_picture_that_is_reached_twice_is_refused(photos):
    (photos / "1" / "link.png").symlink_to(photos / "0" / "0.png")
    with pytest.raises(fredlib.FredlibError, match="count twice"):
        privacy.distill_privately(photos, (0, 1), classes=[0, 1], shape=(1, 6, 6))


def test_a_random_transform_is_refused():
    class Noisy(Pictures):
        def __getitem__(self, index):
            return torch.rand(1, 6, 6), Y[index]

    with pytest.raises(fredlib.FredlibError, match="random transforms"):
        privacy.distill_privately(Noisy(Y), (0, 1), classes=[0, 1])


def test_a_file_in_the_place_of_a_named_set_is_read_as_private():
    data_root().mkdir()
    np.savez(data_root() / "breastmnist.npz", x=X, y=Y)
    data = load_declared("breastmnist", Declaration())
    assert len(data.train) == len(Y) and data.classes[0] == "malignant"  # none is held out
    with pytest.raises(fredlib.FredlibError, match="inferred"):
        privacy.distill_privately(fredlib.load_dataset("breastmnist"), (0, 1))


def test_a_split_that_depends_on_the_counts_is_refused():
    digits = fredlib.load_dataset("digits")
    assert privacy.distill_privately(digits, (0, 1), points=4).privacy == "guaranteed"
    with pytest.raises(fredlib.FredlibError, match="inferred"):
        privacy.distill_privately(digits.for_tuning(), (0, 1))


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

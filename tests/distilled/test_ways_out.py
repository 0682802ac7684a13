"""A set as a table, as Parquet, as a torch Dataset and as a picture."""

import csv
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from IPython.core.formatters import DisplayFormatter
from PIL import Image
from torch.utils.data import DataLoader

import fredlib
from fredlib import FredlibError
from fredlib.cli import main
from fredlib.runtime.spreadsheets import escape, unescape

REAL = {"parameterization": "pixels", "loss": "dm", "init": "random", "steps": 0}
AWKWARD = ["+ve", "'+ve", "x;=1+1", "a\t@b"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def datasets(monkeypatch):
    """Hugging Face's library, which would otherwise report each load to its hub."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    library = pytest.importorskip("datasets")
    monkeypatch.setattr(library.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(library.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr(library.config, "HF_DATASETS_CACHE", Path("cache").resolve())
    return library


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "=dose": random.normal(size=160).round(2),
            "test": random.permutation(AWKWARD * 40),
            "visits": random.integers(0, 9, 160),
            "smoker": random.random(160) < 0.5,
            "rhesus": random.choice(["+ve", "-ve"], 160),
        }
    )


@settings(max_examples=400)
@given(st.text("=+-@'\"; ,\t\r\nx1", max_size=7))
@example('x;"=1+1"')
def test_escaped_text_reads_back_and_starts_no_formula_in_any_locale(text):
    assert unescape(escape(text)) == text
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow([0.5, escape(text), "z"])
    for delimiter in ",;\t":
        for row in csv.reader(io.StringIO(line.getvalue(), newline=""), delimiter=delimiter):
            for cell in row:
                is_number = re.fullmatch(r"[-+][\d.]*", cell)
                assert is_number or not re.match(r"\s*[=+@-]", cell)


def test_a_frame_and_parquet_hold_the_sources_rows_and_types(table):
    small = fredlib.distill(table, label_column="test", ipc=5, **REAL)
    small.export("small.parquet")
    for frame in (small.to_frame(), pd.read_parquet("small.parquet")):
        assert frame.dtypes.to_dict() == table.dtypes.to_dict()
        assert list(frame) == list(table)
        found = frame.round(2).merge(table.drop_duplicates(), how="left", indicator=True)
        assert len(found) == 20 and (found["_merge"] == "both").all()


@pytest.mark.parametrize("channels", [1, 3])
def test_hugging_face_reads_images_with_their_labels(datasets, toy, channels):
    made = toy((channels, 8, 6))
    data = fredlib.Dataset("toy", made.train, made.test, ("zebra", "é", "=1"))
    small = fredlib.distill(data, ipc=2, **REAL)
    small.export("small.parquet")
    found = datasets.load_dataset("parquet", data_files="small.parquet", split="train")
    x, y = small.decode()
    assert found.features["label"].names == ["zebra", "é", "=1"]
    assert [row["label"] for row in found] == y.tolist()
    images = np.stack([np.atleast_3d(row["image"]) for row in found]) / 255
    np.testing.assert_allclose(images, x.clamp(0, 1).movedim(1, -1), atol=0.51 / 255)


def test_hugging_face_reads_soft_labels(datasets, toy):
    small = fredlib.distill(toy(), loss="elbo", points=6, steps=0)
    small.export("small.parquet")
    found = datasets.load_dataset("parquet", data_files="small.parquet", split="train")
    np.testing.assert_array_equal([row["soft"] for row in found], small.soft_labels())
    assert isinstance(found[0]["image"], Image.Image)


def test_pictures_keep_their_soft_labels(toy):
    small = fredlib.distill(toy(), loss="elbo", points=6, steps=0)
    small.export("pictures")
    by_class = small.decode()[1].argsort(stable=True)
    back = fredlib.import_distilled("pictures")
    torch.testing.assert_close(back.soft_labels(), small.soft_labels()[by_class])


def test_a_volume_is_no_parquet_and_an_image_no_frame(toy):
    with pytest.raises(FredlibError, match=r"export them as \.npz"):
        fredlib.distill(toy((1, 4, 4, 4)), **REAL).export("small.parquet")
    with pytest.raises(FredlibError, match="only a table has columns"):
        fredlib.distill(toy(), **REAL).to_frame()
    assert not list(Path().iterdir())


def test_a_dataset_has_targets_and_a_transform_that_leaves_it_unchanged(toy):
    small = fredlib.distill(toy(), ipc=2, **REAL)
    items = small.as_dataset(transform=lambda x: x.mul_(2))
    x, y = small.decode()
    for _ in range(2):
        torch.testing.assert_close(next(iter(DataLoader(items, 99))), [2 * x, y])
    assert items.targets == [0, 0, 1, 1, 2, 2] and items.class_to_idx == {"0": 0, "1": 1, "2": 2}


def test_one_wild_pixel_leaves_the_picture_readable(toy):
    small = fredlib.distill(toy(), **REAL)
    before = np.asarray(small.picture(), int)
    small.parameterization.stored["pixels"][0, 0, 0, 0, 0] = 50
    changed = (np.asarray(small.picture(), int) != before).any(axis=2)
    assert changed.sum() == 8 * 8  # the one pixel, enlarged
    assert small.parameterization.stored["pixels"].max() == 50


@pytest.mark.parametrize("shape", [(3, 8, 8), (2, 200, 9), (2, 30), (1, 5, 6, 7)], ids=str)
def test_a_notebook_shows_any_shape_as_a_picture(toy, shape):
    small = fredlib.distill(toy(shape), ipc=2, **REAL)
    shown, _ = DisplayFormatter().format(small)
    assert shown["text/plain"] == repr(small)
    np.testing.assert_array_equal(Image.open(io.BytesIO(shown["image/png"])), small.picture())
    assert small.picture().height > small.picture(rows=1).height


def test_a_notebook_shows_a_tables_text_as_text(table):
    small = fredlib.distill(table.replace("-ve", "<b>x</b>"), **REAL)
    shown, _ = DisplayFormatter().format(small)
    assert "&lt;b&gt;x" in shown["text/html"] and "<b>" not in shown["text/html"]
    assert small.picture().height > 2 * 64


def test_the_guide_runs_as_printed(datasets):
    page = Path(__file__).parents[2] / "book" / "guide" / "exchange.md"
    blocks = re.findall(
        r"```(bash|python)\n(.*?)```", page.read_text().split("## In")[0], re.DOTALL
    )
    assert len(blocks) >= 5
    names = {}
    for language, source in blocks:
        if language == "python":
            exec(source, names)
        else:
            for line in source.splitlines():
                assert main(shlex.split(line, comments=True)[1:]) == 0
    assert names["pictures"].features["label"].names[9] == "Ankle boot"


def test_a_csv_reads_back_equal(table):
    small = fredlib.distill(table, label_column="test", ipc=20, **REAL)
    small.export("small.csv")
    back = fredlib.load_dataset("small.csv", label_column="test")
    assert sorted(back.classes) == sorted(AWKWARD)
    assert back.schema == small.schema
    rows = {tuple(row) for row in small.decode()[0].double().round(decimals=3).tolist()}
    x = torch.cat([back.train.x, back.test.x])
    assert {tuple(row) for row in x.double().round(decimals=3).tolist()} == rows


def test_large_close_values_leave_as_they_came():
    hertz = 9_192_631_000 + np.arange(60)
    source = pd.DataFrame({"hertz": hertz, "half": hertz % 7 / 2, "y": ["a", "b"] * 30})
    small = fredlib.distill(source, ipc=10, **REAL)
    small.export("small.npz"), small.export("small.csv")
    with np.load("small.npz") as arrays:
        columns = arrays["x"][:, 0].round(), pd.read_csv("small.csv")["hertz"]
    for column in columns:
        assert len(set(column)) == 20 and set(column) <= set(hertz)

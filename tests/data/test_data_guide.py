"""The examples in the guide's pages on data run as printed."""

import re
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

GUIDE = Path(__file__).parents[2] / "book" / "guide"


def run_first_example(page):
    source = re.findall(r"```python\n(.*?)```", (GUIDE / page).read_text(), re.DOTALL)[0]
    defined = {}
    exec(source, defined)
    return defined


def test_a_table_there_and_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"diagnosis": ["ill", "well"] * 20, "age": range(30, 70)})
    table.to_csv("patients.csv", index=False)
    rows = run_first_example("table-files.md")["rows"]
    assert len(rows) == len(rows.merge(table)) == 32


def test_a_hugging_face_image_folder(tmp_path, monkeypatch, pixels):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    for split in ("train", "test"):
        for name in ("cat", "dog"):
            folder = Path("photos", split, name)
            folder.mkdir(parents=True)
            Image.fromarray(pixels(8, 8, 3)).save(folder / "0.png")
    data = run_first_example("data.md")["data"]
    assert (data.classes, len(data.train), len(data.test)) == (("cat", "dog"), 2, 2)

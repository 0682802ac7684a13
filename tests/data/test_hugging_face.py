"""Sets of the real `datasets` library, made here, and their Parquet files."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fredlib import FredlibError, distill, load_dataset
from fredlib.data.declared import Declaration, load_declared
from fredlib.evaluation.held_out import load_test_data

datasets = pytest.importorskip("datasets")

NAMES = ["zebra", "ant", "moth"]
X = np.random.default_rng(0).integers(0, 256, (30, 6, 8, 3), dtype=np.uint8)
Y = np.arange(30) % 3


def photos(rows=slice(None), labels=Y, label="label"):
    columns = {"img": [Image.fromarray(x) for x in X[rows]], "width": Y[rows], label: labels[rows]}
    kinds = (datasets.Image(), datasets.Value("int64"), datasets.ClassLabel(names=NAMES))
    features = datasets.Features(dict(zip(columns, kinds, strict=True)))
    return datasets.Dataset.from_dict(columns, features)


def as_tensors(batch):
    return {"pixel_values": [np.asarray(image) for image in batch["img"]], "label": batch["label"]}


@pytest.mark.parametrize(
    "change",
    [
        lambda each: each,
        lambda each: each.with_format("torch"),
        lambda each: each.with_transform(as_tensors),
        lambda each: each.to_iterable_dataset(),
        lambda each: each.rename_column("label", "species"),
    ],
)
def test_a_set_equals_its_arrays_and_keeps_its_names(change):
    data = load_dataset(change(photos()))
    assert (data.checksum, data.classes) == (load_dataset((X, Y)).checksum, tuple(NAMES))


def test_a_selection_is_followed_and_the_set_left_as_it_was():
    chosen = photos().select(range(29, 11, -1)).with_format("numpy")
    assert load_dataset(chosen).checksum == load_dataset((X[:11:-1], Y[:11:-1])).checksum
    assert chosen.format["type"] == "numpy"


def test_splits_in_a_dict_and_in_a_folder_of_files(tmp_path):
    rows = {"train": slice(0, 18), "validation": slice(18, 24), "test": slice(24, 30)}
    splits = datasets.DatasetDict({name: photos(part) for name, part in rows.items()})
    (tmp_path / "data").mkdir()
    for name, split in splits.items():
        for shard in range(2):
            path = tmp_path / "data" / f"{name}-0000{shard}-of-00002.parquet"
            split.shard(2, shard, contiguous=True).to_parquet(path)
    for data in (load_dataset(splits), load_dataset(tmp_path)):
        assert data.classes == tuple(NAMES)
        for name, part in rows.items():
            np.testing.assert_array_equal(getattr(data, name).x.permute(0, 2, 3, 1), X[part])


def test_withheld_labels_are_no_class():
    splits = {"train": photos(), "test": photos(labels=-np.ones(30, int))}
    assert load_dataset(datasets.DatasetDict(splits)).checksum == load_dataset((X, Y)).checksum
    with pytest.raises(FredlibError, match=r"row 4 of the train split .* has no label"):
        load_dataset(photos(labels=np.where(np.arange(30) == 4, -1, Y)))


def test_a_parquet_file_is_distilled_scored_and_exported(tmp_path):
    path = tmp_path / "photos.parquet"
    photos().add_column("site", ["a"] * 15 + ["b"] * 15).to_parquet(path)
    small = distill(path, "pixels", "dm", label_column="site", steps=0)
    assert (small.classes, small.shape) == (("a", "b"), (3, 6, 8))
    assert len(load_test_data(small, path, None, None).test) == 6
    with pytest.raises(FredlibError, match="holds pictures"):
        load_dataset(pd.read_parquet(path))


@pytest.mark.parametrize("name", ["out.parquet", "out"])
def test_our_exports_read_back_with_their_classes(tmp_path, name):
    small = distill(photos(), "pixels", "dm", ipc=4, steps=0)
    small.export(tmp_path / name)
    back = load_dataset(tmp_path / name)
    assert back.classes == tuple(NAMES)
    np.testing.assert_allclose(
        back.all_examples().x / 255, small.decode()[0].clamp(0, 1), atol=3e-3
    )


def test_pictures_that_are_paths_or_damaged(tmp_path):
    paths = [str(tmp_path / f"{n}.png") for n in range(30)]
    for path, x in zip(paths, X, strict=True):
        Image.fromarray(x).save(path)
    on_disk = datasets.Dataset.from_dict({"image": paths, "label": Y})
    on_disk = on_disk.cast_column("image", datasets.Image())
    assert load_dataset(on_disk).checksum == load_dataset((X, Y)).checksum
    pd.DataFrame({"image": [b"no picture"] * 30, "label": Y}).to_parquet(tmp_path / "bad.parquet")
    with pytest.raises(FredlibError, match="cannot read row 0 of the train split of bad"):
        load_dataset(tmp_path / "bad.parquet")


@pytest.mark.parametrize("typed", [True, False])
def test_a_column_of_arrays(typed):
    arrays = datasets.Dataset.from_dict({"x": X.tolist(), "y": Y})
    if typed:
        arrays = arrays.cast_column("x", datasets.Array3D((6, 8, 3), "uint8"))
    assert load_dataset(arrays).checksum == load_dataset((X, Y)).checksum


def test_a_table_keeps_its_class_names_and_splits():
    table = datasets.Dataset.from_dict({"kind": Y, "mass": np.arange(30) / 8})
    table = table.cast_column("kind", datasets.ClassLabel(names=NAMES))
    splits = datasets.DatasetDict(train=table.select(range(21)), test=table.select(range(22, 30)))
    data = load_dataset(splits)
    assert (data.classes, data.columns) == (tuple(NAMES), ("mass",))
    assert data.test.y.tolist() == Y[22:].tolist()
    assert len(load_test_data(distill(splits, loss="dm", steps=0), splits, None, None).test) == 8


def test_the_private_reader_refuses_them_all(tmp_path):
    photos().to_parquet(tmp_path / "train.parquet")
    sources = [photos(), photos().to_iterable_dataset(), datasets.DatasetDict(train=photos())]
    for source in [*sources, tmp_path / "train.parquet", tmp_path, load_dataset(photos())]:
        with pytest.raises(FredlibError):
            load_declared(source, Declaration([0, 1, 2], shape=(3, 6, 8)))

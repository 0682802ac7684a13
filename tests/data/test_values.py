"""Values and labels come in as they were written, and the caller's objects stay as they were."""

import csv
import io
import struct
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import openpyxl
import pandas as pd
import pytest
import tifffile
import torch
from PIL import Image, ImageOps
from torch.utils.data import ConcatDataset, TensorDataset

from fredlib import FredlibError, distill, load_dataset
from fredlib.data.pictures import decode_picture
from fredlib.evaluation.held_out import load_test_data

Y = np.arange(40) % 2
HERTZ = 9_192_631_000 + 100 * Y + np.arange(40)
DEEP = np.random.default_rng(0).integers(0, 65536, (5, 7, 3), dtype=np.uint16)


def labelled(tmp_path, labels):
    lines = [f"{row / 7},{label}" for row, label in enumerate(labels * 10)]
    (tmp_path / "t.csv").write_text("\n".join(["dose,y", *lines]))
    return load_dataset(tmp_path / "t.csv", label_column="y")


@pytest.mark.parametrize("as_frame", [True, False])
def test_large_close_values_keep_every_digit(as_frame):
    x = np.stack([HERTZ, np.arange(40) / 7], axis=1)
    data = load_dataset((pd.DataFrame(x) if as_frame else x, Y))
    ((column, offset),) = data.offsets
    assert column == 0 and offset % 100 == 0
    np.testing.assert_array_equal(data.all_examples().x[:, 0].double() + offset, HERTZ)

    later = x + np.array([5000, 1])
    source = (pd.DataFrame(later) if as_frame else later, Y)
    scored = load_test_data(distill(data, steps=0), source, None, None).test
    np.testing.assert_array_equal(scored.x[:, 0].double() + offset, HERTZ + 5000)


def test_so_does_the_target_of_a_regression():
    frame = pd.DataFrame({"dose": np.arange(40) / 8, "hertz": HERTZ})
    data = load_dataset(frame, regression=True)
    rows = data.all_examples()
    pd.testing.assert_frame_equal(data.schema.to_frame(rows.x, rows.y, data.classes), frame)


def test_images_that_float32_would_flatten_are_refused(pixels):
    with pytest.raises(FredlibError, match="subtract that"):
        load_dataset((1e10 + pixels(40, 6, 6).astype(float), Y))


def test_wide_integers_have_one_scale_in_every_split_and_later_source(pixels):
    low = pixels(40, 1, 6, 6).astype(np.int16)
    high = low + np.int16(45)
    data = load_dataset((low, Y, high, Y))
    assert np.array_equal(data.train.x, low) and np.array_equal(data.test.x, high)
    small = distill(data, "pixels", "dm", steps=0)
    later = load_test_data(small, {"x_test": low // 2, "y_test": Y}, None, None)
    np.testing.assert_allclose(later.test.x, low // 2, rtol=1e-6)
    with pytest.raises(FredlibError, match="but test examples are"):
        load_dataset((low, Y, low / 255, Y))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["9" * 30, "9" * 29 + "8", "5"], ("5", "9" * 29 + "8", "9" * 30)),
        (
            ["900000000000207009.0", "900000000000207008"],
            ("900000000000207008", "900000000000207009"),
        ),
        (["2E3", "20E2"], ("20E2", "2E3")),
        (["1.000000e+01", "9"], ("9", "10")),
        (["01", "1"], ("01", "1")),
        (["+", "-"], ("+", "-")),
        (["None", "Insomnia"], ("Insomnia", "None")),
        (["NA", "EU", "AS"], ("AS", "EU", "NA")),
    ],
)
def test_labels_stay_as_written_and_distinct(tmp_path, labels, classes):
    assert labelled(tmp_path, labels).classes == classes


@pytest.mark.parametrize("gap", ["NA", "n/a", "#N/A", "NaN", "NULL", "<NA>"])
def test_a_missing_label_is_no_class(tmp_path, gap):
    with pytest.raises(FredlibError, match=r"line 4 .* has no label"):
        labelled(tmp_path, ["yes", "no", gap])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["a", "b", np.nan, "b"] * 10, "labels are missing"),
        (np.ma.masked_equal(np.arange(40) % 3, 2), "masked"),
        (2.0**60 + 512 * Y, "too long for floats"),
    ],
)
def test_bad_labels_of_arrays(labels, cause, pixels):
    with pytest.raises(FredlibError, match=cause):
        load_dataset((pixels(40, 6, 6), labels))


def test_per_cent_beside_fractions_is_refused():
    with pytest.raises(FredlibError, match=r"has '0\.07', but other cells are in per cent"):
        load_dataset(pd.DataFrame({"rate": ["5%", "6%", "0.07", "8%"] * 10, "y": Y}))


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_not_read(tmp_path, state):
    book = openpyxl.Workbook()
    for sheet, title in ((book.active, "old"), (book.create_sheet(), "new")):
        for row in [(title, "y"), *((n / 7, n % 2) for n in range(20))]:
            sheet.append(row)
    book.active.sheet_state = state
    book.active = 1
    book.save(tmp_path / "t.xlsx")
    assert load_dataset(tmp_path / "t.xlsx").columns == ("new",)


def test_memory_follows_the_file(tmp_path):
    labelled(tmp_path, ["a", "b"])
    tracemalloc.start()
    labelled(tmp_path, ["a", "b"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_lines_are_whole_across_blocks(tmp_path, monkeypatch, ending, quoting):
    frame = pd.DataFrame(
        {"a": np.arange(300) / 8, "b": ["x\r\ny", "z", "z"] * 100, "y": [0, 1, 1] * 100}
    )
    frame.to_csv(tmp_path / "t.csv", index=False, lineterminator=ending, quoting=quoting)
    monkeypatch.setattr("fredlib.data.tables.lines.BLOCK", 7)
    assert load_dataset(tmp_path / "t.csv").checksum == load_dataset(frame).checksum
    with (tmp_path / "t.csv").open("a") as file:
        file.write("1,2")
    with pytest.raises(FredlibError, match="line 402 "):
        load_dataset(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.png", lambda path: cv2.imwrite(str(path), DEEP[..., ::-1])),
        ("a.tif", lambda path: tifffile.imwrite(path, DEEP)),
        ("a.tif", lambda path: tifffile.imwrite(path, DEEP, byteorder=">", rowsperstrip=2)),
        ("a.tif", lambda path: tifffile.imwrite(path, DEEP, compression="zlib", predictor=True)),
        ("a.tif", lambda path: tifffile.imwrite(path, DEEP, compression="zlib", byteorder=">")),
    ],
)
def test_colour_keeps_its_16_bits(tmp_path, name, save):
    save(tmp_path / name)
    np.testing.assert_array_equal((decode_picture(tmp_path / name, None) * 65535).round(), DEEP)


def test_16_bits_that_are_transparent_or_cannot_be_read(tmp_path):
    alpha = np.where(np.eye(5, 7), 0, 65535).astype(np.uint16)
    cv2.imwrite(str(tmp_path / "a.png"), np.dstack([DEEP[..., ::-1], alpha]))
    expected = np.where(alpha[..., None], DEEP, 65535)
    np.testing.assert_array_equal(
        (decode_picture(tmp_path / "a.png", None) * 65535).round(), expected
    )
    cv2.imwrite(str(tmp_path / "a.ppm"), DEEP)
    with pytest.raises(FredlibError, match=r"a\.ppm: its 16 bits cannot be read"):
        decode_picture(tmp_path / "a.ppm", None)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_in_which_zero_is_white(tmp_path, dtype):
    white = np.iinfo(dtype).max
    brightness = DEEP[..., 0].astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", white - brightness, photometric="miniswhite")
    found = decode_picture(tmp_path / "a.tif", None)[..., 0]
    np.testing.assert_array_equal(
        found if dtype is np.uint8 else (found * white).round(), brightness
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_although_another_tag_is_odd(tmp_path, orientation, pixels):
    def save(path, *tags):
        entries = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
        exif = b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(tags)) + entries + bytes(4)
        image.save(path, exif=exif)

    image = Image.fromarray(pixels(8, 16, 3))
    turn = (274, 3, 1, struct.pack("<I", orientation))
    save(tmp_path / "plain.jpg", turn)
    save(tmp_path / "odd.jpg", turn, (282, 2, 3, b"72\0\0"))
    expected = ImageOps.exif_transpose(Image.open(tmp_path / "plain.jpg"))
    np.testing.assert_array_equal(decode_picture(tmp_path / "odd.jpg", None), expected)


class Items(torch.utils.data.Dataset):
    def __init__(self, items, **attributes):
        self.items = items
        vars(self).update(attributes)

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]


@pytest.mark.parametrize(
    ("attributes", "classes"),
    [
        ({"classes": ["ant", "bee"], "class_to_idx": {"ant": 1, "bee": 0}}, ("bee", "ant")),
        ({"class_to_idx": {"ant": 0, "bee": 1, "wasp": 1}}, ("ant", "bee or wasp")),
        ({"classes": ["Ant", "Bee"], "class_to_idx": {"n01": 0, "n02": 1}}, ("Ant", "Bee")),
        ({"classes": ["crane", "crane"]}, ("crane (0)", "crane (1)")),
    ],
)
def test_each_class_has_its_own_name(attributes, classes, pixels):
    items = Items(list(zip(pixels(40, 6, 6), Y, strict=True)), **attributes)
    assert load_dataset(items).classes == classes


def test_joined_sets_must_agree_on_their_classes(pixels):
    pairs = list(zip(pixels(40, 6, 6), Y, strict=True))
    parts = [Items(pairs, classes=["ant", "bee"]), Items(pairs, classes=["bee", "cat"])]
    with pytest.raises(FredlibError, match="one label to different classes"):
        load_dataset(ConcatDataset(parts))


def test_items_that_are_dicts_or_share_one_buffer(pixels):
    x = torch.tensor(pixels(40, 1, 6, 6))
    expected = load_dataset(TensorDataset(x, torch.tensor(Y))).checksum

    class Refilling(torch.utils.data.IterableDataset):
        def __iter__(self):
            buffer = torch.empty_like(x[0])
            return ((buffer.copy_(image), label) for image, label in zip(x, Y, strict=True))

    dicts = [{"id": n, "pixel_values": x[n], "labels": Y[n], "site": n // 20} for n in range(40)]
    assert load_dataset(Refilling()).checksum == load_dataset(Items(dicts)).checksum == expected
    by_site = load_dataset(Items(dicts), label_column="site")
    assert by_site.all_examples().y.tolist() == [0] * 20 + [1] * 20
    with pytest.raises(FredlibError, match="name the labels with label_column"):
        load_dataset(Items([{"image": x[0], "kind": 0}]))


def test_the_callers_objects_are_left_as_they_were(pixels):
    files = [io.BytesIO() for _ in Y]
    for file in files:
        Image.fromarray(pixels(64, 64, 3)).save(file, "JPEG")
    photos = [Image.open(file) for file in files]
    load_dataset(Items(list(zip(photos, Y, strict=True))), size=8)
    assert {photo.size for photo in photos} == {(64, 64)}

    frame = pd.DataFrame({"a": np.where(Y, np.nan, HERTZ), "b": np.arange(40) / 7, "y": Y})
    x = frame.to_numpy()[:, :2].copy()
    before = frame.copy()
    load_dataset(frame)
    load_dataset((x, x[:, 1]), regression=True)
    pd.testing.assert_frame_equal(frame, before)
    np.testing.assert_array_equal(x, before.iloc[:, :2])


def test_arrays_need_no_other_readers_libraries():
    program = (
        "import sys, numpy as np, fredlib.data as data;"
        "data.load_dataset((np.eye(9), np.arange(9) % 2));"
        "print(*{'pandas', 'PIL', 'pyarrow', 'torchvision', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""

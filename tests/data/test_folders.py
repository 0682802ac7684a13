import struct
import zlib

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image
from torchvision.datasets import ImageFolder

from fredlib import FredlibError, distill, evaluate, load_dataset
from fredlib.evaluation.held_out import load_test_data

GREY = np.random.default_rng(0).integers(0, 256, (10, 24, 40), dtype=np.uint8)


def write(root, save=None, classes=("cat", "dog"), suffix=".png"):
    for number, pixels in enumerate(GREY):
        path = root / classes[number % len(classes)] / f"{number}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        (save or Image.Image.save)(Image.fromarray(pixels), path)
    return root


def test_a_folder_equals_its_arrays(tmp_path, caplog):
    data = load_dataset(write(tmp_path))
    assert "a fifth of each class" in caplog.text
    arrays = load_dataset((np.concatenate([GREY[::2], GREY[1::2]]), ["cat"] * 5 + ["dog"] * 5))
    assert (data.checksum, data.classes, data.shape) == (
        arrays.checksum,
        ("cat", "dog"),
        (1, 24, 40),
    )


def on_its_side(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.rotate(90, expand=True).save(path, exif=exif, lossless=True)


def sixteen_bits(image, path):
    Image.fromarray(np.asarray(image).astype(np.uint16) * 257).save(path)


@pytest.mark.parametrize(
    ("save", "suffix"),
    [
        *((on_its_side, suffix) for suffix in (".png", ".webp", ".tif")),
        *((sixteen_bits, suffix) for suffix in (".PNG", ".tiff", ".pgm")),
        *(
            (lambda image, path, mode=mode: image.convert(mode).save(path), ".png")
            for mode in ("RGB", "RGBA", "LA", "P")
        ),
        (lambda image, path: image.convert("CMYK").save(path), ".tif"),
        (lambda image, path: image.save(path, "PNG"), ".JPG"),
        (None, ".bmp"),
    ],
)
def test_other_ways_of_saving_the_same_pictures(tmp_path, save, suffix):
    other = load_dataset(write(tmp_path / "other", save, suffix=suffix))
    assert other.checksum == load_dataset(write(tmp_path / "clean")).checksum


def test_strays_change_nothing(tmp_path, caplog):
    clean = load_dataset(write(tmp_path))
    strays = (".DS_Store", "cat/._0.png", "cat/Thumbs.db", "__MACOSX/cat/0.png", "cat/notes.txt")
    for name in (*strays, "README.md", ".ipynb_checkpoints/0.png", "docs/a.pdf"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("not an image")
    assert load_dataset(tmp_path).checksum == clean.checksum
    assert "Left out 4" in caplog.text


def test_mixed_sizes_and_modes_distil_and_evaluate(tmp_path, caplog):
    write(tmp_path)
    Image.new("RGB", (900, 600), "red").save(tmp_path / "cat" / "photo.JPG")
    Image.new("RGBA", (7, 9), (0, 0, 0, 0)).save(tmp_path / "dog" / "clear.png")
    data = load_dataset(tmp_path)
    assert data.shape == (3, 32, 32) and "size=32" in caplog.text
    assert (torch.cat([data.train.x, data.test.x]).flatten(1) == 255).all(1).sum() == 1
    small = distill(tmp_path, size=9, steps=1, width=32)
    assert (small.shape, small.classes) == ((3, 9, 9), ("cat", "dog"))
    assert len(evaluate(small, tmp_path, networks=1, epochs=1).class_accuracies[0]) == 2


@pytest.mark.parametrize(
    ("splits", "sizes"),
    [
        (["Train", "val", "test"], (10, 10, 10)),
        (["training", "validation"], (10, 10, None)),
        (["training_set", "seg_test"], (10, 10, None)),
        (["train"], (8, 2, None)),
        (["test"], (0, 10, None)),
    ],
)
def test_split_folders(tmp_path, splits, sizes):
    for split in splits:
        write(tmp_path / split)
    data = load_dataset(tmp_path)
    assert (len(data.train), len(data.test), data.validation and len(data.validation)) == sizes
    if data.validation:
        assert data.for_tuning().test is data.validation


def test_class_names(tmp_path):
    assert load_dataset(write(tmp_path / "a", classes=("train", "bus"))).classes == ("bus", "train")
    assert load_dataset(write(tmp_path / "b", classes=("10", "9"))).classes == ("9", "10")
    write(tmp_path / "c" / "train", classes=("cafe\u0301", "tea"))
    write(tmp_path / "c" / "test", classes=("caf\xe9",))
    assert load_dataset(tmp_path / "c").classes == ("caf\xe9", "tea")


def test_a_torch_dataset_keeps_its_names_and_may_mix_sizes(tmp_path):
    write(tmp_path)
    Image.new("L", (50, 50)).save(tmp_path / "dog" / "large.png")
    ours, theirs = (load_dataset(each, size=12) for each in (tmp_path, ImageFolder(tmp_path)))
    assert (ours.checksum, ours.classes) == (theirs.checksum, theirs.classes)


def vast_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    chunks = [(13, header), (0, b"IDAT")]
    parts = (struct.pack(">I", n) + c + struct.pack(">I", zlib.crc32(c)) for n, c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


@pytest.mark.parametrize("size", [None, 8])
def test_a_file_that_cannot_be_decoded_is_named(tmp_path, size):
    whole = (write(tmp_path) / "cat" / "0.png").read_bytes()
    for content, cause in (
        (whole[:200], "truncated"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "unknown format"),
        (vast_png(), "exceeds limit"),
    ):
        (tmp_path / "cat" / "bad.png").write_bytes(content)
        with pytest.raises(FredlibError, match=rf"bad\.png.*{cause}"):
            load_dataset(tmp_path, size=size)


def test_wrong_layouts_are_refused(tmp_path):
    with pytest.raises(FredlibError, match="at least two classes, but has 1"):
        load_dataset(write(tmp_path / "a", classes=("cat",)))
    write(tmp_path / "b" / "train")
    write(tmp_path / "b" / "test", classes=("cow",))
    with pytest.raises(FredlibError, match=r"test images have classes .* \['cow'\]"):
        load_dataset(tmp_path / "b")
    write(tmp_path / "c" / "cat", classes=("train", "test"))
    with pytest.raises(FredlibError, match="arrange them as train/cat"):
        load_dataset(tmp_path / "c")


def test_two_torch_datasets_agree_on_their_classes_by_name(tmp_path):
    train = ImageFolder(write(tmp_path / "a", classes=("ant", "bee", "cat")))
    data = load_dataset((train, ImageFolder(write(tmp_path / "b", classes=("bee", "cat")))))
    assert data.test.y.tolist() == [1] * 5 + [2] * 5


def test_which_images_a_set_is_scored_on(tmp_path, caplog):
    small = distill(write(tmp_path / "photos"), size=8, steps=0)
    assert len(load_test_data(small, tmp_path / "photos", None, None).test) == 2
    assert (
        len(load_test_data(small, write(tmp_path / "new", None, ("dog", "cat")), None, None).test)
        == 10
    )
    assert "may have changed" not in caplog.text
    Image.new("L", (9, 9)).save(tmp_path / "photos" / "cat" / "added.png")
    load_test_data(small, tmp_path / "photos", None, None)
    assert "may have changed" in caplog.text
    with pytest.raises(FredlibError, match="but other has"):
        evaluate(small, write(tmp_path / "other", classes=("dog", "fox")))

import dataclasses
import os
import struct
import zlib

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image, ImageOps
from torchvision.datasets import ImageFolder

from fredlib import FredlibError, distill, evaluate, load_dataset
from fredlib.data.folders import from_folder
from fredlib.data.pictures import decode_picture
from fredlib.evaluation.held_out import load_test_data
from fredlib.losses import LOSSES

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
    for name in (*strays, "train.parquet", ".ipynb_checkpoints/0.png", "docs/a.pdf"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("not an image")
    assert load_dataset(tmp_path).checksum == clean.checksum
    assert "Left out 4" in caplog.text


def test_mixed_sizes_and_modes_distil_and_evaluate(tmp_path, caplog):
    write(tmp_path)
    Image.new("RGB", (900, 600), "red").save(tmp_path / "cat" / "photo.JPG")
    Image.new("RGBA", (7, 9), (0, 0, 0, 0)).save(tmp_path / "dog" / "clear.png")
    data = load_dataset(tmp_path)
    assert data.shape == (3, 32, 32) and "size=32" in caplog.text and "--backbone" in caplog.text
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


def test_two_levels_that_could_each_be_the_classes_are_refused_unless_within_train(tmp_path):
    for day in ("day1", "day2"):
        write(tmp_path / "train" / day)
    with pytest.raises(FredlibError, match="both hold folders called cat and dog"):
        load_dataset(tmp_path / "train")
    assert load_dataset(tmp_path).classes == ("day1", "day2")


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
    assert len(load_test_data(small, write(tmp_path / "copy"), None, None).test) == 2
    others = write(tmp_path / "new" / "photos", lambda image, path: image.rotate(90).save(path))
    assert len(load_test_data(small, others, None, None).test) == 10
    assert "too small to notice its examples" in caplog.text
    with pytest.raises(FredlibError, match="but other has"):
        evaluate(small, write(tmp_path / "other", classes=("dog", "fox")))


def test_a_narrow_band_of_sixteen_bits_survives_on_one_scale(tmp_path):
    def write_band(root, low):
        return write(root, lambda im, p: Image.fromarray(np.asarray(im, "u2") + low).save(p))

    write_band(tmp_path / "all" / "train", 30_000), write_band(tmp_path / "all" / "test", 30_100)
    data, ordered = load_dataset(tmp_path / "all"), np.concatenate([GREY[::2], GREY[1::2]])
    for split, low in ((data.train, 30_000), (data.test, 30_100)):
        np.testing.assert_array_equal((split.x[:, 0] * 65535).round() - low, ordered)
    small = distill(data, "pixels", steps=0)
    later = load_test_data(small, write_band(tmp_path / "later", 30_100), None, None)
    assert torch.equal(later.test.x.flatten().sort()[0], data.test.x.flatten().sort()[0])
    small.export(tmp_path / "out")
    assert np.ptp(np.array(Image.open(tmp_path / "out" / "0_cat" / "0.png"))) > 100


def test_eight_and_sixteen_bits_share_a_folder(tmp_path):
    write(tmp_path / "test")
    Image.new("I;16", (40, 24), 1000).save(tmp_path / "test" / "cat" / "deep.png")
    Image.new("RGB", (40, 24), "red").save(tmp_path / "test" / "dog" / "red.png")
    x = load_dataset(tmp_path).test.x
    assert x[5].unique().tolist() == pytest.approx([1000 / 65535])
    assert x[-1, :, 0, 0].tolist() == [1, 0, 0]
    np.testing.assert_allclose(x[0, 1], GREY[0] / 255, atol=1e-7)


def test_a_stack_of_pages_is_refused_but_a_phones_second_frame_is_not(tmp_path):
    def pages(image, path):
        form = {".tif": "TIFF", ".jpg": "MPO"}[path.suffix]
        image.save(path, form, save_all=True, append_images=[image])

    with pytest.raises(FredlibError, match=r"0\.tif: it has several pages"):
        load_dataset(write(tmp_path / "stacks", pages, suffix=".tif"))
    assert load_dataset(write(tmp_path / "phone", pages, suffix=".jpg")).shape == (1, 24, 40)


@pytest.mark.parametrize("name", ["train", "test_tube", "val"])
def test_a_class_that_is_called_like_a_split(tmp_path, name):
    for each in (name, "car"):
        write(tmp_path / each, classes=("new", "old"))
    with pytest.raises(FredlibError, match=f"both {name} and car"):
        load_dataset(tmp_path)
    data = load_dataset(write(tmp_path, classes=("bus",)))
    assert data.classes == ("bus", "car", name) and data.train.y.bincount().tolist() == [8] * 3


def test_a_folder_name_that_is_not_utf_8(tmp_path):
    try:
        write(tmp_path, classes=(os.fsdecode(b"caf\xe9"), "tea"))
    except OSError:
        pytest.skip("this file system takes UTF-8 only")
    assert load_dataset(tmp_path).classes == ("caf\\xe9", "tea")


def test_blank_pictures_are_not_blamed_on_the_step_size(tmp_path):
    def clear(image, path):
        Image.merge("LA", [Image.new("L", image.size, 255), image]).save(path)

    with pytest.raises(FredlibError, match="are equal; what is transparent is read as white"):
        distill(write(tmp_path, clear), steps=1)


def test_a_loss_that_fails_at_once_is_not_blamed_on_a_default_step_size(tmp_path, monkeypatch):
    monkeypatch.setattr(LOSSES["dm"], "__call__", lambda self, x, y, step: x.sum() * torch.nan)
    with pytest.raises(FredlibError, match=r"step 1 of 2; .* examples are blank"):
        distill(write(tmp_path), loss="dm", steps=2)


@pytest.fixture
def photos(tmp_path):
    """JPEG files that are large enough for threads, and for decoding at a reduced size."""

    def enlarged(image, path):
        image.resize((640, 384), Image.Resampling.BICUBIC).save(path, quality=95)

    return write(tmp_path, enlarged, suffix=".jpg")


def test_photos_come_in_order_and_close_to_a_whole_decoding(photos):
    files = sorted(photos.glob("*/*.jpg"))
    whole = [ImageOps.fit(Image.open(f), (24, 24), Image.Resampling.BILINEAR) for f in files]
    expected = load_dataset((np.stack(whole), [file.parent.name for file in files]))
    found = load_dataset(photos, size=24)
    assert 0 < (found.train.x.float() - expected.train.x).abs().mean() < 6  # of 255, on noise
    (photos / "dog" / "9.jpg").write_bytes(files[0].read_bytes()[:9000])
    with pytest.raises(FredlibError, match=r"9\.jpg.*truncated"):
        load_dataset(photos, size=24)


def test_a_set_of_the_last_release_still_knows_its_photos(photos):
    with Image.open(photos / "cat" / "0.jpg") as image:  # as that release decoded them
        image.draft(None, (192, 192))
        old = ImageOps.fit(image.convert("RGB"), (24, 24), Image.Resampling.BILINEAR)
    np.testing.assert_array_equal(decode_picture(photos / "cat" / "0.jpg", (24, 24), True), old)
    data = from_folder(photos, 24, legacy=True)
    assert data.checksum != load_dataset(photos, size=24).checksum
    small = distill(data, steps=0)
    settings = {name: value for name, value in small.settings.items() if name != "train_signature"}
    found = load_test_data(dataclasses.replace(small, settings=settings), photos, None, None)
    assert found.test.checksum == data.test.checksum


def test_a_folder_that_is_called_like_a_named_set_is_never_passed_over(tmp_path, monkeypatch):
    folder = tmp_path / "work" / "digits"
    folder.mkdir(parents=True)  # as for a run's outputs
    monkeypatch.chdir(folder.parent)
    assert len(load_dataset("digits").classes) == 10
    write(folder, classes=("odd", "even"))
    assert load_dataset("./digits").classes == ("even", "odd")
    with pytest.raises(FredlibError, match="both a named set and a folder"):
        load_dataset("digits")

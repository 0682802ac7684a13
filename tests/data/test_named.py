"""Each named set, read from small files in the layout of the real ones."""

import io
import pickle
import struct
import sys

import h5py
import lmdb
import numpy as np
import pytest
import scipy.io
import torch
from PIL import Image
from torchvision import datasets

import fredlib
from fredbook.datasets import voxels
from fredlib import FredlibError, load_dataset
from fredlib.data import SOURCES
from fredlib.data.named import image_files, imagenet, lsun

Y = np.arange(20) % 10
BUNDLED = ("fashion-mnist-sample", "digits", "breast-cancer", "diabetes")


def write_image(path, level, size=(12, 8), mode="RGB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size, level).convert(mode).save(path, quality=100)


def levels(split):
    return split.x.flatten(1).median(1).values.tolist()


@pytest.fixture
def any_checksum(monkeypatch):
    for module in (datasets.cifar, datasets.utils, datasets.svhn):
        monkeypatch.setattr(module, "check_integrity", lambda *_: True)


@pytest.mark.parametrize(
    "name", [name for name in SOURCES if not name.startswith((*BUNDLED, "pulses"))]
)
def test_a_missing_set_says_what_to_do(name, root):
    with pytest.raises(FredlibError, match="FREDLIB_DATA") as refusal:
        load_dataset(name)
    assert str(root) in str(refusal.value)


def test_a_misspelt_name_gets_a_hint():
    with pytest.raises(FredlibError, match="did you mean 'cifar10'"):
        load_dataset("cifar-10")


def test_an_npz_of_that_name_comes_first_and_gets_the_published_constants(root, pixels):
    x = pixels(20, 32, 32, 3)
    np.savez(root / "cifar10.npz", x_train=x, y_train=Y, x_test=x, y_test=Y)
    data = load_dataset("cifar10")
    assert data.classes[3] == "cat"
    assert data.normalisation.std.tolist() == pytest.approx([0.2023, 0.1994, 0.2010])
    (root / "cifar10.npz").rename(root / "mnist.npz")
    with pytest.raises(FredlibError, match="do not hold mnist"):
        load_dataset("mnist")


def write_idx(folder, x):
    (folder / "raw").mkdir(parents=True)
    for split in ("train", "t10k"):
        header = struct.pack(">4i", 2051, *x.shape)
        (folder / "raw" / f"{split}-images-idx3-ubyte").write_bytes(header + x.tobytes())
        labels = struct.pack(">2i", 2049, len(Y)) + bytes(Y.tolist())
        (folder / "raw" / f"{split}-labels-idx1-ubyte").write_bytes(labels)


@pytest.mark.parametrize(
    ("name", "folder", "mean"),
    [("mnist", "MNIST", 0.1307), ("fashion-mnist", "FashionMNIST", 0.2861)],
)
def test_idx_files(name, folder, mean, root, pixels):
    write_idx(root / folder, x := pixels(20, 28, 28))
    data = load_dataset(name)
    assert np.array_equal(data.train.x[:, 0], x) and np.array_equal(data.test.y, Y)
    assert data.normalisation.mean.item() == pytest.approx(mean)


@pytest.mark.parametrize(
    ("name", "reader", "key", "classes"),
    [
        ("cifar10", datasets.CIFAR10, "labels", 10),
        ("cifar100", datasets.CIFAR100, "fine_labels", 100),
    ],
)
def test_cifar_batches(name, reader, key, classes, root, pixels, any_checksum):
    (folder := root / reader.base_folder).mkdir()
    x, y = pixels(classes, 3072), list(range(classes))[::-1]
    for file, _ in reader.train_list + reader.test_list:
        (folder / file).write_bytes(pickle.dumps({"data": x, key: y}))
    names = [f"kind {label}" for label in range(classes)]
    (folder / reader.meta["filename"]).write_bytes(pickle.dumps({reader.meta["key"]: names}))
    data = load_dataset(name)
    assert np.array_equal(data.test.x, x.reshape(-1, 3, 32, 32)) and data.test.y.tolist() == y
    assert len(data.train) == classes * len(reader.train_list)
    assert data.classes[1] == {"cifar10": "automobile", "cifar100": "kind 1"}[name]


def test_svhn_calls_zero_ten(root, pixels, any_checksum):
    x = pixels(32, 32, 3, 20)
    for split in ("train", "test"):
        scipy.io.savemat(root / f"{split}_32x32.mat", {"X": x, "y": Y[:, None] + 1})
    data = load_dataset("svhn")
    assert np.array_equal(data.train.x[4, 2], x[:, :, 2, 4])
    assert np.array_equal(data.test.y, (Y + 1) % 10)


def test_tiny_imagenet_as_downloaded_or_rearranged(root):
    folder, ids = root / "tiny-imagenet-200", ["n03", "n01", "n02"]
    for number, wnid in enumerate(ids):
        write_image(folder / "train" / wnid / "images" / f"{wnid}_0.JPEG", number, (64, 64), "L")
        (folder / "train" / wnid / f"{wnid}_boxes.txt").write_text("0 0 1 1")
        write_image(folder / "val" / "images" / f"val_{number}.JPEG", 50 + number, (64, 64))
    rows = [f"val_{number}.JPEG\t{wnid}\t0\t0\t9\t9\n" for number, wnid in enumerate(ids)]
    (folder / "val" / "val_annotations.txt").write_text("".join(rows))
    data = load_dataset("tiny-imagenet")
    assert data.shape == (3, 64, 64) and data.classes == ("n01", "n02", "n03")
    assert (levels(data.train), levels(data.test)) == ([1, 2, 0], [51, 52, 50])
    for number, wnid in enumerate(ids):
        (folder / "val" / wnid).mkdir()
        (folder / f"val/images/val_{number}.JPEG").rename(folder / f"val/{wnid}/{number}.JPEG")
    assert load_dataset("tiny-imagenet").checksum == data.checksum
    for wnid in ids:  # as the MTT code wants it
        (folder / "val" / wnid).rename(folder / "val" / "images" / wnid)
    assert load_dataset("tiny-imagenet").checksum == data.checksum


def write_imagenet(folder, subsets):
    """Each image's grey level is a quarter of its class's position among the thousand."""
    for index in range(1000):
        (folder / f"n{index:08}").mkdir(parents=True)
    for index in {index for subset in subsets for index in imagenet.SUBSETS[subset]}:
        write_image(folder / f"n{index:08}" / "image.JPEG", index // 4)


def test_imagenet_subsets_keep_the_order_of_their_lists(root):
    write_imagenet(root / "imagenet" / "train", imagenet.SUBSETS)
    (root / "imagenet" / "val").symlink_to(root / "imagenet" / "train")
    assert len(imagenet.SUBSETS) == 11
    for subset, indices in imagenet.SUBSETS.items():
        data = load_dataset(subset, size=8)
        assert levels(data.test) == [index // 4 for index in indices]
        assert data.train.y.tolist() == list(range(10))
    assert load_dataset("imagenet-a", size=256).shape == (3, 256, 256)
    data = load_dataset("imagefruit")
    assert data.shape == (3, 128, 128) and data.classes[:3] == ("pineapple", "banana", "strawberry")


def test_imagenet_squashes_or_crops_and_notices_changed_files(root, monkeypatch):
    write_imagenet(train := root / "imagenet" / "train", ["imagemeow", "imagenet-c"])
    (root / "imagenet" / "val").symlink_to(train)
    wide = np.zeros((8, 32), np.uint8)
    wide[:, 8:24] = 255
    lion = train / "n00000291"  # in both subsets
    Image.fromarray(wide).convert("CMYK").save(lion / "image.JPEG", quality=100)
    (lion / "._image.JPEG").write_text("left by macOS")
    squashed, cropped = load_dataset("imagemeow", size=8), load_dataset("imagenet-c", size=8)
    assert squashed.train.x[5, :, :, 0].max() < 5 and cropped.train.x[6].min() > 250
    with monkeypatch.context() as patch:
        patch.delattr(image_files, "decode")
        assert load_dataset("imagemeow", size=8).checksum == squashed.checksum
    (lion / "broken.JPEG").write_text("not an image")
    with pytest.raises(FredlibError, match=r"cannot read .*broken\.JPEG"):
        load_dataset("imagemeow", size=8)
    (train / "n00000000").rmdir()
    with pytest.raises(FredlibError, match="has 999 folders"):
        load_dataset("imagemeow")


def test_imagenet_c_gives_a_subsets_classes(root):
    write_imagenet(root / "ImageNet-C" / "fog" / "3", ["imagewoof"])
    data = load_dataset("imagewoof-c:fog:3")
    assert levels(data.test) == [index // 4 for index in imagenet.SUBSETS["imagewoof"]]
    assert (data.shape, len(data.train), data.classes[2]) == ((3, 128, 128), 0, "Samoyed")


def test_lsun_takes_a_fixed_sample_of_each_database(root, monkeypatch):
    (root / "lsun").mkdir()
    for label, scene in enumerate(lsun.SCENES):
        for split, count in (("train", 8), ("val", 2)):
            path = str(root / "lsun" / f"{scene}_{split}_lmdb")
            with lmdb.open(path, map_size=2**20, sync=False) as db, db.begin(write=True) as writing:
                for number in range(count):
                    image = Image.new("L", (16, 12), 20 * label + number)
                    image.save(encoded := io.BytesIO(), "WEBP", lossless=True)
                    writing.put(f"{number:040x}".encode(), encoded.getvalue())
    few, more = lsun.read_lsun(2, root, 8), lsun.read_lsun(5, root, 8)
    assert more.train.y.tolist() == [level // 20 for level in levels(more.train)]
    assert more.train.y.bincount().tolist() == [5] * 10 and len(more.test) == 20
    assert set(levels(few.train)) < set(levels(more.train))
    assert {level % 20 for level in levels(few.train)} > {0, 1}
    with pytest.raises(FredlibError, match="has 8 images, fewer than 25,000"):
        load_dataset("lsun-25k")
    monkeypatch.setitem(sys.modules, "lmdb", None)
    with pytest.raises(FredlibError, match=r"fredlib\[data\]"):
        load_dataset("lsun-10k")


def test_3d_mnist_is_reshaped_in_c_order_and_not_normalised(root, pixels):
    (root / "3D-MNIST").mkdir()
    rows = pixels(20, 4096) / 255
    with h5py.File(root / "3D-MNIST" / "full_dataset_vectors.h5", "w") as file:
        file.update(X_train=rows, y_train=Y, X_test=rows[:10], y_test=Y[:10])
    data = load_dataset("mnist-3d")
    assert data.train.x[3, 0, 1, 2, 5] == np.float32(rows[3, 256 + 32 + 5])
    assert torch.equal(data.normalisation(data.test.x), data.test.x)


def test_voxel_stand_in_is_named_so_and_distils(root, pixels):
    write_idx(root / "MNIST", pixels(20, 28, 28))
    data = load_dataset("mnist-3d-stand-in")
    assert data.checksum == load_dataset("mnist-3d-stand-in").checksum
    assert np.array_equal(data.train.y, Y) and not torch.equal(data.train.x, data.test.x)
    small = fredlib.distill(data, k=2048, steps=1, width=2)
    assert small.shape == (1, 16, 16, 16) and small.settings["data"] == "mnist-3d-stand-in"


def test_extrusion_is_a_slab_that_turns_about_the_vertical(pixels):
    image = pixels(16, 16)
    slab = np.zeros((16, 16, 16), np.uint8)
    slab[6:10] = image
    turns = torch.tensor([0, torch.pi / 2])
    flat, turned = voxels.extrude(torch.tensor(image).expand(2, 1, 16, 16), turns)[:, 0].numpy()
    assert np.array_equal(flat, slab) and np.array_equal(turned, np.rot90(slab, axes=(0, 2)))

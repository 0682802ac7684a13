import dataclasses
import json

import numpy as np
import pytest
import torch

import fredlib
from fredbook.experiments.sources import identify_data
from fredlib import FredlibError, load_dataset
from fredlib.cli import main
from fredlib.data import CORRUPTIONS, corrupted

Y = np.arange(10)


@pytest.fixture
def cifar10_c(root, pixels):
    (folder := root / "CIFAR-10-C").mkdir()
    np.save(folder / "labels.npy", np.tile(Y[::-1], 5).astype(np.uint8))
    arrays = {name: pixels(50, 32, 32, 3) for name in CORRUPTIONS}
    for name, x in arrays.items():
        np.save(folder / f"{name}.npy", x)
    return arrays


def test_cifar10_c_picks_a_block_or_pools_them(cifar10_c):
    data = load_dataset("cifar10-c:fog:3")
    assert np.array_equal(data.test.x.permute(0, 2, 3, 1), cifar10_c["fog"][20:30])
    assert np.array_equal(data.test.y, Y[::-1]) and data.classes[0] == "airplane"
    names = ("cifar10-c:fog", "cifar10-c:all:5", "cifar10-c")
    assert [len(load_dataset(name).test) for name in names] == [50, 150, 750]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cifar10-c:fogg:3", "did you mean 'fog'"),
        ("cifar10-c:fog:6", "severity is 1 to 5"),
        ("imagenet-c:fog:3", "imagenette-c:fog:3"),
        ("cifar10-c:snow:1", "five equal blocks"),
        ("cifar10-c:frost:1", r"cannot read .*frost\.npy"),
    ],
)
def test_refusals(name, cause, root, cifar10_c):
    np.save(root / "CIFAR-10-C" / "snow.npy", cifar10_c["snow"][:10])
    (root / "CIFAR-10-C" / "frost.npy").write_text("<html>not found</html>")
    with pytest.raises(FredlibError, match=cause):
        load_dataset(name)


def test_a_test_only_set_evaluates_but_does_not_distil(root, cifar10_c, capsys):
    x, y = cifar10_c["fog"][:10], Y[::-1]
    (root / "CIFAR-10.1").mkdir()
    np.save(root / "CIFAR-10.1" / "cifar10.1_v6_data.npy", x)
    np.save(root / "CIFAR-10.1" / "cifar10.1_v6_labels.npy", (y + 1).astype(np.int32) % 10)
    np.savez(root / "cifar10.npz", x_train=x, y_train=y, x_test=x, y_test=y)
    fredlib.distill("cifar10", "pixels", steps=0, width=16, augment="none").save(root / "set")
    # The network learns the ten images by heart; the second source labels each one wrongly.
    for source, accuracy in (("cifar10-c:fog:1", 100), ("cifar10.1", 0)):
        brief = ["--networks", "1", "--epochs", "30", "--json"]
        assert main(["evaluate", str(root / "set"), source, *brief]) == 0
        assert json.loads(capsys.readouterr().out)["mean"] == accuracy
        with pytest.raises(FredlibError, match="only a test split"):
            fredlib.distill(source)
        with pytest.raises(FredlibError, match="only a test split"):
            load_dataset(source).for_tuning()


def test_a_records_key_needs_no_files():
    assert identify_data("cifar10-c:fog:3") == {"data": "cifar10-c:fog:3"}


@pytest.fixture(scope="module")
def garments():
    data = load_dataset("fashion-mnist-sample")
    return dataclasses.replace(data, test=data.test.take(torch.arange(2)))


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_each_generated_corruption_is_seeded_and_keeps_the_shape(name, garments):
    state = np.random.get_state()[1:3]
    first, again, other = (corrupted(garments, name, 3, seed).test.x for seed in (0, 0, 1))
    assert first.shape == (2, 1, 28, 28) and first.dtype == torch.uint8
    assert torch.equal(first, again) and not torch.equal(first, garments.test.x)
    fixed = ("defocus_blur", "zoom_blur", "brightness", "contrast", "pixelate", "jpeg_compression")
    assert torch.equal(first, other) == (name in fixed)
    np.testing.assert_equal(np.random.get_state()[1:3], state)


@pytest.mark.parametrize("channels", [1, 3])
def test_generated_noise_has_imagenet_cs_strength(channels):
    x = np.full((10, channels, 24, 40), 128, np.uint8)
    for severity, deviation in ((1, 0.08), (3, 0.18)):
        noisy = corrupted(load_dataset((x, Y, x, Y)), "gaussian_noise", severity).test.x
        assert (noisy / 255).std().item() == pytest.approx(deviation, rel=0.03)


def test_padding_a_small_image_does_not_move_it(garments):
    brighter = corrupted(garments, "brightness", 2).test.x.int()
    assert (brighter - (garments.test.x.int() + 51).clamp(max=255)).abs().max() <= 1


def test_a_stand_in_by_name_is_the_same_as_by_function(root, pixels):
    x = pixels(10, 28, 28)
    np.savez(root / "mnist.npz", x_train=x, y_train=Y, x_test=x, y_test=Y)
    named = load_dataset("mnist-c-stand-in:shot_noise:2")
    direct = corrupted(load_dataset("mnist"), "shot_noise", 2)
    assert (named.name, named.checksum) == (direct.name, direct.checksum)
    with pytest.raises(FredlibError, match="8-bit"):
        corrupted(load_dataset("digits"), "fog", 1)

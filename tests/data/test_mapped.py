from pathlib import Path

import numpy as np
import pytest
import torch

import fredlib
from fredlib.data import mapped

MAPS = Path("/proc/self/maps")
pytestmark = pytest.mark.skipif(not MAPS.exists(), reason="asks Linux what is mapped")


def file_behind(tensor):
    for line in MAPS.read_text().splitlines():
        low, high = (int(address, 16) for address in line.split()[0].split("-"))
        if low <= tensor.data_ptr() < high:
            return line[line.index("/") :] if "/" in line else None


@pytest.mark.parametrize("shape", [(8, 8), (8, 8, 3), (3, 8, 8)])
def test_a_large_npz_stays_on_disk_and_gives_the_same_result(shape, root, pixels, monkeypatch):
    x, y = pixels(36, *shape), np.arange(36) % 3
    np.savez(path := root / "large.npz", x_train=x, y_train=y, x_test=x[:9], y_test=y[:9])
    in_memory = fredlib.load_dataset(path)
    monkeypatch.setattr(mapped, "LARGE_BYTES", 500)
    on_disk = fredlib.load_dataset(path)
    assert file_behind(in_memory.train.x) is None
    assert file_behind(on_disk.train.x) == file_behind(on_disk.test.x) == str(path)
    assert file_behind(on_disk.for_tuning().train.x) is not None
    assert on_disk.for_tuning().checksum == in_memory.for_tuning().checksum
    sets = [fredlib.distill(d, steps=2, width=4, zca=True) for d in (in_memory, on_disk)]
    assert sets[0].to_bytes() == sets[1].to_bytes()


def test_a_compressed_npz_is_read_into_memory(root, pixels, monkeypatch):
    x, y = pixels(12, 1, 8, 8), np.arange(12) % 3
    np.savez_compressed(root / "set.npz", x_train=x, y_train=y, x_test=x, y_test=y)
    monkeypatch.setattr(mapped, "LARGE_BYTES", 500)
    assert np.array_equal(fredlib.load_dataset("set").train.x, x)


def test_packing_happens_once_and_an_interrupted_one_leaves_nothing(root, pixels):
    images = pixels(4, 5, 6, 3)

    def interrupted():
        yield images[0]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mapped.packed(root, "set", {}, (4, 3, 5, 6), interrupted())
    assert not list((root / "packed").iterdir())
    mapped.packed(root, "set", {}, (4, 3, 5, 6), images)
    x = mapped.packed(root, "set", {}, (4, 3, 5, 6), [])
    assert torch.equal(x, torch.tensor(images).permute(0, 3, 1, 2))
    assert file_behind(x).startswith(str(root / "packed"))


@pytest.mark.parametrize("kept", [0, 20, 200])
def test_a_packed_file_that_was_cut_is_made_again(root, pixels, kept):
    images = pixels(4, 5, 6, 3)
    mapped.packed(root, "set", {}, (4, 3, 5, 6), images)
    (path,) = (root / "packed").iterdir()
    path.write_bytes(path.read_bytes()[:kept])
    x = mapped.packed(root, "set", {}, (4, 3, 5, 6), images)
    assert torch.equal(x, torch.tensor(images).permute(0, 3, 1, 2))

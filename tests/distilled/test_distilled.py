import json
import os
import stat
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import fredlib
from fredlib import FredlibError
from fredlib.runtime import files
from fredlib.runtime.files import pack_tensors, read_tensors, replacing, replacing_folder


@pytest.fixture
def saved(toy, tmp_path):
    fredlib.distill(toy(), steps=0).save(tmp_path / "set.safetensors")
    return tmp_path / "set.safetensors"


@pytest.mark.parametrize("transform", ["dct", "dft-complex", "db2"])
def test_a_file_decodes_by_itself_and_saves_to_the_same_bytes(toy, tmp_path, transform):
    small = fredlib.distill(toy((3, 9, 12)), transform=transform, steps=1, width=32)
    small.save(tmp_path / "set")
    loaded = fredlib.load_distilled(tmp_path / "set")
    torch.testing.assert_close(loaded.decode(), small.decode(), rtol=0, atol=0)
    assert loaded.to_bytes() == (tmp_path / "set").read_bytes()


def test_the_file_holds_coefficients_and_little_else():
    small = fredlib.distill("fashion-mnist-sample", k=49, steps=0)
    assert small.numbers() == 7840
    assert 0 < len(small.to_bytes()) - 4 * 7840 < 6000


def test_export_is_on_the_sources_scale(tmp_path):
    data = fredlib.load_dataset("fashion-mnist-sample")
    fredlib.distill(data, "pixels", steps=0).export(tmp_path / "set.npz")
    with np.load(tmp_path / "set.npz") as arrays:
        assert arrays["x"].dtype == np.float32
        assert arrays["y"].tolist() == list(range(10))
        assert arrays["classes"][9] == "Ankle boot"
        for image, label in zip(arrays["x"], arrays["y"], strict=True):
            real = data.train.x[data.train.y == label].numpy() / 255
            assert np.abs(real - image).max((1, 2, 3)).min() < 1e-6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "newer fredlib"),
        ({"form": "not-yet-invented"}, "unknown parameterization .* register the plug-in"),
        ({"shape": [1, 9, 7]}, "damaged|do not decode"),
        ({"classes": None}, "damaged"),
    ],
)
def test_a_wrong_header_is_refused(saved, change, message):
    header, tensors = read_tensors(saved, "fredlib")
    saved.write_bytes(pack_tensors("fredlib", header | change, tensors))
    with pytest.raises(FredlibError, match=message):
        fredlib.load_distilled(saved)


def test_cut_foreign_and_missing_files_are_refused(saved):
    foreign = safetensors.torch.save({"weight": torch.ones(2)})
    for content, message in (
        (saved.read_bytes()[:-9], "cut short"),
        (json.dumps([1]).encode(), "not a fredlib file"),
        (foreign, "no 'fredlib' header"),
    ):
        saved.write_bytes(content)
        with pytest.raises(FredlibError, match=message):
            fredlib.load_distilled(saved)
    with pytest.raises(FredlibError, match="no such file"):
        fredlib.load_distilled(saved.with_name("missing"))


def test_a_failed_write_leaves_the_old_file_and_no_litter(saved):
    before = saved.read_bytes()
    with pytest.raises(FredlibError, match="No space left"), replacing(saved) as temporary:
        temporary.write_bytes(b"half")
        raise OSError(28, "No space left on device")
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_replaces_other_content_only_when_asked(toy, saved, monkeypatch):
    monkeypatch.setenv("HOME", str(saved.parent))
    before, other = saved.read_bytes(), fredlib.distill(toy(), steps=0, seed=1)
    fredlib.load_distilled(saved).save(saved)
    with pytest.raises(FredlibError, match="exists"):
        other.save(f"~/{saved.name}")
    assert saved.read_bytes() == before
    other.save(saved, overwrite=True)
    assert saved.read_bytes() == other.to_bytes()


@pytest.mark.parametrize("name", ["set.npz", "folder"])
def test_of_two_writers_only_one_succeeds(toy, tmp_path, monkeypatch, name):
    first, second = (fredlib.distill(toy(), "pixels", "dm", steps=0, seed=seed) for seed in (1, 2))

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    first.export(tmp_path / name)
    expected = contents()
    (tmp_path / name).rename(tmp_path / "aside")
    # The other writer finishes just before this one's last step.
    last_step = "_move_to_free_name" if "." in name else "_rename_folder"
    move = getattr(files, last_step)

    def overtaken(source, target):
        (tmp_path / "aside").rename(target)
        return move(source, target)

    monkeypatch.setattr(files, last_step, overtaken)
    with pytest.raises(FredlibError, match="exists"):
        second.export(tmp_path / name)
    assert contents() == expected


def test_replacing_keeps_permissions_links_and_pipes(toy, saved):
    other, link, pipe = fredlib.distill(toy(), steps=0, seed=1), *map(saved.with_name, "ab")
    saved.chmod(0o640), link.symlink_to(saved), os.mkfifo(pipe)
    other.save(link, overwrite=True)
    assert link.is_symlink() and saved.read_bytes() == other.to_bytes()
    assert stat.S_IMODE(saved.stat().st_mode) == 0o640
    with pytest.raises(FredlibError, match="a pipe"):
        other.save(pipe, overwrite=True)
    assert pipe.is_fifo()
    (folder := saved.with_name("private")).mkdir(0o700)
    other.export(folder)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_ctrl_c_between_two_renames_leaves_the_old_folder(tmp_path, monkeypatch):
    (tmp_path / "out").mkdir(), (tmp_path / "out" / "old").touch()
    rename = Path.rename

    def interrupted(path, target):
        if path.suffix == ".partial":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), replacing_folder(tmp_path / "out") as new:
        (new / "new").touch()
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "out", tmp_path / "out" / "old"]


@pytest.mark.parametrize("read", [fredlib.load_distilled, fredlib.import_distilled])
def test_a_lack_of_permission_is_called_that(saved, monkeypatch, read):
    def denied(path, *_):  # a test that runs as root could read the file whatever its mode
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(Path, "open", denied)
    with pytest.raises(FredlibError, match=r"set\.safetensors: permission denied$"):
        read(saved)


@pytest.mark.parametrize("score", [fredlib.evaluate, fredlib.compare])
def test_arrays_are_no_distilled_set(toy, score):
    data = toy()
    with pytest.raises(FredlibError, match="not a tuple"):
        score((data.train.x, data.train.y), data)

"""Sets go out to other programs, and come in from them."""

import csv
import json
import os
import resource
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import torch
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

import fredlib
from fredlib import FredlibError, import_distilled
from fredlib.cli import main

NAMES = ("../up", "=1+1", "a/b <i>")
STATED = {"mean": 0, "std": 1, "zca": False, "lr": 0.01}


@pytest.fixture
def data(toy):
    made = toy((3, 8, 8))
    return fredlib.Dataset("toy", made.train, made.test, NAMES)


@pytest.fixture
def small(data):
    return fredlib.distill(data, k=16, steps=0, width=32)


def test_a_torch_dataset(small):
    items = small.as_dataset()
    torch.testing.assert_close(next(iter(DataLoader(items, 99))), list(small.decode()))
    assert fredlib.load_dataset(items).classes == NAMES


def test_arrays_keep_the_class_names(small, tmp_path):
    small.export(tmp_path / "set.npz")
    assert fredlib.load_dataset(tmp_path / "set.npz").classes == NAMES


def test_torchvision_reads_the_pictures_and_no_name_leaves_the_folder(small, tmp_path):
    small.export(tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    x, y = small.decode()
    folder = ImageFolder(tmp_path / "out", np.array)
    assert folder.targets == y.tolist()
    found = np.stack([image for image, _ in folder]) / 255
    np.testing.assert_allclose(found, x.clamp(0, 1).movedim(1, -1), atol=0.51 / 255)
    assert json.loads((tmp_path / "out" / "fredlib.json").read_text())["classes"] == list(NAMES)


def test_a_table_keeps_its_columns_and_its_text_stays_text(tmp_path):
    sizes = -np.arange(30.0)
    frame = pd.DataFrame(
        {"=size": sizes, "sort": ["@a", "b, c", "-"] * 10, "y": ["=1+1", "é"] * 15}
    )
    fredlib.distill(frame, ipc=3, init="random", steps=0).export(tmp_path / "set.csv")
    with (tmp_path / "set.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=size", "sort", "y"] and len(rows) == 6
    for size, sort, label in rows:
        row = round(-float(size))
        assert (sort, label) == (["'@a", "b, c", "-"][row % 3], ["'=1+1", "é"][row % 2])


@pytest.mark.parametrize("name", ["out.npz", "png", "pt"])
def test_an_export_replaces_only_when_asked_and_survives_a_full_disk(data, small, tmp_path, name):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    path, form = tmp_path / name, name.rpartition(".")[2]
    fredlib.distill(data, "pixels", steps=0).export(path, form)
    before = contents()
    with pytest.raises(FredlibError, match="exists"):
        small.export(path, form)
    allowed = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, allowed[1]))
    try:
        with pytest.raises(FredlibError, match="cannot write"):
            small.export(path, form, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, allowed)
    assert contents() == before
    small.export(path, form, overwrite=True)
    assert contents() != before and list(tmp_path.iterdir()) == [path]


def test_a_folder_with_other_files_is_never_replaced(small, tmp_path):
    small.export(tmp_path / "out")
    (tmp_path / "out" / "mine.txt").write_text("mine")
    with pytest.raises(FredlibError, match="more than an earlier export"):
        small.export(tmp_path / "out", overwrite=True)
    assert (tmp_path / "out" / "mine.txt").exists()


def test_out_and_in_again_scores_the_same(data, small, tmp_path):
    small.export(tmp_path / "pair", "pt")
    stated = json.loads((tmp_path / "pair" / "fredlib.json").read_text())
    back = import_distilled(tmp_path / "pair", data=data, **{n: stated[n] for n in STATED})
    protocol = {"networks": 2, "epochs": 2, "width": 32}
    assert back.classes == NAMES
    assert fredlib.evaluate(back, data, **protocol) == fredlib.evaluate(small, data, **protocol)


@pytest.mark.parametrize("nest", [list, lambda pair: [pair]], ids=["DC", "FreD"])
def test_result_files_with_their_numpy_accuracies(tmp_path, nest):
    x, y = torch.randn(2, 6, 1, 8, 8), torch.tensor([2, 1, 0, 0, 1, 2])
    content = {"data": [nest((each, y)) for each in x], "accs_all_exps": {"a": [np.float64(0.5)]}}
    torch.save(content, tmp_path / "res_DC.pt")
    flags = f"--run 1 --mean 0.5 --std 2 --no-zca --lr 0.02 --out {tmp_path / 'set'}"
    assert main(["import", str(tmp_path / "res_DC.pt"), *flags.split()]) == 0
    small = fredlib.load_distilled(tmp_path / "set")
    torch.testing.assert_close(small.decode()[0], 2 * x[1, [2, 3, 1, 4, 0, 5]] + 0.5)
    assert small.recipe["lr"] == 0.02


@pytest.fixture
def pair(tmp_path):
    def save(x, y):
        torch.save(x, tmp_path / "images_best.pt")
        torch.save(y, tmp_path / "labels_best.pt")
        return tmp_path / "images_best.pt"

    return save


def test_soft_and_unequal_labels(pair):
    x, logits = torch.randn(5, 1, 8, 8), torch.randn(5, 3)
    for labels in (logits, logits.softmax(1)):
        found = import_distilled(pair(x, labels), **STATED).soft_labels()
        torch.testing.assert_close(found, logits.softmax(1))
    y = torch.tensor([1, 0, 0, 2, 0])
    torch.testing.assert_close(import_distilled(pair(x, y), **STATED).decode(), (x, y))


def test_whitening_is_that_of_the_mtt_code(data, pair):
    rows = data.train.x.flatten(1).double().numpy()
    root = scipy.linalg.sqrtm(np.cov(rows.T, bias=True) + 0.1 * np.eye(rows.shape[1])).real
    white = torch.tensor((rows - rows.mean(0)) @ np.linalg.inv(root)).view(data.train.x.shape)
    small = import_distilled(pair(white, data.train.y), data=data, **STATED | {"zca": True})
    torch.testing.assert_close(small.decode()[0], data.train.x, atol=1e-4, rtol=0)


def test_the_import_asks_and_does_not_guess(pair):
    path = pair(torch.randn(10, 1, 28, 28), torch.arange(10))
    with pytest.raises(FredlibError, match=r"give mean, std, lr,.*--mean 0\.2861"):
        import_distilled(path, zca=False, data="fashion-mnist-sample")
    with pytest.raises(FredlibError, match="name the real data"):
        import_distilled(path, **STATED | {"zca": True})


def test_bad_pairs_are_refused_and_no_code_runs(pair, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    x, y = torch.randn(4, 1, 8, 8), torch.arange(4)
    for images, labels, cause in (
        (MakesAFolder(), y, "could run code"),
        (x, y[:3], "4 images, but labels"),
        (x / 0, y, "NaN or infinite"),
        (x, y + 1, "classes 0, 1"),
        (torch.zeros(1).expand(10**6, 3, 512, 512), y, "the limit is"),
    ):
        with pytest.raises(FredlibError, match=cause):
            import_distilled(pair(images, labels), **STATED)
    assert not (tmp_path / "made").exists()


@pytest.fixture
def uneven(pair, tmp_path):
    """A set with soft labels, in which no example is of class 1."""
    logits = torch.tensor([[2.0, 1, 0], [0, 1, 3], [1, 0, 4]])
    return import_distilled(pair(torch.rand(3, 1, 8, 8), logits), **STATED)


def test_a_class_without_examples_keeps_its_number(uneven, tmp_path, caplog):
    uneven.export(tmp_path / "png"), uneven.export(tmp_path / "pt", "pt")
    assert ImageFolder(tmp_path / "png", allow_empty=True).targets == [0, 2, 2]
    assert "allow_empty" in caplog.text and "DD-Ranking takes them to be equal" in caplog.text
    for name in ("png", "pt"):
        back = import_distilled(tmp_path / name)
        assert back.decode()[1].tolist() == [0, 2, 2] and len(back.classes) == 3


def test_dd_rankings_softmax_gives_our_probabilities(uneven, tmp_path):
    uneven.export(tmp_path / "pt", "pt")
    path = tmp_path / "pt" / "soft_labels_best.pt"
    torch.testing.assert_close(torch.load(path, weights_only=True).softmax(1), uneven.soft_labels())
    back = import_distilled(tmp_path / "pt", labels=path)
    torch.testing.assert_close(back.soft_labels(), uneven.soft_labels())


@pytest.mark.parametrize(("shape", "unit"), [((3, 8, 8), 1), ((1, 130, 9), 1), ((1, 8, 8), 1000)])
def test_our_own_pictures_import(toy, tmp_path, shape, unit):
    train = toy(shape).train
    data = fredlib.load_dataset((unit * train.x, [NAMES[label] for label in train.y]))
    small = fredlib.distill(data, "pixels", "dm", ipc=2, steps=0)
    small.export(tmp_path / "out")
    assert main(["import", str(tmp_path / "out"), "--out", str(tmp_path / "set")]) == 0
    back = fredlib.load_distilled(tmp_path / "set")
    black, white = data.normalisation.display_range()
    (x, y), (x_back, y_back) = small.decode(), back.decode()
    assert (x_back - x.clamp(black, white)).abs().max() < 0.51 / 255 * (white - black)
    assert torch.equal(y_back, y) and back.classes == small.classes
    assert torch.equal(back.normalisation.std, small.normalisation.std)


def test_mtts_unwhitened_images_find_their_labels(tmp_path):
    torch.save(torch.rand(2, 1, 8, 8), tmp_path / "images_zca_100.pt")
    torch.save(torch.tensor([0, 1]), tmp_path / "labels_100.pt")
    assert import_distilled(tmp_path / "images_zca_100.pt", **STATED).classes == ("0", "1")


def test_the_hint_for_cifar_100_gives_both_sets_of_constants(pair):
    x, y = np.zeros((100, 3, 4, 4), np.uint8), np.arange(100)
    (root := Path(os.environ["FREDLIB_DATA"])).mkdir()
    np.savez(root / "cifar100", x=x, y=y, x_test=x, y_test=y)
    with pytest.raises(FredlibError, match=r"0\.4914 .* under TM, .*0\.5071 .*0\.2673 .* DC or DM"):
        import_distilled(pair(torch.zeros(100, 3, 4, 4), torch.arange(100)), data="cifar100")

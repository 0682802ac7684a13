import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import fredlib
from fredlib import FredlibError, import_distilled
from fredlib.cli import main

STATED = {"mean": 0, "std": 1, "zca": False, "lr": 0.01}
X, Y = torch.rand(10, 1, 8, 8, generator=torch.Generator().manual_seed(0)), torch.arange(10)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="set.pt"):
        torch.save(content, tmp_path / name)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [[X, Y], (X, Y[:, None]), {"images": X, "labels": Y}, {"data": X, "targets": Y, "step": 3}],
)
def test_pairs_and_dicts(saved, content):
    torch.testing.assert_close(import_distilled(saved(content), **STATED).decode(), (X, Y))


@pytest.mark.parametrize("x", [X, X[:, 0], X.movedim(1, -1)])
def test_arrays_with_their_channels_anywhere(tmp_path, x):
    np.savez(tmp_path / "set.npz", x=x.double().numpy(), y=Y.numpy())
    torch.testing.assert_close(import_distilled(tmp_path / "set.npz", **STATED).decode(), (X, Y))


def test_our_own_npz_comes_back_with_its_soft_labels(saved, tmp_path):
    data = fredlib.load_dataset("digits")
    small = import_distilled(saved([X, torch.randn(10, 10)]), data=data, raw=True)
    torch.testing.assert_close(small.decode(normalised=True)[0], data.normalisation(X))
    small.export(tmp_path / "out.npz")
    back = import_distilled(tmp_path / "out.npz", data=data, raw=True)
    torch.testing.assert_close(back.decode(normalised=True), small.decode(normalised=True))
    torch.testing.assert_close(back.soft_labels(), small.soft_labels())


@pytest.mark.parametrize("by_name", [False, True])
def test_anyones_pictures_keep_their_classes(tmp_path, by_name):
    data = fredlib.load_dataset("fashion-mnist-sample")
    images = torch.stack([data.train.x[data.train.y == label][0] for label in range(10)])
    for label, image in enumerate(images):
        folder = tmp_path / (data.classes[label].replace("/", "_") if by_name else str(label))
        folder.mkdir()
        Image.fromarray(image[0].numpy()).save(folder / "0.png")
    small = import_distilled(tmp_path, data=data)
    torch.testing.assert_close(small.normalisation.mean, data.normalisation.mean)
    quick = {"network": "linear", "networks": 1, "epochs": 30, "augment": "none"}
    assert fredlib.evaluate(small, data, **quick).mean > 35


def test_datms_folder_brings_its_step_size_whitening_and_soft_labels(saved, tmp_path):
    logits = torch.randn(10, 10)
    saved(X, "images.pt"), saved(logits, "labels.pt"), saved(torch.tensor(0.018), "lr.pt")
    with pytest.raises(FredlibError, match=r"give .*zca"):
        import_distilled(tmp_path, code="datm", data="digits")
    out = str(tmp_path / "out")
    assert (
        main(["import", str(tmp_path), "--code=datm", "--data=digits", "--zca", "--out", out]) == 0
    )
    small = fredlib.load_distilled(out)
    assert small.recipe["lr"] == pytest.approx(0.018) and small.normalisation.std == 1
    torch.testing.assert_close(small.soft_labels(), logits.softmax(1))

    def scored(**options):
        return fredlib.evaluate(small, "digits", protocol="quick", network="linear", **options)

    assert "DATM's own recipe, soft labels" in str(scored())
    assert "fredlib's recipe, hard labels" in str(scored(recipe="standard"))
    assert scored(recipe="standard").accuracies == scored(labels="hard").accuracies


def test_the_dc_code_has_its_own_augmentation_on_mnist_only(saved):
    def used(name, **options):
        x = torch.rand(20, 1, 8, 8)
        data = fredlib.load_dataset((x, Y.repeat(2), X, Y))
        data = fredlib.Dataset(name, data.train, data.test, data.classes, data.normalisation)
        small = import_distilled(saved([X, Y]), code="dc", data=data)
        found = fredlib.evaluate(small, data, network="linear", networks=1, **options)
        return found.settings["augment"], found.settings["epochs"], found.recipe

    assert used("other") == ("none", 300, "DC's own recipe")
    assert used("mnist", epochs=2) == ("dc", 2, "DC's own recipe, with your epochs")
    assert used("mnist", recipe="standard", protocol="quick") == ("dsa", 20, "fredlib's recipe")


def test_refusals(saved, tmp_path):
    np.savez(tmp_path / "text.npz", x=X.numpy(), y=np.array(list("abcdefghij")))
    for path, options, cause in (
        (saved({"pictures": X}, "a.pt"), STATED, r"its images under .* has \['pictures'\]"),
        (saved(7, "b.pt"), STATED, "neither images"),
        (tmp_path / "text.npz", STATED, "numeric labels"),
        (tmp_path, STATED, "folder of pictures"),
        (saved([X, Y]), {"code": "dc"}, "depends on the data"),
        (saved([X, Y]), {"code": "mine", "data": "digits"}, "unknown code"),
    ):
        with pytest.raises(FredlibError, match=cause):
            import_distilled(path, **options)
    with pytest.raises(FredlibError, match="which code made it"):
        fredlib.evaluate(import_distilled(saved([X, Y]), **STATED), "digits", recipe="own")


def test_the_guide_runs_as_printed(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "book" / "guide" / "exchange.md").read_text()
    (commands,) = re.findall(r"```bash\n(.*?)```", page.split("## Importing\n")[1], re.DOTALL)
    monkeypatch.chdir(tmp_path)
    fredlib.distill("fashion-mnist-sample", "pixels", "dm", steps=0).export("pair", "pt")
    for line in commands.splitlines():
        assert main(shlex.split(line)[1:]) == 0
    assert "DM's own recipe, with your epochs" in capsys.readouterr().out

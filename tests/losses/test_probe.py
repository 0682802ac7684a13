import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn

import fredlib
from fredlib.cli import main
from fredlib.problem.backbone import _from_timm


@pytest.fixture
def photos(tmp_path):
    generator = np.random.default_rng(0)
    for label, name in enumerate(["cat", "dog"]):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number in range(15):
            pixels = generator.integers(0, 150, (5, 6, 3)) + 100 * label
            picture = Image.fromarray(pixels.astype("uint8")).resize((180, 150))
            picture.save(tmp_path / "photos" / name / f"{number}.jpg")
    return tmp_path / "photos"


def test_a_backbone_alone_chooses_the_size_of_the_photos_and_of_the_file(photos, caplog):
    backbone = nn.AvgPool2d(16)
    small = fredlib.distill(photos, backbone=backbone, steps=2)
    assert small.decode()[0].shape == (8, 3, 112, 112)
    assert 5000 < len(small.to_bytes()) <= 6000
    assert "size=112" in caplog.text and "--backbone" not in caplog.text
    assert fredlib.evaluate(small, photos, backbone=backbone, networks=1).mean == 100
    assert fredlib.load_dataset(photos).shape == (3, 32, 32)


def test_the_report_reads_the_photos_at_the_backbones_size(photos, monkeypatch, capsys):
    timm = pytest.importorskip("timm")
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, **_: create(name, num_classes=0))
    out = photos.parent / "set.safetensors"
    flags = ["--backbone", "test_resnet", "--steps", "1", "--report", "quick"]
    main(["distill", str(photos), "--out", str(out), *flags])
    _from_timm.cache_clear()
    assert fredlib.load_distilled(out).shape == (3, 112, 112)
    assert "AVIF" in capsys.readouterr().out


def test_small_images_and_given_budgets_are_kept():
    same = {"backbone": nn.Flatten(), "steps": 0}
    small = fredlib.distill("digits", bytes=2500, images=2, **same)
    assert small.decode()[0].shape == (20, 1, 8, 8) and len(small.to_bytes()) <= 2500
    assert len(fredlib.distill("digits", class_bytes=300, **same).to_bytes()) <= 3000
    with pytest.raises(fredlib.FredlibError, match="bytes or class_bytes"):
        fredlib.distill("digits", bytes=2500, class_bytes=300, **same)


def test_each_example_goes_to_its_own_cluster():
    generator = torch.Generator().manual_seed(0)
    modes = torch.rand(4, 1, 6, 6, generator=generator)
    which = torch.arange(200) % 4
    x = modes[which] + 0.02 * torch.randn(200, 1, 6, 6, generator=generator)
    same = {"backbone": nn.Flatten(), "augment": "none", "init": "noise", "ipc": 2, "steps": 150}

    def least_likeness(**options):
        learnt, _ = fredlib.distill((x, which // 2), "pixels", **same, **options).decode()
        learnt, wanted = (F.normalize((z - modes.mean(0)).flatten(1)) for z in (learnt, modes))
        return (wanted @ learnt.T).amax(1).min()

    assert least_likeness(clusters=3) > 0.95 > least_likeness()

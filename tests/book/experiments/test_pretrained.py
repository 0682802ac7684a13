import pytest
import torch
import torch.nn.functional as F

import fredlib
from fredbook.experiments import Records
from fredbook.experiments.uses import InPretrained
from fredlib.runtime.hardware import Hardware


def test_a_tuned_block_sees_what_the_whole_model_would_give_it_and_learns(monkeypatch):
    timm = pytest.importorskip("timm")
    from fredbook.last_block import LastBlock

    def untrained(name, pretrained, **options):
        torch.manual_seed(0)
        return create(name, **options)

    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", untrained)
    y = torch.arange(40) % 2
    x = torch.rand(40, 3, 8, 8, generator=torch.Generator().manual_seed(0)) / 4
    x[y == 1, 0] += 0.7
    data = fredlib.load_dataset((x, y))
    tuner = LastBlock("test_resnet", data, Hardware.of("cpu"))

    whole = untrained("test_resnet", True, num_classes=0).eval()
    mean, std = (torch.tensor(whole.pretrained_cfg[n]).view(3, 1, 1) for n in ("mean", "std"))
    wanted = whole.forward_features((F.interpolate(data.test.x, 112, mode="bilinear") - mean) / std)
    found = tuner.block(tuner._as_maps(tuner.trunk.of(data.test)))
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-3)

    small = fredlib.distill(data, "pixels", "dm", ipc=4, steps=0, augment="none")
    assert tuner.accuracy(small, updates=60, seed=0) == 100


def test_the_codec_takes_random_or_chosen_examples_within_its_bytes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    same = {"data": "fashion-mnist-sample", "size": 28, "backbones": ["mean-2"], "tuned": None}
    herded = {"backbone": "mean-2", "parameterization": "pixels", "ipc": 2, "steps": 0}
    record = Records("quick")
    random = record(InPretrained(**same, codec_bytes=4000, per_class=2, seeds=3))
    typical = record(InPretrained(**same, codec_bytes=4000, options=herded))
    assert random["examples"] == [20, 20, 20] and typical["examples"] == [20]
    assert max(random["bytes"] + typical["bytes"]) <= 4000
    assert typical["mean-2"][0] > max(random["mean-2"])

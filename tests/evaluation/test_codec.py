import io

import numpy as np
import pytest
import torch
from PIL import Image

import fredlib
from fredbook.experiments import Distillation, Records
from fredbook.experiments.uses import CodecInModels, CodecTrial
from fredlib.evaluation import codec


@pytest.fixture(scope="module")
def clothes():
    return fredlib.load_dataset("fashion-mnist-sample")


@pytest.mark.parametrize("shape", [(7, 3, 9, 14), (5, 1, 8, 8), (1, 3, 5, 1)])
def test_each_tile_of_the_mosaic_comes_back_in_its_place(shape):
    images = torch.randint(256, shape, dtype=torch.uint8)
    content = codec.encode(images, 100)
    assert (codec.decode(content, shape).int() - images).abs().max() <= 4
    first = np.array(Image.open(io.BytesIO(content)).convert("RGB"))[: shape[2], : shape[3], 0]
    assert np.abs(first.astype(int) - images[0, 0].numpy()).max() <= 4


def test_the_file_fills_its_bytes_and_holds_training_images_under_their_labels(clothes):
    small = codec.codec_set(clothes, 8_000, 4)
    assert 0.9 * 8_000 < small.settings["bytes"] <= 8_000
    x, y = small.decode()
    nearest = torch.cdist(x.flatten(1), clothes.train.x.flatten(1) / 255).argmin(1)
    assert torch.equal(clothes.train.y[nearest], y) and len(nearest.unique()) == 40


def test_a_small_class_is_stored_once_and_floats_keep_their_units():
    x, y = 50 + 20 * torch.rand(12, 1, 8, 8), torch.tensor([0] * 10 + [1] * 2)
    small = codec.codec_set(fredlib.load_dataset((x, y, x, y)), 5_000, 6)
    decoded, labels = small.decode()
    assert small.settings["stored"] == 8 and labels.bincount().tolist() == [6, 6]
    assert torch.cdist(decoded.flatten(1), x.flatten(1), p=torch.inf).amin(1).max() < 0.1


def test_refusals(clothes):
    with pytest.raises(fredlib.FredlibError, match="do not fit 300"):
        codec.codec_set(clothes, 300, 4)
    with pytest.raises(fredlib.FredlibError, match="grey or colour images"):
        codec.codec_set(fredlib.load_dataset("breast-cancer"), 3_000, 4)


def test_the_records_score_what_evaluate_scores():
    record, data = Records("quick"), fredlib.load_dataset("digits").for_tuning()
    small = codec.codec_set(data, 2_000, 5)
    found = record(CodecInModels("digits", 2_000, 5, ["linear"], 1, updates=9, tuning=True))
    adam = {"optimizer": "adam", "lr": 1e-3, "augment": "none", "batch": 64, "epochs": 9}
    wanted = fredlib.evaluate(small, data, network="linear", networks=1, **adam)
    assert found["linear"]["accuracies"] == wanted.accuracies
    same = {"network": "linear", "networks": 1, **adam}
    trial = CodecTrial(Distillation("digits", True, loss="dm", steps=0), 2_000, 5, **same)
    assert record(trial)["accuracies"] == wanted.accuracies

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import fredlib
from fredlib import FredlibError
from fredlib.augment import Augmentation
from fredlib.evaluation.training import PAPERS_SGD, Course
from fredlib.networks import ConvNet, FastConvNet, together
from fredlib.networks.training import Trainer, fetch_from


def test_training_equals_the_official_schedule_in_torch_optim():
    module, epochs = ConvNet((1, 8, 8), 3, 32, 2).double(), 6
    x, y = torch.randn(9, 1, 8, 8, dtype=torch.float64), torch.arange(9) % 3
    start = nn.utils.parameters_to_vector(module.parameters()).detach()
    network = FastConvNet(module, x.device)
    trainer = Trainer(network, start, fetch_from(x, y), Augmentation(()), PAPERS_SGD)
    list(Course(trainer, seed=0, count=9, epochs=epochs, batch=256, lr=0.01, is_papers=True).run())
    for lr, count in ((0.01, epochs // 2 + 2), (0.001, epochs // 2 - 1)):
        optimizer = torch.optim.SGD(module.parameters(), lr, momentum=0.9, weight_decay=5e-4)
        for _ in range(count):
            optimizer.zero_grad()
            F.cross_entropy(module(x), y).backward()
            optimizer.step()
    torch.testing.assert_close(trainer.weights, nn.utils.parameters_to_vector(module.parameters()))


def test_distilling_real_data_helps_on_every_engine():
    data, options = fredlib.load_dataset("digits"), {"width": 32, "depth": 2, "augment": "none"}
    start, learnt = (
        fredlib.distill(data, "pixels", "portable", steps=n, **options) for n in (0, 30)
    )
    baseline = fredlib.evaluate(start, data, protocol="quick")
    fast, plain = (
        fredlib.evaluate(learnt, data, protocol="quick", engine=e) for e in ("fast", "plain")
    )
    assert fast.mean > baseline.mean + 5
    assert fast.mean == pytest.approx(plain.mean, abs=1.5)
    assert fast.std == pytest.approx(np.std(fast.accuracies))


def test_the_recipe_comes_from_the_set_unless_overridden(toy, tiny):
    small = fredlib.distill(toy(), steps=2, augment="flip", **tiny["tm"])
    used = fredlib.evaluate(small, toy(), networks=1, epochs=1).settings
    assert (used["lr"], used["augment"], used["width"]) == (small.recipe["lr"], "flip", 32)
    assert used["lr"] != 0.01
    assert fredlib.evaluate(small, toy(), networks=1, epochs=1, lr=0.02).settings["lr"] == 0.02


def test_other_data_and_misspelt_options_are_refused(toy):
    small = fredlib.distill(toy(), steps=0)
    with pytest.raises(FredlibError, match=r"3 classes of shape \(1, 8, 8\).*digits has 10"):
        fredlib.evaluate(small, "digits")
    with pytest.raises(FredlibError, match="did you mean 'epochs'"):
        fredlib.evaluate(small, toy(), epoch=3)


@pytest.mark.parametrize("factor", [255, 1 / 255])
@pytest.mark.parametrize("lit", [1.0, 0.2], ids=["dense", "mostly black"])
def test_data_on_another_scale_are_refused(factor, lit):
    generator = torch.Generator().manual_seed(0)
    x = torch.rand(60, 1, 8, 8, generator=generator)
    x *= torch.rand(x.shape, generator=generator) < lit
    y = torch.arange(60) % 2
    small = fredlib.distill(((x[:40], y[:40]), (x[40:], y[40:])), "pixels", "dm", steps=0)
    brief = {"network": "linear", "networks": 1, "epochs": 1}
    fredlib.evaluate(small, {"x_test": x[40:], "y_test": y[40:]}, **brief)
    with pytest.raises(FredlibError, match="not on the scale"):
        fredlib.evaluate(small, {"x_test": factor * x[40:], "y_test": y[40:]}, **brief)


def test_classes_go_by_number_only_if_one_side_has_no_names():
    x = torch.rand(40, 1, 8, 8, generator=torch.Generator().manual_seed(0))
    pets = ["cat", "dog"] * 10
    small = fredlib.distill(((x[:20], pets), (x[20:], pets)), "pixels", "dm", steps=0)

    def score(labels):
        test = {"x_test": x[20:], "y_test": labels * 10}
        return fredlib.evaluate(small, test, network="linear", networks=1, epochs=1).mean

    assert score([0, 1]) == score(["Cat", "Dog"])
    for others in (["fox", "wolf"], ["cat", "fox"]):
        with pytest.raises(FredlibError, match=r"'fox'.*which the set lacks"):
            score(others)


def test_networks_side_by_side_score_as_they_do_in_turn(toy, monkeypatch):
    data, threads, scores, ways = toy(sizes=[8] * 12), torch.get_num_threads(), [], []
    small = fredlib.distill(data, "pixels", steps=0, width=32, depth=2)
    on_threads = together._on_threads
    monkeypatch.setattr(together, "_on_threads", lambda *given: ways.append(on_threads(*given)))
    try:
        for count in (1, 2):
            torch.set_num_threads(count)
            scores.append(fredlib.evaluate(small, data, networks=3, epochs=6).class_accuracies)
    finally:
        torch.set_num_threads(threads)
    assert scores[0] == scores[1] and len(ways) == 1

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import fredlib
from fredlib import FredlibError
from fredlib.evaluation import Protocol, trained_network
from fredlib.runtime.hardware import Hardware

CPU = Hardware(device="cpu", engine="float32")


@pytest.fixture(scope="module")
def small():
    return fredlib.distill("digits", "pixels", "dm", ipc=10, steps=0, augment="none")


def with_batchnorm():
    layers = nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(144, 10))


def fitted(model, small, optimizer=torch.optim.Adam, updates=30, lr=0.01):
    x, y = small.decode(normalised=True)
    steps = optimizer(model.parameters(), lr)
    for _ in range(updates):
        steps.zero_grad()
        F.cross_entropy(model(x), y).backward()
        steps.step()
    return model.eval()


@pytest.mark.parametrize("name", ["Adam", "AdamW", "RMSprop"])
def test_batchnorm_trains_as_in_a_plain_pytorch_loop(small, name):
    model = with_batchnorm()
    model[0].bias = None  # BatchNorm cancels it, and Adam would magnify its rounding errors
    options = {"network": model, "keep_weights": True, "optimizer": name.lower(), "epochs": 5}
    trainer = trained_network(small, Protocol.resolve(options), CPU, 0)
    plain, x = (
        fitted(copy.deepcopy(model), small, getattr(torch.optim, name), 5, lr=0.001),
        torch.randn(9, 1, 8, 8),
    )
    torch.testing.assert_close(
        trainer.network.logits(trainer.weights, x), plain(x), atol=1e-3, rtol=1e-3
    )
    assert model[1].num_batches_tracked == 0  # the caller's copy is untouched


def test_a_last_batch_of_one_does_not_stop_batchnorm(small):
    model = nn.Sequential(nn.Flatten(), nn.Linear(64, 9), nn.BatchNorm1d(9), nn.Linear(9, 10))
    assert (
        fredlib.evaluate(small, "digits", network=model, batch=33, networks=1, epochs=9).mean > 40
    )


def test_a_modules_weights_are_kept_unless_told_otherwise(small):
    model = fitted(with_batchnorm(), small)
    idle = {"network": model, "networks": 1, "epochs": 1, "lr": 1e-9}
    assert fredlib.evaluate(small, "digits", **idle).mean > 70
    assert fredlib.evaluate(small, "digits", keep_weights=False, **idle).mean < 35
    fresh = trained_network(small, Protocol.resolve(idle | {"keep_weights": False}), CPU, 0)
    assert fresh.network.module[1].num_batches_tracked == 2


def test_a_module_is_one_shared_start_and_a_function_gives_each_network_its_own(small):
    def build():
        model = nn.Sequential(nn.Flatten(), nn.Linear(64, 10))
        nn.init.zeros_(model[1].weight)  # only the bias decides, and no reset would leave it so
        return model

    def idle(network):
        return fredlib.evaluate(small, "digits", network=network, networks=4, epochs=1, lr=1e-12)

    shared, fresh = idle(build()), idle(build)
    assert len(set(shared.hits)) == 1 and "all share one start" in str(shared)
    assert len(set(fresh.hits)) > 1 and "share" not in str(fresh)
    assert fresh.balanced == [10] * 4 and fresh == idle(build)
    assert fresh.as_json()["settings"]["network"] == "function:build"


def test_a_frozen_body_keeps_its_statistics_and_can_be_distilled_through(small):
    model = fitted(with_batchnorm(), small)
    model[:-1].requires_grad_(False)
    trainer = trained_network(small, Protocol.resolve({"network": model, "epochs": 2}), CPU, 0)
    assert torch.equal(trainer.network.module[1].running_mean, model[1].running_mean)
    assert fredlib.distill("digits", loss="dm", network=model, steps=1, real_batch=4).losses[0] > 0


def test_a_probe_on_raw_pixels_is_scikit_learns_classifier(small):
    from sklearn.linear_model import LogisticRegression

    data, (x, y) = fredlib.load_dataset("digits"), small.decode()
    size = x.flatten(1).var(0, correction=0).sum().sqrt()
    model = LogisticRegression(C=100, max_iter=1000).fit(x.flatten(1) / size, y)
    wanted = 100 * model.score(data.test.x.flatten(1) / size, data.test.y)
    found = fredlib.evaluate(small, data, backbone=nn.Flatten(), networks=1)
    assert found.mean == pytest.approx(wanted, abs=0.6) and "linear probes: 1" in str(found)


def test_a_set_for_a_backbone_starts_nearest_each_centre_and_improves(small):
    data, backbone = fredlib.load_dataset("digits"), fitted(with_batchnorm(), small)[:-1]
    same = {"backbone": backbone, "augment": "none"}
    start, learnt = (fredlib.distill(data, "pixels", steps=n, **same) for n in (0, 60))
    features = backbone(data.normalisation(data.train.x)).detach()
    for label, image in enumerate(start.decode()[0]):
        own = data.train.y == label
        nearest = (features[own] - features[own].mean(0)).norm(dim=1).argmin()
        torch.testing.assert_close(image, data.train.x[own][nearest], atol=1e-5, rtol=0)
    before, after = (fredlib.evaluate(s, data, networks=1, **same).mean for s in (start, learnt))
    assert after > before + 3


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_a_named_timm_model_sees_its_own_scale_and_size(name, toy, monkeypatch):
    import timm

    from fredlib.problem.backbone import Backbone, _from_timm

    create, data = timm.create_model, toy((1, 12, 12))
    monkeypatch.setattr(timm, "create_model", lambda *a, pretrained=False, **k: create(*a, **k))
    backbone = Backbone(name, 12, data.normalisation, CPU)
    _from_timm.cache_clear()
    config, x = backbone.model.pretrained_cfg, data.test.x[:4]
    mean, std = (torch.tensor(config[each])[:, None, None] for each in ("mean", "std"))
    wanted = backbone.model((F.interpolate(x, 112, mode="bilinear") - mean) / std)
    torch.testing.assert_close(backbone(data.normalisation(x)), wanted, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", ["pvt_v2_b0", "efficientvit_m0", "test_mambaout", "test_convnext"])
def test_a_timm_model_gets_its_own_size_if_it_needs_it(name, toy):
    import timm

    from fredlib.problem.backbone import Backbone

    data, model = toy((1, 12, 20)), timm.create_model(name)
    x = data.normalisation(data.test.x[:1]).requires_grad_()
    features = Backbone(model, 20, data.normalisation, CPU)(x)
    assert features.shape == (1, model.head_hidden_size)
    assert torch.autograd.grad(features.square().sum(), x)[0].isfinite().all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"backbone": "no-such-model"}, "timm cannot load"),
        ({"backbone": nn.Linear(3, 3)}, "the backbone must map"),
        ({"network": nn.Linear}, "without arguments"),
        ({"network": list}, "not a list"),
        ({"backbone": nn.Flatten(), "network": "mlp"}, "network or backbone"),
    ],
)
def test_refusals(small, options, cause):
    with pytest.raises(FredlibError, match=cause):
        fredlib.evaluate(small, "digits", **options)


@pytest.mark.parametrize(
    ("options", "lr"),
    [({}, 0.01), ({"optimizer": "adam"}, 0.001), ({"optimizer": "rmsprop", "lr": 0.5}, 0.5)],
)
def test_adam_does_not_inherit_the_rate_of_sgd(toy, options, lr):
    small = fredlib.distill(toy(), "pixels", "dm", steps=0, width=8)
    assert fredlib.evaluate(small, toy(), networks=1, epochs=1, **options).settings["lr"] == lr

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import fredlib
from fredlib.evaluation import Protocol, trained_network
from fredlib.networks import NETWORKS, Architecture, Network
from fredlib.networks.vit import Attention
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import seeded, stream

every_network = pytest.mark.parametrize("name", ["alexnet", "vgg11", "resnet18", "vit"])


def narrow(name, shape):
    depth = 1 if name == "vit" else None
    return Architecture(network=name, width=8, depth=depth).build(shape, 3, Hardware.of("cpu"))


# Counted on the networks of FreD's official code, with ten classes.
@pytest.mark.parametrize(
    ("name", "shape", "parameters"),
    [
        ("convnet", (3, 32, 32), 320_010),
        ("convnet", (1, 28, 28), 317_706),
        ("convnet", (3, 128, 128), 615_690),
        ("convnet", (1, 16, 16, 16), 228_618),
        ("alexnet", (3, 32, 32), 1_872_202),
        ("alexnet", (1, 28, 28), 1_865_802),
        ("vgg11", (3, 32, 32), 9_231_114),
        ("vgg11", (1, 28, 28), 9_229_962),
        ("resnet18", (3, 32, 32), 11_173_962),
        ("resnet18", (1, 28, 28), 11_172_810),
        ("vit", (3, 32, 32), 9_523_722),
    ],
)
def test_parameter_counts(name, shape, parameters):
    with torch.device("meta"):
        module = NETWORKS[name](shape, 10, None, None)
    assert sum(weight.numel() for weight in module.parameters()) == parameters


@pytest.mark.parametrize(
    ("shape", "depth", "features"),
    [
        *(((3, 32 << more, 32 << more), 3 + more, 2048) for more in range(4)),
        ((1, 16, 16, 16), 3, 512),
        ((2, 32), 3, 512),
    ],
)
def test_convnet_depth_follows_the_size(shape, depth, features):
    with torch.device("meta"):
        module = NETWORKS["convnet"](shape, 10, None, None)
    assert (len(module.blocks), module.head.in_features) == (depth, features)


@every_network
@pytest.mark.parametrize(
    "shape", [(1, 8, 8), (3, 4, 4), (1, 28, 28), (3, 28, 28), (3, 23, 40), (3, 128, 128)], ids=str
)
def test_any_image_size_gives_features_that_depend_on_that_image_alone(name, shape):
    network, x = narrow(name, shape), torch.randn(2, *shape, generator=stream(0))
    weights = network.initial_weights(0)
    features = network.features(weights, x)
    assert network.logits(weights, x).shape == (2, 3)
    assert (features[0] - features[1]).norm() > 1e-3 * features[0].norm()
    torch.testing.assert_close(network.features(weights, x[:1]), features[:1], atol=1e-3, rtol=0)


@every_network
def test_initial_weights_redraw_every_parameter(name):
    network = narrow(name, (3, 32, 32))
    first = network.initial_weights(0)
    for weight in network._on_host.parameters():
        weight.detach().fill_(torch.nan)
    assert torch.equal(network.initial_weights(0), first)
    one, other = network.split(first), network.split(network.initial_weights(1))
    assert all(not torch.equal(w, other[key]) for key, w in one.items() if w.dim() > 1)


@every_network
def test_gradient_vjp_agrees_with_finite_differences(name):
    network = Network(narrow(name, (3, 8, 8)).module.double(), torch.device("cpu"), chunk=2)
    theta, y = network.initial_weights(0), torch.tensor([0, 1, 2, 0])
    v, d_theta = torch.randn(2, len(theta), generator=stream(1), dtype=torch.float64)
    x, d_x = torch.randn(2, 4, 3, 8, 8, generator=stream(2), dtype=torch.float64)
    inner, for_theta, for_x = network.gradient_vjp(theta, x, y, v, seed=7)

    def moved(along_theta, along_x):
        return network.gradient(theta + along_theta * d_theta, x + along_x * d_x, y, seed=7) @ v

    h = 1e-8
    torch.testing.assert_close(inner, moved(0, 0))
    slopes = torch.stack([moved(h, 0) - moved(-h, 0), moved(0, h) - moved(0, -h)]) / (2 * h)
    ours = torch.stack([for_theta @ d_theta, (for_x * d_x).sum()])
    torch.testing.assert_close(ours, slopes, rtol=1e-4, atol=0)


def test_attention_is_pytorchs():
    with seeded(0):
        ours, x = Attention(16, 4), torch.randn(2, 5, 16)
    parts = [part.view(2, 5, 4, 4).transpose(1, 2) for part in ours.project(x).chunk(3, 2)]
    mixed = F.scaled_dot_product_attention(*parts).transpose(1, 2).flatten(2)
    torch.testing.assert_close(ours(x), ours.merge(mixed))


@every_network
def test_learns_from_a_set_made_for_another_network(name):
    small = fredlib.distill("digits", "pixels", ipc=5, steps=0, augment="none")
    options = {"network": name, "width": 8, "depth": 2, "lr": 0.05, "epochs": 40}
    if name == "vit":  # slower to start than the convolutional networks
        options |= {"width": 32, "depth": 1, "lr": 0.1, "epochs": 150}
    assert fredlib.evaluate(small, "digits", networks=1, **options).mean > 25


@every_network
def test_refuses_signals(name):
    with pytest.raises(fredlib.FredlibError, match="needs 2-D images"):
        narrow(name, (1, 64))


def test_refuses_more_stages_than_there_are():
    with pytest.raises(fredlib.FredlibError, match="vgg11 has 5 stages"):
        NETWORKS["vgg11"]((3, 32, 32), 10, 8, 6)


def test_your_own_module_distils_and_evaluates(tmp_path):
    with seeded(0):
        own = nn.Sequential(nn.Flatten(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))
    weights, scores, run = own[1].weight.detach().clone(), [], {"networks": 2, "epochs": 40}
    for steps in (0, 40):
        small = fredlib.distill("digits", "pixels", network=own, steps=steps, augment="none")
        small.save(tmp_path / "set", overwrite=True)
        scores.append(fredlib.evaluate(tmp_path / "set", "digits", network=own, **run).mean)
    assert scores[1] > scores[0] + 5 and torch.equal(own[1].weight, weights)
    with pytest.raises(fredlib.FredlibError, match="pass it again"):
        fredlib.evaluate(tmp_path / "set", "digits")
    with pytest.raises(fredlib.FredlibError, match=r"to \(N, 10\) logits"):
        fredlib.distill("digits", network=own[:2], steps=1)


def test_frozen_weights_are_kept_through_drawing_and_training():
    own = nn.Sequential(nn.Flatten(), nn.Linear(64, 16).requires_grad_(False), nn.Linear(16, 10))
    small, x = fredlib.distill("digits", steps=0), torch.randn(5, 1, 8, 8)
    trainer = trained_network(small, Protocol.resolve({"network": own, "epochs": 3}), Hardware(), 0)
    torch.testing.assert_close(trainer.network.features(trainer.weights, x), own[:2](x))
    assert len(trainer.weights) == 170
    own.requires_grad_(False)
    assert fredlib.distill("digits", loss="dm", network=own, steps=2).losses[1] > 0
    with pytest.raises(fredlib.FredlibError, match="frozen"):
        fredlib.evaluate(small, "digits", network=own)

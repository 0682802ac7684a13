import pytest
import torch
from torch import nn

import fredlib
from fredlib import FredlibError
from fredlib.data.named import data_root
from fredlib.losses.experts import load_experts
from fredlib.networks import ConvNet
from fredlib.networks.training import Trainer


@pytest.fixture
def problem(toy, posed):
    return posed(toy(), width=32)[1]


def replay_buffer(folder, width=32, cloned=True, epochs=2):
    module, trajectory = ConvNet((1, 8, 8), 3, width), []
    for _ in range(epochs + 1):
        trajectory.append(
            [p.detach().clone() if cloned else p.detach() for p in module.parameters()]
        )
        for parameter in module.parameters():
            parameter.data += 0.01 * torch.randn_like(parameter)
    torch.save([trajectory, trajectory], folder / "replay_buffer_0.pt")
    return trajectory


def test_experts_are_trained_once_with_only_the_snapshots_needed(problem, monkeypatch):
    experts = load_experts(problem, 2, epochs=2)
    assert len(list(data_root().glob("experts/*/*.safetensors"))) == 2
    assert [expert.header()["epochs"] for expert in experts] == [2, 2]
    assert not torch.equal(experts[0].snapshot(0), experts[1].snapshot(0))
    monkeypatch.delattr(Trainer, "epoch")
    assert load_experts(problem, 2, epochs=1) == experts


def test_interrupted_training_resumes_to_the_same_experts(problem, tmp_path, monkeypatch):
    unbroken = load_experts(problem, 2, epochs=3)
    epoch, calls = Trainer.epoch, []

    def dying_epoch(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        epoch(*arguments)

    monkeypatch.setattr(Trainer, "epoch", dying_epoch)
    with pytest.raises(KeyboardInterrupt):
        load_experts(problem, str(tmp_path), epochs=3)
    resumed = load_experts(problem, str(tmp_path), epochs=3)
    assert len(calls) == 2 * 3 + 1
    for ours, theirs in zip(resumed, unbroken, strict=True):
        assert torch.equal(ours.snapshot(3), theirs.snapshot(3))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"width": 64}, "width is 32 there and 64 here"),
        ({"width": 32, "zca": True}, "zca is False there and True here"),
    ],
)
def test_other_settings_get_their_own_experts_and_refuse_these(problem, toy, posed, other, message):
    (expert,) = load_experts(problem, 1, epochs=1)
    assert load_experts(posed(toy(), **other)[1], 1, epochs=1) != [expert]
    with pytest.raises(FredlibError, match=message):
        fredlib.distill(toy(), loss="tm", experts=expert.path.parent, steps=1, **other)


def test_another_normalisation_is_refused_with_both_values(problem, toy):
    (expert,) = load_experts(problem, 1, epochs=1)
    data = toy()
    constants = fredlib.data.Normalisation(torch.tensor([0.25]), data.normalisation.std)
    shifted = fredlib.Dataset(data.name, data.train, data.test, data.classes, constants)
    with pytest.raises(
        FredlibError, match=r"normalisation mean is \[0\.\d+\] there and \[0.25\] here"
    ):
        fredlib.distill(shifted, loss="tm", experts=expert.path.parent, steps=1, width=32)


def test_replay_buffers_import(problem, toy, tmp_path):
    trajectory = replay_buffer(tmp_path, epochs=4)
    experts = load_experts(problem, str(tmp_path), epochs=2)
    assert [expert.header()["epochs"] for expert in experts] == [2, 2]
    assert torch.equal(experts[1].snapshot(2), nn.utils.parameters_to_vector(trajectory[2]))
    small = fredlib.distill(toy(), loss="tm", experts=tmp_path, width=32, unroll=2, steps=1)
    assert small.losses[0] == pytest.approx(1, abs=0.1)  # a random walk cannot be followed


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"cloned": False}, "equal snapshots.*cloned"),
        ({"width": 16}, r"\(16, 1, 3, 3\).*\(32, 1, 3, 3\)"),
        ({"epochs": 1}, "has 1 epochs"),
    ],
)
def test_bad_replay_buffers_are_refused(problem, tmp_path, fault, message):
    replay_buffer(tmp_path, **fault)
    with pytest.raises(FredlibError, match=message):
        load_experts(problem, str(tmp_path), epochs=2)


def test_a_buffer_with_other_objects_is_not_unpickled(problem, tmp_path):
    torch.save([[[nn.Linear(1, 1)]]], tmp_path / "replay_buffer_0.pt")
    with pytest.raises(FredlibError, match="more than lists of tensors"):
        load_experts(problem, str(tmp_path), epochs=1)

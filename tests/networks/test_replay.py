"""The GPU's ways of running a step, as far as a CPU can check them."""

import functools
import time

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from fredlib.augment import Augmentation
from fredlib.distillation import start_loop
from fredlib.losses.walk_back import Unroll
from fredlib.networks import Architecture, FastConvNet, Network
from fredlib.networks.fast import compiled, shortcuts
from fredlib.networks.fast.replay import Replayer
from fredlib.networks.training import Trainer, fetch_from
from fredlib.networks.updates import ADAPTIVE, SGD
from fredlib.networks.zoo import ResNet18
from fredlib.runtime.hardware import Hardware

CPU = torch.device("cpu")


class Tape(TorchDispatchMode):
    """Like a CUDA graph, it repeats the same operations on the same memory, and runs no Python."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        changes_shape_alone = func.is_view or torch.Tag.inplace_view in func.tags
        if not changes_shape_alone and "empty" not in func.name():
            self.operations.append((func, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        for func, args, kwargs, results in self.operations:
            found = func(*args, **kwargs)
            for result, new in zip(tree_leaves(results), tree_leaves(found), strict=True):
                if isinstance(result, torch.Tensor) and new.data_ptr() != result.data_ptr():
                    result.data.copy_(new)


class Taped(Replayer):
    replays = 0

    def record(self, work):
        before = {name: tensor.detach().clone() for name, tensor in self._fixed.items()}
        with Tape() as tape:
            work()
        self._hold(before)  # recording a graph runs nothing

        def replay():
            self.replays += 1
            tape.replay()

        return replay


@pytest.fixture
def graphs_are_quicker(monkeypatch):
    """A tape sees one thread, and is slower than what it records, so only its results count."""

    def timed(way, device):
        timed.seconds -= 1
        return way(), timed.seconds

    timed.seconds = 0
    monkeypatch.setattr(shortcuts, "_timed", timed)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)


@pytest.mark.parametrize(
    ("name", "options", "steps"),
    [
        ("dm", {"synthetic_batch": 3}, 7),
        ("dm", {"parameterization": "packed", "optimizer": "sgd", "lr": 0.01}, 7),
        ("dc", {}, 10),
        ("tm", {}, 6),
        ("bptt", {}, 6),
        ("gp", {"class_batch": 2, "lifetime": 4}, 14),
        ("portable", {"lifetime": 4, "fit_steps": 3}, 36),
        ("everyday", {"synthetic_batch": 2, "class_batch": 2}, 20),
        ("compact", {"fit_steps": 3}, 7),
    ],
)
def test_a_replayed_run_equals_a_direct_one(
    name, options, steps, toy, posed, tiny, graphs_are_quicker, caplog
):
    """At this width no C++ kernel runs, which a tape could not see."""
    options = tiny[name] | {"width": 8} | options
    direct, replayed = (start_loop(*posed(toy(sizes=(24, 24, 5)), **options)) for _ in range(2))
    replayed.runner = runner = Taped(replayed._update, CPU, (8, 8))
    for loop in (direct, replayed):
        for _ in range(steps):
            loop.step(steps)
        assert loop.check()
    assert not caplog.messages and runner.replays >= 2 * len(runner.graphs) > 0
    assert replayed.losses == pytest.approx(direct.losses, rel=5e-3)
    ours, theirs = (loop.parameterization.examples().detach() for loop in (replayed, direct))
    assert (ours - theirs).norm() < 0.02 * theirs.norm()


@pytest.mark.parametrize("rule", [SGD(0.9, 5e-4), *ADAPTIVE.values()], ids=str)
def test_replayed_training_equals_direct_training(rule, graphs_are_quicker):
    network = Architecture(network="lenet").build((3, 8, 8), 3, Hardware(engine="float32"))
    x, y = torch.randn(10, 3, 8, 8), torch.arange(10) % 3
    augment = Augmentation.parse("dsa", (3, 8, 8))
    start = network.initial_weights(0)
    direct, replayed = (Trainer(network, start, fetch_from(x, y), augment, rule) for _ in range(2))
    replayed.runner = Taped(replayed.runner.step, CPU, (8, 8))
    for trainer in (direct, replayed):
        for epoch in range(6):
            trainer.epoch(len(x), epoch, lr=0.001 * (1 + epoch), batch=6)
            if epoch == 3:
                trainer.forget_momentum()
    assert len(replayed.runner.graphs) == 2  # the whole batch, and the last one
    assert (replayed.weights - direct.weights).norm() < 0.02 * (direct.weights - start).norm()


def add(state, draws):
    return {"sum": state["sum"] + draws[0]}


def sums_by(runner):
    state, sums = {"sum": torch.zeros(())}, []
    for number in range(1, 7):
        state = runner(state, [torch.tensor(float(number))])
        sums.append(float(state["sum"]))
    return sums


@pytest.mark.parametrize("fault", ["stale", "refused"])
def test_a_graph_that_fails_its_check_is_never_used(fault, graphs_are_quicker, caplog):
    class Faulty(Taped):
        def record(self, work):
            if fault == "refused":
                raise RuntimeError("operation not permitted when stream is capturing\nmore")
            return super().record(lambda: self._fixed["sum"].add_(2))

    runner = Faulty(add, CPU, ())
    assert sums_by(runner) == [1, 3, 6, 10, 15, 21]
    assert not runner.graphs and len(caplog.messages) == 1 and "\n" not in caplog.messages[0]


@pytest.mark.parametrize(("seconds", "kept"), [((1, 2), True), ((2, 1), False)])
def test_the_quicker_way_runs(seconds, kept, monkeypatch, caplog):
    clock = [0]

    class Timed(Taped):
        def record(self, work):
            replay = super().record(work)
            return lambda: (replay(), clock.append(clock[-1] + seconds[0]))

    def step(state, draws):
        clock.append(clock[-1] + seconds[1])
        return add(state, draws)

    monkeypatch.setattr(time, "perf_counter", lambda: clock[-1])
    runner = Timed(step, CPU, ())
    assert sums_by(runner) == [1, 3, 6, 10, 15, 21]
    assert bool(runner.graphs) == kept and not caplog.messages


def test_padded_channels_change_no_derivative(graphs_are_quicker):
    network = Architecture(width=8, depth=2).build((3, 8, 8), 4, Hardware(engine="float32"))
    weights, x, y = network.initial_weights(0), torch.randn(5, 3, 8, 8), torch.arange(5) % 4
    plain = network.gradient_vjp(weights, x, y, weights)
    network.try_padded_channels((3, 8, 8))
    assert network.pads_channels
    torch.testing.assert_close(network.gradient_vjp(weights, x, y, weights), plain)


def test_the_memory_of_a_kept_graph_is_estimated_from_small_batches():
    network = Architecture(width=8, depth=2).build((3, 8, 8), 4, Hardware(engine="float32"))
    assert isinstance(network, FastConvNet)
    weights, y = network.initial_weights(0), torch.arange(100) % 4
    x = torch.randn(100, 3, 8, 8, requires_grad=True)
    held = {}

    def note(tensor):
        held[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        network.gradient_with_graph(weights, x, y)
    estimate = Unroll(network, lambda examples, t: (examples, y, t), 1).bytes_per_graph(weights, x)
    assert estimate == pytest.approx(sum(each.nbytes() for each in held.values()), rel=0.1)


@pytest.mark.parametrize(("updates", "compiles"), [(1, False), (10**9, True)])
def test_only_a_long_training_is_compiled(updates, compiles, monkeypatch, graphs_are_quicker):
    whole = functools.partial(torch.compile, backend="eager", fullgraph=True)
    monkeypatch.setattr(torch, "compile", whole)
    module = ResNet18((3, 8, 8), 3, width=4, depth=1)
    network, plain = compiled.Compiling(module, CPU), Network(module, CPU)
    weights, x, y = plain.initial_weights(1), torch.randn(6, 3, 8, 8), torch.arange(6) % 3
    network.is_replayable = True
    network.expect_updates(updates, x, y)
    assert (network._compiled is not None) == compiles
    for count in (6, 4):
        ours, theirs = (each.gradient(weights, x[:count], y[:count]) for each in (network, plain))
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)


def test_auto_takes_a_gpu_if_there_is_one_and_mps_is_refused(monkeypatch):
    monkeypatch.delenv("FREDLIB_DEVICE")
    for present, device in ((True, "cuda"), (False, "cpu")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda present=present: present)
        assert Hardware.of(None).device == Hardware.of("auto").device == device
    with pytest.raises(ValueError, match="float64"):
        Hardware.of("mps").torch_device()

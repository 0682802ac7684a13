"""Counts what a step would ask of a GPU, on PyTorch's meta device, whose tensors have no values.

The engine takes its GPU path there. A Triton kernel or the replay of a CUDA graph is one launch.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from fredlib.data import Dataset, Normalisation, Split
from fredlib.distillation import pose_problem, start_loop
from fredlib.distillation.loop import Loop
from fredlib.distillation.plan import Plan
from fredlib.evaluation.training import PAPERS_SGD
from fredlib.networks.fast import fused, shortcuts
from fredlib.networks.fast.replay import CHECKED_AT, Replayer
from fredlib.networks.training import Trainer, fetch_from
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import stream
from fredlib.runtime.settings import Json

aten = torch.ops.aten
#: After its graphs are recorded, at least this many steps of a run are counted.
COUNTED_STEPS = 4


@dataclass
class Counts:
    """Kernels and copies that the host starts, and the times that it waits for the device."""

    launches: float = 0
    waits: float = 0
    #: Copies from the host, and waits, within a CUDA graph. There must be none.
    host_in_graphs: int = 0
    #: The most that the step's own tensors hold at a time.
    gigabytes: float = 0


class _Counter(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.counts, self.in_graph, self._held = Counts(), False, dict[int, int]()

    def launch(self, *_: object) -> None:
        self.counts.launches += not self.in_graph

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        given = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        on_device = any(each.is_meta for each in given)
        leaves = on_device and kwargs.get("device") == torch.device("cpu")
        if leaves or (on_device and func in (aten._local_scalar_dense.default, aten.equal.default)):
            self.counts.waits += 1
            self.counts.host_in_graphs += self.in_graph
            return (
                torch.zeros_like(args[0], device="cpu")
                if leaves
                else args[0].new_zeros((), device="cpu").item()
            )
        if on_device and "_fused_adam" in func.name():  # the meta device lacks this kernel
            return self.launch()
        result = func(*args, **kwargs)
        made = [each for each in tree_leaves(result) if isinstance(each, Tensor) and each.is_meta]
        if made and any(each.is_cpu and each.dim() for each in given):  # a copy from the host
            is_non_blocking = kwargs.get("non_blocking") or args[-1] is True
            self.counts.waits += not is_non_blocking
            self.counts.host_in_graphs += self.in_graph
        if made and not func.is_view and "empty" not in func.name() and "view" not in func.name():
            self.launch()
        for storage in (each.untyped_storage() for each in made):
            if id(storage) not in self._held:
                self._held[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self._held.pop, id(storage))
        self.counts.gigabytes = max(self.counts.gigabytes, sum(self._held.values()) / 1e9)
        return result


@contextmanager
def _simulated_gpu(counter: _Counter) -> Iterator[None]:
    def record(_: Replayer, work: Callable[[], object]) -> Callable[[], None]:
        with patch.object(counter, "in_graph", True):
            work()
        return counter.launch

    with (
        patch.object(Replayer, "record", record),
        patch.object(shortcuts, "pays", lambda *_, **__: True),
        patch.multiple(fused, is_available=lambda _: True, _run=counter.launch),
        patch.object(Hardware, "uses_bfloat16", lambda self: self.engine == "fast"),
        patch("torch.autocast"),  # it does not know the meta device, so stock layers stay float32
    ):
        yield


def count_step(
    options: Json, shape: tuple[int, ...], classes: int = 10, engine: str = "fast"
) -> Counts:
    """The mean over a few steps of `distill`, or with `options["evaluation"]` of a network's."""
    options = dict(options)
    is_evaluation = options.pop("evaluation", False)
    plan = Plan.from_options(options)
    data = _noise(shape, classes, per_class=options.get("real_batch", 256))
    started = start_loop(plan, pose_problem(plan, data, Hardware(device="cpu")))
    counter = _Counter()
    with _simulated_gpu(counter):
        loop = _on_meta(started, plan, data, engine)
        step = _training_step(loop) if is_evaluation else lambda _: loop.step(1000)
        warm_up = loop.warm_up_steps()
        counted = max(COUNTED_STEPS, warm_up // CHECKED_AT)
        with counter:
            for number in range(warm_up + counted):
                if number == warm_up:
                    counter.counts.launches = counter.counts.waits = 0
                step(number)
    counter.counts.launches /= counted
    counter.counts.waits /= counted
    return counter.counts


def _training_step(loop: Loop) -> Callable[[int], None]:
    """One update of a network on the loop's set, given its seed."""
    problem, network = loop.loss.problem, loop.loss.problem.network
    x, y = (each.detach() for each in loop.parameterization.decode())
    weights, sides = network.initial_weights(0), problem.layout.sides
    trainer = Trainer(network, weights, fetch_from(x, y), problem.augment, PAPERS_SGD, sides=sides)
    return lambda seed: trainer.step(torch.arange(len(x)), seed)


def _noise(shape: tuple[int, ...], classes: int, per_class: int) -> Dataset:
    y = torch.arange(classes * per_class) % classes
    x = torch.randint(256, (len(y), *shape), generator=stream("noise"), dtype=torch.uint8)
    scale = Normalisation(torch.full(shape[:1], 0.5), torch.full(shape[:1], 0.3))
    return Dataset("noise", Split(x, y), Split(x, y), tuple(map(str, range(classes))), scale)


def _on_meta(loop: Loop, plan: Plan, data: Dataset, engine: str) -> Loop:
    """A start needs values, so it is made on the CPU and then moved."""
    problem = pose_problem(plan, data, Hardware(device="meta", engine=engine))

    def moved(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: moved(each) for name, each in value.items()}
        if isinstance(value, Tensor):
            return value.detach().to("meta")
        if isinstance(value, nn.Module):
            return value.to("meta")
        return problem if value is started else value

    started = loop.loss.problem
    for part in filter(None, (loop.parameterization, getattr(loop.loss, "space", None), loop.loss)):
        vars(part).update(moved(vars(part)))
    weights = torch.zeros(len(problem.network.initial_weights(0)))
    vars(loop.loss)["experts"] = [SimpleNamespace(snapshot=lambda _: weights)]
    return Loop(loop.parameterization, loop.loss, plan.run)

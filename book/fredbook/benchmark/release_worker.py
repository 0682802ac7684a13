"""Times one piece of work for each line of its input, with whichever fredlib it is given.

It runs as a script, so it may use only names that the last release has too.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch

import fredlib
from fredlib.distillation import pose_problem, start_loop
from fredlib.distillation.plan import Plan
from fredlib.runtime.hardware import Hardware

#: Options that keep one step of a costly loss short, and its work the same in both versions.
BRIEF: dict[str, dict] = {
    "tm": {"unroll": 3, "experts": 1},
    "bptt": {"unroll": 3},
    "compact": {"teacher_steps": 5, "images": 80, "real_batch": 400, "confidence": 0},
}
#: `portable` has this many kinds of step, which take turns.
STEPS = 7


def _noise(per_class: int) -> fredlib.Dataset:
    y = np.arange(10 * per_class) % 10
    x = np.random.default_rng(0).integers(0, 256, (len(y), 3, 32, 32), dtype=np.uint8)
    return fredlib.load_dataset(((x, y), (x[:10], y[:10])))


def prepare(engine: str, kind: str, subject: str) -> tuple[Callable[[], object], int]:
    """The work, and how many calls of it make one timing."""
    if kind == "photos":
        return lambda: fredlib.load_dataset(subject, size=32), 1
    data = _noise(per_class=64)
    if kind == "step":
        plan = Plan.from_options({"loss": subject} | BRIEF.get(subject, {}))
        loop = start_loop(plan, pose_problem(plan, data, Hardware.of("cpu", engine)))

        def step() -> None:
            loop.step(1000)
            loop.check()

        return step, STEPS if subject in ("gp", "portable") else 1
    network, optimizer, epochs = subject.split()
    small = fredlib.distill(data, "pixels", "dm", ipc=16, steps=0, device="cpu")
    few = fredlib.Dataset.test_only("few", data.test.take(torch.arange(10)), data.classes)
    options: dict = {"network": network, "optimizer": optimizer, "epochs": int(epochs), "lr": 1e-3}
    networks = 1 if network == "resnet18" else 2
    return lambda: fredlib.evaluate(
        small, few, device="cpu", engine=engine, networks=networks, **options
    ), 1


if __name__ == "__main__":
    prepared = None
    for line in sys.stdin:
        if line != prepared:
            prepared = line
            work, calls = prepare(*line.rstrip("\n").split(" ", 2))
            for _ in range(calls):
                work()  # the first call compiles and chooses kernels
        began = time.perf_counter()
        for _ in range(calls):
            work()
        print((time.perf_counter() - began) / calls, flush=True)

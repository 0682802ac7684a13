"""Times one piece of work for each line of its input, with whichever fredlib it is given.

It runs as a script, and reaches the engine only by paths that every release has.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import fredlib

engine: Any = fredlib


def _noise(classes: int) -> fredlib.Dataset:
    y = np.arange(40 * classes) % classes
    x = np.random.default_rng(0).integers(0, 256, (len(y), 3, 32, 32), dtype=np.uint8)
    return fredlib.load_dataset(((x, y), (x[:classes], y[:classes])))


def _problem(data: fredlib.Dataset, precision: str, **options: object) -> tuple[Any, Any]:
    plan, hardware = (
        engine.plan.Plan.from_options(options),
        engine.hardware.Hardware.of("cpu", precision),
    )
    return plan, engine.distillation.pose_problem(plan, data, hardware)


def prepare(precision: str, kind: str, subject: str) -> tuple[Callable[[], object], int]:
    """The work, and how many calls of it make one timing."""
    if kind == "photos":
        return lambda: fredlib.load_dataset(subject, size=32), 1
    if kind == "training":
        problem = _problem(_noise(10), precision, network=subject)[1]
        weights, batch = problem.network.initial_weights(0), problem.fetch(torch.arange(160))
        trainer = engine.training.Trainer(
            problem.network, weights, problem.augment, 0.01, 0.9, 5e-4
        )
        return lambda: trainer.step(*batch, 0), 1
    data = fredlib.load_dataset("fashion-mnist-sample")
    if kind == "gp":
        data = _noise(int(subject)) if subject.isdecimal() else data
        loop = engine.distillation.start_loop(*_problem(data, precision))
        return lambda: loop.step(1000), 1 if subject == "100" else 6
    small = fredlib.distill(data, "pixels", ipc=int(subject), steps=0, device="cpu")
    few = fredlib.Dataset.test_only("few", data.test.take(torch.arange(10)), data.classes)
    options: dict[str, Any] = {"epochs": 3 if subject == "16" else 20, "engine": precision}
    return lambda: fredlib.evaluate(small, few, device="cpu", **options), 1


if __name__ == "__main__":
    prepared = None
    for line in sys.stdin:
        if line != prepared:
            prepared, (work, calls) = line, prepare(*line.rstrip("\n").split(" ", 2))
            work()  # the first call compiles and chooses kernels
        began = time.perf_counter()
        for _ in range(calls):
            work()
        print((time.perf_counter() - began) / calls, flush=True)

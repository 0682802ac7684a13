"""How a step's time grows with the size of the problem, and its memory with the unroll."""

import dataclasses
import functools
import statistics
import time
from collections.abc import Mapping, Sequence

import numpy as np

import fredlib
from fredbook.benchmark.cases import step_of, step_with
from fredbook.benchmark.measure import new_worker, seconds, weigh
from fredlib.distillation import pose_problem, start_loop
from fredlib.distillation.plan import Plan
from fredlib.losses.tm import TMSettings
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

#: One of these changes at a time. Images are square and in colour.
BASE = {"side": 16, "classes": 10, "examples": 2_000}
SWEEPS = {
    "side": (16, 32, 64, 128),
    "classes": (2, 10, 100),
    "examples": (2_000, 20_000, 200_000, 2_000_000),
}
#: BPTT stands for both unrolled losses, since it needs no expert for each size.
LOSSES: dict[str, Json] = {
    "dm": {"real_batch": 16},
    "dc": {"real_batch": 16, "outer_steps": 1},
    "bptt": {"real_batch": 16, "unroll": 2},
    "gp": {"real_batch": 160, "kernel_width": 64, "ridge": 0.1},
}
STORED = {"parameterization": "pixels", "ipc": 4}
UNROLLS = {"plain": (1, 3, 5), "fast": (1, 5, 20, 50)}
REPEATS = 3


def time_steps(device: str, sweeps: Mapping[str, Sequence[int]]) -> list[Json]:
    """The median seconds of each loss's step, on random images, as each size varies."""
    rows = []
    for varied, values in sweeps.items():
        for value in values:
            sizes = BASE | {varied: value}
            shape = (sizes["examples"], 3, sizes["side"], sizes["side"])
            x = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
            y = np.arange(len(x)) % sizes["classes"]
            data = fredlib.load_dataset(((x, y), (x[:100], y[:100])))
            for loss, options in LOSSES.items():
                work = step_of(data, Hardware(device=device), STORED | options | {"loss": loss})
                work()  # the first call chooses and caches convolution kernels
                took = statistics.median(seconds(work, device) for _ in range(REPEATS))
                rows.append({"varied": varied, "value": value, "loss": loss, "seconds": took})
    return rows


def time_run(plan: Plan, data: fredlib.Dataset) -> Json:
    """Seconds on the CPU for a run's `start` and `experts`, and for each of a few `steps`."""
    began, experts = time.perf_counter(), 0.0
    problem = pose_problem(plan, data, Hardware())
    loop = start_loop(plan, problem)
    start = time.perf_counter() - began
    if isinstance(tm := plan.loss, TMSettings) and isinstance(tm.experts, int):
        few = dataclasses.replace(data, train=data.train.hold_out(0.05)[1])
        problem = pose_problem(plan, few, Hardware())
        trainer = problem.trainer(problem.network, problem.network.initial_weights(0))
        epoch = seconds(lambda: trainer.epoch(len(few.train), 0), "cpu")
        epochs = tm.experts * (tm.max_start - 1 + tm.expert_epochs)
        experts = epochs * epoch * len(data.train) / len(few.train)
        loop = start_loop(plan, problem)  # any expert costs the same to follow
    work = functools.partial(loop.step, 1000)
    work()
    return {"start": start, "experts": experts, "steps": [seconds(work, "cpu") for _ in range(3)]}


def weigh_unrolls(device: str, unrolls: Mapping[str, Sequence[int]]) -> list[Json]:
    """The peak memory of one TM step over 160 images, each in a fresh process."""
    rows = []
    with new_worker(max_tasks_per_child=1) as pool:
        for engine, lengths in unrolls.items():
            for unroll in lengths:
                case = step_with("tm", unroll=unroll, experts=1)
                peak = pool.submit(weigh, case, Hardware(device=device, engine=engine)).result()
                rows.append({"engine": engine, "unroll": unroll, "gigabytes": peak})
    return rows

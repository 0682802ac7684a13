"""Times the engines against each other, and measures peak memory."""

import functools
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import torch

from fredbook.benchmark.cases import OTHER_LOSSES, TIMED, WEIGHED, Work
from fredlib.networks.chunks import side_by_side
from fredlib.networks.fast import native
from fredlib.networks.fast.convolution import channels_last
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

CASES = TIMED | OTHER_LOSSES
ENGINES = ("plain", "float32", "fast")
#: Multiplications and additions in the convolutions of one image's forward pass.
FLOP_PER_IMAGE = 2 * 9 * 128 * (32**2 + 128 * 16**2 + 128 * 8**2)
new_worker = functools.partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn"))


def seconds(work: Work, device: str) -> float:
    """The wall-clock time of one call, including what it left queued on a GPU."""
    wait = torch.cuda.synchronize if device.startswith("cuda") else lambda _: None
    wait(device)
    began = time.perf_counter()
    work()
    wait(device)
    return time.perf_counter() - began


def convolution_throughput(device: str) -> float:
    """FLOP/s of the network's largest convolution alone, at its best, in direct form."""
    dtype = torch.bfloat16 if Hardware(device=device).uses_bfloat16() else torch.float32
    on_cpu = device == "cpu"
    images, calls = (32, 8 * torch.get_num_threads()) if on_cpu else (2048, 8)
    x = channels_last(torch.randn(images, 128, 16, 16).to(device, dtype))
    filters = channels_last(torch.randn(128, 128, 3, 3).to(device, dtype))
    convolve = functools.partial(torch.conv2d, weight=filters, padding=1)

    def work() -> None:
        list(side_by_side(convolve, [x] * calls) if on_cpu else map(convolve, [x] * calls))

    return calls * x.numel() * 2 * 9 * 128 / min(seconds(work, device) for _ in range(8))


def time_engines(names: list[str], device: str) -> Json:
    """For each case: each engine's median seconds, and the share of the throughput reached.

    The engines take turns, so that a busy moment hits all alike. Each has a process of its own,
    because the fast engine's allocator settings would otherwise change the plain one.
    """
    cases = {}
    with ExitStack() as stack:
        workers = {engine: stack.enter_context(new_worker()) for engine in ENGINES}
        for name in names:
            rounds = [
                {
                    engine: pool.submit(_time, name, device, engine).result()
                    for engine, pool in workers.items()
                }
                for _ in range(CASES[name].repeats)
            ]
            cases[name] = {e: statistics.median(each[e] for each in rounds) for e in ENGINES}
        limit = workers["fast"].submit(convolution_throughput, device).result()
    for name, case in cases.items():
        case["share"] = CASES[name].passes * FLOP_PER_IMAGE / case["fast"] / limit
    return {"seconds": cases, "convolution_gflops": limit / 1e9}


@functools.lru_cache(maxsize=1)
def _warmed_up(name: str, device: str, engine: str) -> Work:
    work = CASES[name].prepare(Hardware(device=device, engine=engine))
    work()  # the first call chooses and caches convolution kernels
    return work


def _time(name: str, device: str, engine: str) -> float:
    return seconds(_warmed_up(name, device, engine), device)


def compile_seconds() -> float | None:
    """The one-off cost of building the C++ kernels, or `None` without a compiler."""
    if native.library() is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        return seconds(lambda: native.compile_kernel(Path(folder) / "block.so"), "cpu")


def peak_gigabytes(names: list[str], device: str) -> Json:
    """For each case: the whole process's peak resident memory, or on a GPU its peak allocation."""
    with new_worker(max_tasks_per_child=1) as pool:
        hardware = Hardware(device=device)
        return {name: pool.submit(weigh, WEIGHED[name], hardware).result() for name in names}


def weigh(prepare: Callable[[Hardware], Work], hardware: Hardware) -> float:
    """Do the work once, and return this process's peak gigabytes."""
    prepare(hardware)()
    if hardware.device.startswith("cuda"):
        return torch.cuda.max_memory_allocated(hardware.device) / 1e9
    return resident_gigabytes()


def resident_gigabytes() -> float:
    """This process's peak resident memory so far."""
    if sys.platform == "linux":  # there, getrusage starts from the peak of the parent process
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9

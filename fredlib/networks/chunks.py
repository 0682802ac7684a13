"""Runs the chunks of a batch side by side, one thread each.

A small chunk stays in cache, and two one-thread convolutions outrun one two-thread convolution.
Results come back in order, so sums over them are the same on every run.
"""

import ctypes
import functools
import math
import os
import platform
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

Item = TypeVar("Item")
Result = TypeVar("Result")
#: Each chunk converts the weights and adds up a gradient, which a smaller batch does not repay.
FEWEST_TO_SPLIT = 32
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # as in glibc's malloc.h

_libraries = ctypes.CDLL(None) if sys.platform == "linux" else None
_dismiss_openmp_threads = getattr(_libraries, "omp_pause_resource_all", lambda _: 0)


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map(work, items)` on all the threads that PyTorch has. `work` sets its own grad mode."""
    threads = torch.get_num_threads()
    if threads == 1 or len(items) == 1:
        yield from map(work, items)
        return
    # After any arithmetic, PyTorch's own threads spin on the cores that the chunks need. So they
    # are dismissed before each wave, and the caller gets the results only when it has ended.
    wave = 8 * threads
    for start in range(0, len(items), wave):
        _dismiss_openmp_threads(1)
        yield from list(_pool(threads, os.getpid()).map(work, items[start : start + wave]))


def chunk_size(count: int, most: int | None) -> int:
    """The size, at most `most`, that cuts `count` examples into an even number of like chunks."""
    if most is None or count < min(most, FEWEST_TO_SPLIT):
        return count
    pairs = math.ceil(count / (2 * most))
    return math.ceil(count / (2 * pairs))


@functools.cache
def keep_freed_memory() -> None:
    """Ask glibc to reuse freed blocks. Fresh pages for every chunk cost a sixth of a pass.

    This holds for the whole process, so `FREDLIB_KEEP_MEMORY=0` turns it off.
    """
    if platform.libc_ver()[0] == "glibc" and os.environ.get("FREDLIB_KEEP_MEMORY") != "0":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)


@functools.cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Workers that each compute on one thread. A forked process needs a pool of its own."""
    started = threading.Barrier(threads)

    def use_one_thread(_: int) -> None:
        torch.get_num_threads()  # a thread's first call would otherwise undo the next line
        torch.set_num_threads(1)
        started.wait()

    pool = ThreadPoolExecutor(threads, thread_name_prefix="fredlib")
    list(pool.map(use_one_thread, range(threads)))
    torch.set_num_threads(threads)  # the workers also changed the default for new threads
    return pool


class Chunked(torch.autograd.Function):
    """`apply(mapper, function, chunk, x)` is `function(x)`, chunk by chunk in both directions."""

    @staticmethod
    def forward(
        ctx: Any, mapper: Any, function: Callable[[Tensor], Tensor], chunk: int, x: Tensor
    ) -> Tensor:
        def record(part: Tensor) -> tuple[Tensor, Tensor]:
            with torch.enable_grad():
                part = part.detach().requires_grad_()
                return part, function(part)

        ctx.mapper = mapper
        ctx.chunk = chunk
        ctx.graphs = list(mapper(record, x.split(chunk)))
        return torch.cat([output.detach() for _, output in ctx.graphs])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, cotangent: Tensor) -> tuple[None, None, None, Tensor]:
        def pull_back(job: tuple[tuple[Tensor, Tensor], Tensor]) -> Tensor:
            (part, output), for_output = job
            return torch.autograd.grad(output, part, for_output)[0]

        jobs = list(zip(ctx.graphs, cotangent.split(ctx.chunk), strict=True))
        return None, None, None, torch.cat(list(ctx.mapper(pull_back, jobs)))

"""Trains several networks side by side: on a CPU's threads, or on a GPU's streams."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from fredlib.networks.chunks import side_by_side
from fredlib.networks.fast.graphs import CHECKED_REPLAYS, agree
from fredlib.networks.training import Trainer

Jobs = Sequence[Iterator[object]]


def train_together(
    trainers: Sequence[Trainer], jobs: Jobs, tick: Callable[[], object], x: Tensor, y: Tensor
) -> bool:
    """Run each trainer's job, which yields after every epoch. Returns whether that could be done.

    On a GPU, the batch `x` and `y` first checks that the streams do not disturb each other.
    """
    network = trainers[0].network
    if network.device.type == "cpu" and network.is_pure:
        _on_threads(jobs, tick)
    elif network.graphs is not None and network.graphs.check(
        "stream", lambda: _agree(trainers, x, y)
    ):
        _on_streams(jobs, tick, network.device)
    else:
        return False
    return True


def _on_threads(jobs: Jobs, tick: Callable[[], object]) -> None:
    """A thread takes an epoch of the job that has waited longest, so that none is ever idle."""
    waiting, stopped = deque(jobs), False

    def work(_: int) -> None:
        while not stopped:
            try:
                job = waiting.popleft()
            except IndexError:
                return
            if next(job, StopIteration) is not StopIteration:
                waiting.append(job)
                tick()

    try:
        list(side_by_side(work, range(torch.get_num_threads())))
    finally:
        stopped = True  # Ctrl-C reaches this thread alone


def _on_streams(jobs: Jobs, tick: Callable[[], object], device: torch.device) -> None:
    """The jobs are equally long, and each queues its kernels on a stream of its own."""
    streams = [torch.cuda.Stream(device) for _ in jobs]
    torch.cuda.synchronize(device)
    going = True
    while going:
        for job, stream in zip(jobs, streams, strict=True):
            with torch.cuda.stream(stream):
                if going := next(job, StopIteration) is not StopIteration:
                    tick()
    torch.cuda.synchronize(device)


def _agree(trainers: Sequence[Trainer], x: Tensor, y: Tensor) -> bool:
    """Whether graphs that are replayed side by side give the gradients that they give in turn."""
    plain, found = [each.network.gradient(each.weights, x, y) for each in trainers], {}

    def job(number: int, trainer: Trainer) -> Iterator[None]:
        for _ in range(2 * CHECKED_REPLAYS):
            found[number] = trainer.network.gradient(trainer.weights, x, y)
            yield

    _on_streams([job(*each) for each in enumerate(trainers)], lambda: None, x.device)
    return agree(list(found.values()), plain, 0.02)

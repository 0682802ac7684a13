"""Trains several networks side by side: on a CPU's threads, or on a GPU's streams."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from fredlib.networks.chunks import side_by_side
from fredlib.networks.fast import shortcuts
from fredlib.networks.training import Trainer

#: Each trains one network, and yields after every epoch.
Jobs = Sequence[Iterator[object]]
#: Streams are tried on this many updates of each network.
TRIED_UPDATES = 4
_FINISHED = object()


def train_together(
    trainers: Sequence[Trainer], jobs: Jobs, tick: Callable[[], object], rows: Tensor
) -> None:
    """Run each trainer's job, and call `tick` after every epoch. Their networks must be pure.

    A GPU first tries its streams on the batch `rows`, and takes the jobs in turn if that is better.
    """
    device = trainers[0].network.device
    if device.type == "cpu":
        _on_threads(jobs, tick)
    elif trainers[0].network.is_replayable and _streams_pay(trainers, rows):
        _on_streams(jobs, tick, device)
    else:
        _in_turn(jobs, tick)


def _in_turn(jobs: Jobs, tick: Callable[[], object]) -> None:
    for job in jobs:
        for _ in job:
            tick()


def _on_threads(jobs: Jobs, tick: Callable[[], object]) -> None:
    """A thread takes an epoch of the job that has waited longest, so that none is ever idle."""
    waiting = deque(jobs)
    stopped = False

    def work(_: int) -> None:
        while not stopped:
            try:
                job = waiting.popleft()
            except IndexError:
                return
            if next(job, _FINISHED) is not _FINISHED:
                waiting.append(job)
                tick()

    try:
        list(side_by_side(work, range(torch.get_num_threads())))
    finally:
        stopped = True  # Ctrl-C reaches this thread alone


def _on_streams(jobs: Jobs, tick: Callable[[], object], device: torch.device) -> None:
    """Each job queues its kernels on a stream of its own, an epoch at a time."""
    waiting = deque((job, torch.cuda.Stream(device)) for job in jobs)
    torch.cuda.synchronize(device)
    while waiting:
        job, stream = waiting.popleft()
        with torch.cuda.stream(stream):
            if next(job, _FINISHED) is not _FINISHED:
                waiting.append((job, stream))
                tick()
    torch.cuda.synchronize(device)


def _streams_pay(trainers: Sequence[Trainer], rows: Tensor) -> bool:
    """Take a few updates on streams and in turn, and undo them."""
    device = trainers[0].network.device
    starts = [trainer.weights for trainer in trainers]

    def updates(trainer: Trainer) -> Iterator[None]:
        for seed in range(TRIED_UPDATES):
            trainer.step(rows, seed, lr=1e-5)
            yield

    def states_after(run: Callable[[Jobs], None]) -> list[Tensor]:
        try:
            run([updates(trainer) for trainer in trainers])
            return [tensor.clone() for trainer in trainers for tensor in trainer.state.values()]
        finally:
            for trainer, weights in zip(trainers, starts, strict=True):
                trainer.state["weights"] = weights.clone()
                trainer.forget_momentum()

    return shortcuts.pays(
        "Training on several streams",
        shortcut=lambda: states_after(lambda jobs: _on_streams(jobs, lambda: None, device)),
        plain=lambda: states_after(lambda jobs: _in_turn(jobs, lambda: None)),
        device=device,
    )

"""One run shared among the processes that `torchrun` starts.

Outside `together()` there is one process, which does all the work and exchanges nothing. Inside,
all processes must make the same calls in the same order.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor

from fredlib.runtime.errors import FredlibError, first_sentence
from fredlib.runtime.hardware import Hardware

Item = TypeVar("Item")
Result = TypeVar("Result")

# A process may wait for hours while another trains an expert. One that dies is noticed at once.
PATIENCE = timedelta(days=7)

_together = False


@contextmanager
def together(device: str | torch.device | None = None) -> Iterator[None]:
    """Under `torchrun`, split every `distill`, `evaluate` and `compare` inside this block.

    For the `device` "cuda", each process takes the GPU of its local rank. A process group that the
    caller has set up is used as it is.
    """
    global _together
    launched = dist.is_available() and not dist.is_initialized() and _launched()
    if launched:
        dist.init_process_group(_choose_backend(Hardware.of(device).device), timeout=PATIENCE)
    before = _together
    _together = dist.is_available() and dist.is_initialized()
    try:
        yield
    finally:
        _together = before
        if launched:
            dist.destroy_process_group()


def _launched() -> bool:
    return dist.is_torchelastic_launched() and int(os.environ["WORLD_SIZE"]) > 1


def _choose_backend(device: str) -> str:
    if not device.startswith("cuda"):
        return "gloo"
    if device != "cuda":
        raise FredlibError(f"under torchrun, give the device as cuda and not {device}")
    local = int(os.environ["LOCAL_RANK"])
    gpus = torch.cuda.device_count()
    if local >= gpus:
        raise FredlibError(f"each process needs a GPU of its own, but this machine has {gpus}")
    torch.cuda.set_device(local)
    return "cpu:gloo,cuda:nccl"


def count() -> int:
    """How many processes share the run."""
    return dist.get_world_size() if _together else 1


def rank() -> int:
    """This process's number."""
    return dist.get_rank() if _together else 0


def is_first() -> bool:
    """Whether this is the process that writes and prints."""
    return rank() == 0


def share(length: int) -> range:
    """This process's stretch of `range(length)`. Stretches differ by at most one in length."""
    return range(length * rank() // count(), length * (rank() + 1) // count())


def add_up(tensors: Sequence[Tensor]) -> None:
    """Replace each tensor by its sum over the processes."""
    if count() > 1:
        for tensor in tensors:
            dense = tensor.contiguous()
            _exchange(dist.all_reduce, dense)
            tensor.copy_(dense)


def total(term: Tensor) -> Tensor:
    """The sum of every process's `term`, differentiable in this process's own."""
    if count() == 1:
        return term
    whole = term.detach().clone()
    add_up([whole])
    zero_with_own_gradient = term - term.detach()
    return whole + zero_with_own_gradient


def copy_first(weights: Tensor) -> None:
    """Overwrite them with the first process's, since a GPU's gradients are not reproducible."""
    if count() > 1:
        if not is_first():
            weights.zero_()
        add_up([weights])


def by_rows(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """`function(x)`, (N, F), of which each process computes, and can differentiate, its share."""
    if count() == 1:
        return function(x)
    own = share(len(x))
    # A process without a share still computes one row and drops it, since layers refuse none.
    stop = max(own.stop, own.start + 1)
    rows = function(x[own.start : stop])[: len(own)]
    return total(F.pad(rows, (0, 0, own.start, len(x) - own.stop)))


def from_first(compute: Callable[[], Result]) -> Result:
    """What `compute()` gives in the first process. The others do not call it."""
    box = [compute() if is_first() else None]
    if count() > 1:
        _exchange(dist.broadcast_object_list, box)
    return box[0]  # type: ignore[return-value]


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map(work, items)`, with the items dealt out in turn. Every process gets every result."""
    for start in range(0, len(items), count()):
        dealt = items[start : start + count()]
        own = work(dealt[rank()]) if rank() < len(dealt) else None
        results: list[Any] = [own] * count()
        if count() > 1:
            _exchange(dist.all_gather_object, results, own)
        yield from results[: len(dealt)]


def _exchange(collective: Callable[..., object], *arguments: object) -> None:
    try:
        collective(*arguments)
    except RuntimeError as error:
        reason = first_sentence(error)
        raise FredlibError(f"lost touch with another process of this run ({reason})") from error

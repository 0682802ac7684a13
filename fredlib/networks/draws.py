"""A step's draws, and their way from the host to the device.

*Draws* are all that is random or scheduled about one step: indices, transforms, fresh weights and
learning rates. They are tensors on the host and plain values, nested in lists and named tuples.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from fredlib.augment import Transform

Draws = TypeVar("Draws")
#: All tensors of the draws that have one type, end to end
Joined = dict[torch.dtype, Tensor]


def upload(tensor: Tensor, device: torch.device) -> Tensor:
    """`tensor.to(device)`, for which the host does not wait if it copies to a GPU."""
    if tensor.is_cpu and device.type != "cpu":
        return pinned(tensor, device).to(device, non_blocking=True)
    return tensor.to(device)


def pinned(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy from pageable memory blocks despite `non_blocking`, so a GPU's source is pinned."""
    return tensor.pin_memory() if device.type == "cuda" else tensor


def on_device(draws: Draws, device: torch.device) -> Draws:
    """The draws with their tensors on the device, after one copy for each type."""
    if device.type == "cpu":
        return draws
    return viewing(draws, {kind: upload(flat, device) for kind, flat in join(draws).items()})


def with_warps(draws: Draws, sides: Sequence[int]) -> Draws:
    """The draws with each transform of images of these sides as a `Warp`."""
    return replace_each(draws, Transform, lambda transform: transform.as_warp(sides))


def replace_each(draws: Any, kind: type, function: Callable[[Any], Any]) -> Any:
    """The draws with `function(part)` in the place of each part of this kind."""
    if isinstance(draws, kind):
        return function(draws)
    if not isinstance(draws, list | tuple):
        return draws
    parts = [replace_each(part, kind, function) for part in draws]
    return draws._make(parts) if hasattr(draws, "_make") else parts


def join(draws: Any) -> Joined:
    """The draws' tensors, flattened and joined by type."""
    by_type: dict[torch.dtype, list[Tensor]] = defaultdict(list)
    replace_each(draws, Tensor, lambda tensor: by_type[tensor.dtype].append(tensor.flatten()))
    return {kind: torch.cat(tensors) for kind, tensors in by_type.items()}


def viewing(draws: Draws, joined: Joined) -> Draws:
    """Undo `join`: the draws, with views of `joined` in the place of their tensors."""
    used = dict.fromkeys(joined, 0)

    def next_view(tensor: Tensor) -> Tensor:
        start = used[tensor.dtype]
        used[tensor.dtype] += tensor.numel()
        return joined[tensor.dtype].narrow(0, start, tensor.numel()).view(tensor.shape)

    return replace_each(draws, Tensor, next_view)


def outline(draws: Any) -> Hashable:
    """All about the draws but the values in their tensors."""
    if isinstance(draws, Tensor):
        return draws.shape, draws.dtype
    if isinstance(draws, list | tuple):
        return type(draws), *map(outline, draws)
    return draws

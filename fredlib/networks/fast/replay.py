"""Runs a step: directly, or on a GPU as the replay of one CUDA graph.

A *step* maps (state, draws) to the next state. It may overwrite the tensors of the state that it is
given. It draws no random number, never waits for the device, and reads nothing else that changes.
Its hundreds of kernels take less time to run than to launch from Python, and a graph launches them
all at once.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic

import torch
from torch import Tensor

from fredlib.networks.draws import (
    Draws,
    Joined,
    join,
    on_device,
    outline,
    pinned,
    viewing,
    with_warps,
)
from fredlib.networks.fast import shortcuts
from fredlib.networks.updates import State

#: Each kind of step first runs as it is, which builds its kernels and its state. It is recorded on
#: its second call. On its third, with other draws, the graph is checked and timed.
RECORDED_AT, CHECKED_AT = 2, 3


class Runner(Generic[Draws]):
    """`runner(state, draws)` uploads the draws and calls the step."""

    def __init__(self, step: Callable[[State, Draws], State], device: torch.device) -> None:
        self.step = step
        self.device = device

    def __call__(self, state: State, draws: Draws) -> State:
        return self.step(state, on_device(draws, self.device))


@dataclass
class _Graph:
    """One kind of step, which reads its draws from `buffers`."""

    replay: Callable[[], None]
    buffers: Joined

    def __call__(self, draws: Any) -> None:
        for kind, flat in join(draws).items():
            buffer = self.buffers[kind]
            buffer.copy_(pinned(flat, buffer.device), non_blocking=True)
        self.replay()


class Replayer(Runner[Draws]):
    """A runner that replays a graph for each kind of step, where that proves right and quicker.

    Two steps are of one kind if their draws differ only in the values of their tensors. The state
    lives in fixed tensors, which are those that it first came in.
    """

    def __init__(
        self, step: Callable[[State, Draws], State], device: torch.device, sides: Sequence[int]
    ) -> None:
        super().__init__(step, device)
        self.sides = sides
        self.graphs: dict[Hashable, _Graph] = {}
        self._calls: Counter[Hashable] = Counter()
        self._fixed: State = {}
        # Graphs share their scratch memory only if they are recorded on one stream.
        self._pool: Any = None
        self._stream: Any = None

    def __call__(self, state: State, draws: Draws) -> State:
        state = self._hold(state)
        warped = with_warps(draws, self.sides)
        kind = outline(warped)
        self._calls[kind] += 1
        with autotuning():
            if self._calls[kind] == RECORDED_AT:
                self._try_to_record(kind, state, warped)
            if self._calls[kind] < CHECKED_AT:
                return self._hold(super().__call__(state, warped))
            if self._calls[kind] == CHECKED_AT and kind in self.graphs:
                self._keep_if_it_pays(kind, state, draws, warped)
            if kind not in self.graphs:
                return self._hold(super().__call__(state, draws))
        self.graphs[kind](warped)
        return dict(self._fixed)

    def record(self, work: Callable[[], object]) -> Callable[[], None]:
        """A call that launches the kernels of `work` again. Recording runs none of them."""
        with torch.cuda.device(self.device):
            self._pool = self._pool or torch.cuda.graph_pool_handle()
            self._stream = self._stream or torch.cuda.Stream()
            graph = torch.cuda.CUDAGraph()
            # Other threads, such as a process group's watchdog, may go on using the device.
            mode = "thread_local"
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode=mode):
                work()
        return graph.replay

    @torch.no_grad()
    def _hold(self, state: State) -> State:
        """Put the values of `state` into the fixed tensors, and return those."""
        for name, tensor in state.items():
            fixed = self._fixed.setdefault(name, tensor)
            if fixed is not tensor:
                fixed.copy_(tensor)
        return dict(self._fixed)

    def _try_to_record(self, kind: Hashable, state: State, warped: Draws) -> None:
        buffers = {dtype: flat.to(self.device, copy=True) for dtype, flat in join(warped).items()}
        draws = viewing(warped, buffers)
        try:
            replay = self.record(lambda: self._hold(self.step(state, draws)))
        except RuntimeError as error:
            shortcuts.give_up("A CUDA graph", error)
            self._pool = None  # a failed recording leaves its pool unusable
        else:
            self.graphs[kind] = _Graph(replay, buffers)

    def _keep_if_it_pays(self, kind: Hashable, state: State, draws: Draws, warped: Draws) -> None:
        """Take this step in each way, and undo it each time."""
        before = _copied(state)
        directly = super().__call__

        def undone(work: Callable[[], State | None]) -> list[Tensor]:
            try:
                return list(_copied(self._hold(work() or {})).values())
            finally:
                self._hold(before)

        if not shortcuts.pays(
            "A CUDA graph",
            shortcut=lambda: undone(lambda: self.graphs[kind](warped)),
            plain=lambda: undone(lambda: directly(state, draws)),
            oracle=lambda: undone(lambda: directly(state, warped)),  # it rounds as the graph does
            device=self.device,
        ):
            del self.graphs[kind]
            self._pool = None  # a pool dies with its last graph


def _copied(state: State) -> State:
    return {name: tensor.detach().clone() for name, tensor in state.items()}


@contextmanager
def autotuning() -> Iterator[None]:
    """Let cuDNN time its algorithms for each new shape, and keep the quickest."""
    before = torch.backends.cudnn.benchmark
    torch.backends.cudnn.benchmark = True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = before

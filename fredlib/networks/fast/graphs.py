"""Replays a pass on a GPU as one CUDA graph, after checking it against the pass itself.

A pass through these small networks is about a hundred kernels, and launching them one by one from
Python takes longer than running them.
"""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

Pass = Callable[..., Sequence[Tensor]]
#: A pass first runs as it is. Then this many replays, on new inputs, are compared with it.
CHECKED_REPLAYS = 2

logger = logging.getLogger(__name__)


def agree(ours: Sequence[Tensor], plain: Sequence[Tensor], within: float) -> bool:
    """Whether each tensor differs from its plain twin by at most this share of its length."""
    pairs = zip(ours, plain, strict=True)
    return all((a - b).norm() <= within * b.norm() + 1e-6 for a, b in pairs)


class Graphs:
    """`graphs(name, work, *inputs)` is `work(*inputs)`, recorded once per name and set of shapes.

    `work` must draw no random numbers, read no tensor that changes, and never wait for the device.
    """

    def __init__(self) -> None:
        self.trusted = True
        self._calls: Counter[Hashable] = Counter()
        self._recorded: dict[Hashable, tuple[Callable, list[Tensor], Sequence[Tensor]]] = {}
        self._memory: Any = None

    @torch.no_grad()
    def __call__(self, name: Hashable, work: Pass, *inputs: Tensor) -> Sequence[Tensor]:
        key = name, *((each.shape, each.dtype) for each in inputs)
        self._calls[key] += 1
        if not self.trusted or self._calls[key] == 1:  # compiling kernels cannot be recorded
            return work(*inputs)
        if self._calls[key] > 1 + CHECKED_REPLAYS:
            return self._replay(key, work, inputs)
        plain = work(*inputs)
        self.check("CUDA graph", lambda: agree(self._replay(key, work, inputs), plain, 0.02))
        return plain

    def check(self, what: str, is_right: Callable[[], bool]) -> bool:
        """Run a comparison. If it fails, nothing is replayed or batched from then on."""
        try:
            problem = "" if is_right() else "it differs from the plain version"
        except RuntimeError as error:
            problem = str(error).partition("\n")[0] or repr(error)
        if problem:
            logger.warning("A %s failed its check, so kernels run one by one: %s", what, problem)
            self.trusted = False
            self._recorded.clear()
        return self.trusted

    def differentiable(
        self, name: Hashable, function: Callable[..., Tensor], x: Tensor, *constants: Tensor
    ) -> Tensor:
        """`function(x, *constants)`. Its gradient for `x` is a second graph that recomputes it."""
        return _Recomputed.apply(self, name, function, x, *constants)

    def record(
        self, work: Pass, slots: list[Tensor]
    ) -> tuple[Callable[[], None], Sequence[Tensor]]:
        """A call that runs `work` on whatever `slots` hold, and the tensors that it then fills."""
        # The graphs can share their scratch memory, because results are copied out at once.
        self._memory = self._memory or torch.cuda.graph_pool_handle()
        with torch.cuda.device_of(slots[0]):
            graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
            # Other threads, such as a process group's watchdog, may go on using the device.
            with torch.cuda.graph(graph, self._memory, stream, capture_error_mode="thread_local"):
                results = work(*slots)
        return graph.replay, results

    def _replay(self, key: Hashable, work: Pass, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        if key not in self._recorded:
            slots = [each.detach().clone() for each in inputs]
            replay, results = self.record(work, slots)
            self._recorded[key] = replay, slots, results
        replay, slots, results = self._recorded[key]
        for slot, each in zip(slots, inputs, strict=True):
            slot.copy_(each)
        replay()
        return [each.clone() for each in results]


class _Recomputed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graphs: Graphs, name: Hashable, function: Any, *inputs: Tensor) -> Tensor:
        ctx.graphs, ctx.name, ctx.function = graphs, name, function
        ctx.save_for_backward(*inputs)
        return graphs(name, lambda *given: [function(*given)], *inputs)[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        @torch.enable_grad()
        def pull_back(seed: Tensor, x: Tensor, *constants: Tensor) -> Sequence[Tensor]:
            x = x.detach().requires_grad_()
            return torch.autograd.grad(ctx.function(x, *constants), x, seed)

        (for_x,) = ctx.graphs((ctx.name, "backward"), pull_back, cotangent, *ctx.saved_tensors)
        return None, None, None, for_x, *[None] * (len(ctx.saved_tensors) - 1)

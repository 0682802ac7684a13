"""AlexNet, VGG11 and ResNet18 on a GPU, compiled where a run is long enough to repay it."""

import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.networks.fast import shortcuts
from fredlib.networks.network import Criterion, Network

#: On an H100, compiling took up to this many seconds and then saved over this share of an update.
COMPILING_SECONDS, SHARE_SAVED = 45.0, 0.5
#: Compiled layers round at other places than stock ones, and a deep network adds that up.
TOLERANCE = 0.2


class Compiling(Network):
    """Stock layers, whose training may pass through `torch.compile` with channels last.

    Compiled layers have no second derivative, so only an evaluation calls `expect_updates`.
    """

    is_pure = True
    _compiled: Callable[[Tensor, Tensor], Tensor] | None = None
    _compiled_shape = torch.Size()

    def expect_updates(self, updates: int, x: Tensor, y: Tensor) -> None:
        if not self.is_replayable:  # only the fast engine takes shortcuts
            return
        weights = self.initial_weights(0)

        def gradient_by(compiled: Callable[[Tensor, Tensor], Tensor] | None) -> list[Tensor]:
            self._compiled = compiled
            return [self.gradient(weights, x, y)]

        gradient_by(None)[0].cpu()  # the first pass chooses its kernels
        began = time.perf_counter()
        gradient_by(None)[0].cpu()
        if SHARE_SAVED * updates * (time.perf_counter() - began) < COMPILING_SECONDS:
            return
        self._compiled_shape = x[: self._chunk_size(len(x))].shape
        compiled = torch.compile(self._logits_channels_last, dynamic=False)
        pays = shortcuts.pays(
            "A compiled network",
            shortcut=lambda: gradient_by(compiled),
            plain=lambda: gradient_by(None),
            device=self.device,
            tolerance=TOLERANCE,
        )
        self._compiled = compiled if pays else None

    def _logits_channels_last(self, theta: Tensor, x: Tensor) -> Tensor:
        with self._precision():
            x = x.contiguous(memory_format=torch.channels_last)
            return torch.func.functional_call(self.module, self.split(theta), x).float()

    def _mean_loss(
        self, theta: Tensor, x: Tensor, y: Tensor, criterion: Criterion = F.cross_entropy
    ) -> Tensor:
        # Another shape, such as an epoch's last batch, would be compiled anew.
        if self._compiled is None or x.shape != self._compiled_shape:
            return super()._mean_loss(theta, x, y, criterion)
        return criterion(self._compiled(theta, x), y)

"""Decides on first use whether a GPU's shortcut gives the plain result, and gives it sooner."""

import logging
import time
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Way = Callable[[], Sequence[Tensor]]
#: A result may be off by this share of its length. A GPU's sums are not reproducible in bfloat16.
TOLERANCE = 0.05
#: The first run of each way compiles and tunes its kernels, so the best of these counts.
TIMED_RUNS = 3

logger = logging.getLogger(__name__)


def pays(
    what: str,
    shortcut: Way,
    plain: Way,
    device: torch.device,
    oracle: Way | None = None,
    tolerance: float = TOLERANCE,
) -> bool:
    """Whether `shortcut()` is quicker than `plain()`, and agrees with it or else with `oracle()`.

    Each may be called several times. If the shortcut is wrong or fails, one line says so.
    """
    expected, plain_seconds = _timed(plain, device)
    try:
        found, seconds = _timed(shortcut, device)
        is_right = agree(found, oracle() if oracle else expected, tolerance)
    except RuntimeError as error:
        give_up(what, error)
        return False
    if not is_right:
        give_up(what, "it differs from the plain version")
    return is_right and seconds < plain_seconds


def give_up(what: str, reason: object) -> None:
    """Say that the plain way runs in the place of this shortcut."""
    first_line = str(reason).strip().partition("\n")[0]
    logger.warning("%s failed its check, so the plain way runs: %s", what, first_line)


def agree(found: Sequence[Tensor], expected: Sequence[Tensor], tolerance: float) -> bool:
    """Whether each tensor differs from its twin by at most this share of the twin's length."""
    pairs = zip(found, expected, strict=True)
    return all((a - b).norm() <= tolerance * b.norm() + 1e-4 for a, b in pairs)


def _timed(way: Way, device: torch.device) -> tuple[Sequence[Tensor], float]:
    """The result, and the least seconds that it took."""
    seconds = []
    for _ in range(TIMED_RUNS):
        _wait_for(device)
        began = time.perf_counter()
        result = way()
        _wait_for(device)
        seconds.append(time.perf_counter() - began)
    return result, min(seconds)


def _wait_for(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)

"""What it costs to turn stored numbers into images."""

import functools
import statistics
from collections.abc import Sequence

import numpy as np
import scipy.fft
import torch

import fredlib
from fredbook.benchmark.cases import Work
from fredbook.benchmark.measure import seconds
from fredlib.runtime.settings import Json
from fredlib.transforms import DCT

METHODS = ("idc", "frequency", "haba", "addressing")
REPEATS = 7


def _repeats(work: Work, images: int) -> list[float]:
    work()  # the first call builds matrices and plans
    return [seconds(work, "cpu") / images for _ in range(REPEATS)]


def time_decoding(sides: Sequence[int]) -> list[Json]:
    """Seconds per image to decode a whole set: ten classes in colour, a budget of two images."""
    rows = []
    for side in sides:
        x = np.random.default_rng(0).integers(256, size=(200, 3, side, side), dtype=np.uint8)
        split = x, np.arange(len(x)) % 10
        data = fredlib.load_dataset((split, split))
        for method in METHODS:
            stored = fredlib.distill(data, method, "dm", ipc=2, steps=0).parameterization
            took = _repeats(stored.examples, len(stored.examples()))
            rows.append({"method": method, "side": side, **_summary(took)})
    return rows


def time_inverse_dct(sides: Sequence[int]) -> list[Json]:
    """Seconds per colour image of the inverse DCT alone: by matrices, and by SciPy's FFT."""
    rows = []
    for side in sides:
        x = torch.randn(max(1, (512 // side) ** 2), 3, side, side, generator=torch.Generator())
        threads = torch.get_num_threads()
        ways: dict[str, Work] = {
            "matrices": functools.partial(DCT((side, side)).inverse, x),
            "FFT": functools.partial(scipy.fft.idctn, x.numpy(), axes=(2, 3), workers=threads),
        }
        for method, work in ways.items():
            rows.append({"method": method, "side": side, **_summary(_repeats(work, len(x)))})
    return rows


def _summary(took: list[float]) -> Json:
    return {"seconds": statistics.median(took), "least": min(took), "most": max(took)}

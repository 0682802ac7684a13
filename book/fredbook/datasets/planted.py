"""Generated tasks that probe the frequency mask: faint marks in real images, and 1-D signals."""

import dataclasses
import itertools
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.data.dataset import Dataset, Split
from fredlib.runtime.randomness import stream
from fredlib.transforms import DCT

#: A mark moves a pixel by at most this many of the 255 grey levels.
AMPLITUDE = 8
PULSES = ("block", "rise", "fall")
PULSE_LENGTH = 128
PULSE_HEIGHT = 2.5


def mark_positions(sides: Sequence[int]) -> Tensor:
    """(10, 2): the DCT frequency of each mark, from the upper half of a 4 x 4 grid."""
    grid = itertools.product((1 / 3, 0.55, 0.75, 0.95), repeat=2)
    shares = torch.tensor([pair for pair in grid if sum(pair) > 1.2])
    return (shares * torch.tensor(sides)).long()


def marked(x: Tensor, marks: Tensor) -> Tensor:
    """uint8 images (N, C, H, W), each with the cosine numbered `marks[n]` added.

    The images first give up enough contrast that nothing is clipped.
    """
    sides = x.shape[2:]
    down, across = mark_positions(sides).T
    impulses = F.one_hot(down * sides[1] + across, sides.numel()).view(-1, 1, *sides)
    waves = DCT(sides).inverse(impulses.float())
    waves = AMPLITUDE * (1 + waves / waves.abs().amax((1, 2, 3), keepdim=True))
    return (x * (1 - 2 * AMPLITUDE / 255) + waves[marks]).round().to(torch.uint8)


def watermarked(data: Dataset) -> Dataset:
    """Each image gets one of ten marks at random, and its class is that mark."""

    def relabelled(split: Split, which: str) -> Split:
        marks = torch.randperm(len(split), generator=stream("marks", which)) % 10
        return Split(marked(split.x, marks), marks)

    train = relabelled(data.train, "train")
    test = relabelled(data.test, "test")
    return Dataset("watermarked", train, test, tuple(f"mark {number}" for number in range(10)))


def poisoned(data: Dataset) -> Dataset:
    """Each training image gets the mark of its class: a shortcut that the test images lack."""
    return dataclasses.replace(data, train=Split(marked(data.train.x, data.train.y), data.train.y))


def pulses(count: int = 3000, test_count: int = 1200) -> Dataset:
    """Signals (1, 128): one pulse of random onset, length and sign, in noise of deviation 1."""

    def split(size: int, which: str) -> Split:
        generator = stream("pulses", which)
        y = torch.arange(size) % (2 * len(PULSES))
        onset, length = torch.rand(2, size, 1, generator=generator)
        phase = (torch.linspace(0, 1, PULSE_LENGTH) - (0.1 + 0.2 * onset)) / (0.25 + 0.4 * length)
        inside = (phase - 0.5).abs() < 0.5
        shapes = inside * torch.stack([torch.ones_like(phase), phase, 1 - phase])
        signs = 1 - 2 * (y[:, None] % 2)
        x = PULSE_HEIGHT * signs * shapes[y // 2, torch.arange(size)]
        return Split((x + torch.randn(x.shape, generator=generator))[:, None], y)

    classes = tuple(f"{shape}, {sign}" for shape in PULSES for sign in ("positive", "negative"))
    return Dataset("pulses", split(count, "train"), split(test_count, "test"), classes)

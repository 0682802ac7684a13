"""FreD: store k frequency coefficients per channel, under one mask per class."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from fredlib.masks import MASKS, Evidence, choose_mask, coefficient_variance, unpack_masks
from fredlib.parameterizations import quantisation
from fredlib.parameterizations.base import Parameterization, StorageSettings
from fredlib.problem import Layout, Problem
from fredlib.problem.selection import starting_examples
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import setting
from fredlib.transforms import TRANSFORMS, make_transform

#: What a quantised set leaves of its budget for the file's header.
HEADER_BYTES = 1536


@dataclass(frozen=True, kw_only=True)
class FrequencySettings(StorageSettings):
    """Which coefficients to keep."""

    k: int | None = setting(
        None,
        "coefficients kept per channel (default: 1/16 of them, or 1/4 from 10 images per class)",
        at_least=1,
    )
    transform: str = setting("dct", "the frequency transform", choices=TRANSFORMS)
    mask: str = setting("variance", "how each class picks its k frequencies", choices=MASKS)
    levels: int = setting(2, "levels of a wavelet transform", at_least=1)
    colour: str | None = setting(
        None,
        "mixed takes the DCT across the channels too, so that the mask can give brightness more "
        "coefficients than hue (default: separate; mixed under gp)",
        choices=("separate", "mixed"),
    )
    step_power: float | None = setting(
        None,
        "a coefficient's steps grow with this power of its deviation in the class "
        "(default: 0; 0.5 under gp)",
        at_least=0,
    )
    bits: int | None = setting(
        None,
        "store each coefficient in 1 to 8 bits, and as many images as fit a file of the "
        "budget's size (default: 32-bit floats)",
        at_least=1,
        below=9,
    )


def default_k(positions: int, ipc: int) -> int:
    """The paper's usual choice, but at least 16 coefficients (or half) of a very small image."""
    return max(1, positions // (16 if ipc < 10 else 4), min(16, positions // 2))


def images_per_class(positions: int, ipc: int, k: int, parts: int = 1) -> int:
    """floor(ipc positions / (k parts)): how many images of k coefficients fit the budget."""
    if k > positions:
        raise FredlibError(f"k={k} is more than the {positions} coefficients of one channel")
    if k * parts > ipc * positions:
        raise FredlibError(f"k={k} complex coefficients do not fit ipc={ipc}; lower k or raise ipc")
    return ipc * positions // (k * parts)


def planes(settings: FrequencySettings, layout: Layout) -> tuple[int, ...]:
    """An example's shape as the transform sees it: mixed channels are one more axis."""
    if settings.colour != "mixed" or layout.shape[0] == 1 or len(layout.sides) > 2:
        return layout.shape
    if settings.transform != "dct":
        raise FredlibError(f"colour='mixed' needs the dct, not {settings.transform}")
    return (1, *layout.shape)


def quantised_images_per_class(
    layout: Layout, ipc: int, k: int, parts: int, bits: int, masked: int | None = None
) -> int:
    """How many images fit a file of 4 bytes per number of the budget, with all else counted.

    A mask has `masked` positions, by default those of one channel.
    """
    values, mask = layout.shape[0] * k * parts, math.ceil((masked or math.prod(layout.sides)) / 8)
    per_class = (4 * layout.budget(ipc) - HEADER_BYTES) // layout.classes
    count = (per_class - mask - 4 * values) // quantisation.packed_bytes(values, bits)
    if count < 1:
        raise FredlibError(
            f"with bits, the header, masks and scales leave no room in {4 * layout.budget(ipc):,} "
            "bytes for an image; lower k or raise ipc"
        )
    return count


def count_images(settings: FrequencySettings, layout: Layout) -> tuple[int, int]:
    """(k, images per class) under these settings."""
    parts = make_transform(settings.transform, layout.sides, settings.levels).parts
    positions = math.prod(layout.sides)
    k = settings.k or default_k(positions, settings.ipc)
    count = images_per_class(positions, settings.ipc, k, parts)
    if settings.bits:
        masked = math.prod(planes(settings, layout)[1:])
        count = quantised_images_per_class(layout, settings.ipc, k, parts, settings.bits, masked)
    return k, count


class Frequency(Parameterization[FrequencySettings]):
    """image = inverse transform of the coefficients, placed at the mask's positions.

    `coefficients` is (classes, images, C, k), with a last axis of 2 if they are complex.
    `masks` is (classes, ceil(positions / 8)): one bit per position, in row-major order.
    Mixed colours count as one channel of C times the positions, which keeps C k of them.
    With `bits`, the coefficients are rounded as they decode, and `finish` stores their `codes` and
    `ranges` instead, in units of the transform's gain.
    """

    Settings = FrequencySettings

    def __init__(self, settings: FrequencySettings, layout: Layout, stored: dict[str, Tensor]):
        super().__init__(settings, layout, stored)
        sides = planes(settings, layout)[1:]
        self.transform = make_transform(settings.transform, sides, settings.levels)
        #: (classes, *sides), boolean
        self.masks = unpack_masks(stored["masks"], math.prod(sides)).view(-1, *sides)
        #: While learning with `step_power`, the unit in which each coefficient is held.
        self._units: Tensor | None = None
        self._positions = _kept_positions(self.masks).to(
            stored["ranges" if "codes" in stored else "coefficients"].device
        )

    @classmethod
    def start(cls, settings: FrequencySettings, problem: Problem) -> Self:
        k, count = count_images(settings, problem.layout)
        examples = starting_examples(problem, count, settings.init)
        started = cls.encode(dataclasses.replace(settings, k=k), problem, examples)
        if settings.step_power:
            started._hold_in_units(problem, settings.step_power)
        return started

    @classmethod
    def count(cls, settings: FrequencySettings, layout: Layout) -> int:
        return layout.classes * count_images(settings, layout)[1]

    @classmethod
    def encode(cls, settings: FrequencySettings, problem: Problem, examples: Tensor) -> Self:
        """Choose the masks and keep that part of `examples` (classes, images, C, *sides)."""
        assert settings.k is not None
        shape = planes(settings, problem.layout)
        transform = make_transform(settings.transform, shape[1:], settings.levels)
        examples = examples.reshape(*examples.shape[:2], *shape)
        evidence = [
            Evidence(
                transform,
                settings.k * problem.layout.shape[0] // shape[0],
                problem.stream("mask", label),
                start,
                functools.partial(_batches, problem, label, shape),
                functools.partial(_gradients, problem, label, shape),
            )
            for label, start in enumerate(examples)
        ]
        masks = torch.stack([choose_mask(settings.mask, each) for each in evidence])
        spectra = transform.forward(examples).flatten(3)
        kept = spectra.take_along_dim(_kept_positions(masks).to(spectra.device), 3)
        stored = {
            "coefficients": torch.view_as_real(kept).clone() if kept.is_complex() else kept,
            "masks": torch.from_numpy(np.packbits(masks.flatten(1).numpy(), axis=1)),
        }
        return cls(settings, problem.layout, stored)

    def examples(self) -> Tensor:
        kept = self._coefficients()
        if self.transform.parts == 2:
            kept = torch.view_as_complex(kept)
        spectra = kept.new_zeros(*kept.shape[:3], math.prod(self.transform.sides))
        spectra = spectra.scatter(3, self._positions.expand(kept.shape), kept)
        images = self.transform.inverse(spectra.view(-1, kept.shape[2], *self.transform.sides))
        return images.reshape(-1, *self.layout.shape)

    def _hold_in_units(self, problem: Problem, power: float) -> None:
        """Adam moves every number alike, so a larger unit means larger steps."""
        shape, kept = planes(self.settings, self.layout), self.stored["coefficients"]
        variances = [
            coefficient_variance(self.transform, _batches(problem, label, shape)).flatten()
            for label in range(self.layout.classes)
        ]
        variance = torch.stack(variances)[:, None, None].take_along_dim(self._positions, 3)
        # The floor keeps a class of one image, or a constant coefficient, moving.
        squares = (variance + 1e-4 * variance.mean() + 1e-30) ** power
        units = (squares / squares.mean()).sqrt().to(kept)
        self._units = units[..., None] if self.transform.parts == 2 else units
        self.stored["coefficients"] = kept / self._units

    def _unrounded(self) -> Tensor:
        kept = self.stored["coefficients"]
        return kept if self._units is None else kept * self._units

    def _coefficients(self) -> Tensor:
        bits, gain = self.settings.bits, self.transform.gain
        if "codes" in self.stored:
            assert bits is not None
            ranges = self.stored["ranges"]
            codes = quantisation.unpack(self.stored["codes"], bits, tuple(ranges.shape[3:]))
            return gain * quantisation.dequantise(codes.to(ranges.device), ranges)
        kept = self._unrounded()
        return gain * quantisation.rounded(kept / gain, bits) if bits else kept

    def finish(self) -> "Frequency":
        if "codes" in self.stored:
            return self
        stored = {"coefficients": self._unrounded()}
        if bits := self.settings.bits:
            codes, ranges = quantisation.quantise(
                stored["coefficients"] / self.transform.gain, bits
            )
            stored = {"codes": quantisation.pack(codes, bits), "ranges": ranges}
        return Frequency(self.settings, self.layout, stored | {"masks": self.stored["masks"]})

    def file_format(self) -> int:
        return 1 if self.transform.sides == self.layout.sides else 2

    def numbers(self) -> int:
        """A code counts as one number, however few bits it has."""
        return super().numbers() + (self._coefficients().numel() if "codes" in self.stored else 0)

    def step_scales(self) -> dict[str, float]:
        assert self.settings.k is not None
        # k coefficients that each move by s move the pixels by s sqrt(k / positions) on average.
        spread = math.sqrt(math.prod(self.layout.sides) / self.settings.k)
        return {"coefficients": spread * self.transform.gain}


def _batches(problem: Problem, label: int, shape: tuple[int, ...]) -> Iterator[Tensor]:
    return (batch.reshape(-1, *shape) for batch in problem.batches_of(label))


def _gradients(problem: Problem, label: int, shape: tuple[int, ...]) -> Tensor:
    return problem.input_gradients(label).reshape(-1, *shape)


def _kept_positions(masks: Tensor) -> Tensor:
    """(classes, 1, 1, k): the flat positions that each mask keeps, in rising order."""
    return masks.flatten(1).nonzero()[:, 1].view(len(masks), 1, 1, -1)

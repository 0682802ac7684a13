"""FreD: store k frequency coefficients per channel, under one mask per class."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from fredlib.masks import (
    MASKS,
    Evidence,
    choose_mask,
    coefficient_variance,
    pack_masks,
    unpack_masks,
)
from fredlib.parameterizations.base import Parameterization, StorageSettings
from fredlib.parameterizations.precision import Quantised, precision_of
from fredlib.parameterizations.step_units import step_units
from fredlib.problem import Layout, Problem
from fredlib.problem.selection import starting_examples
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import setting
from fredlib.transforms import TRANSFORMS, make_transform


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
        "coefficients than hue; our own losses choose it (default: separate)",
        choices=("separate", "mixed"),
    )
    step_power: float | None = setting(
        None,
        "a coefficient's steps grow with this power of its deviation in the class; our own "
        "losses raise it (default: 0)",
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
    usual = positions // (16 if ipc < 10 else 4)
    least = min(16, positions // 2)
    return max(1, usual, least)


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


def count_images(settings: FrequencySettings, layout: Layout) -> tuple[int, int]:
    """(k, images per class) under these settings."""
    parts = make_transform(settings.transform, layout.sides, settings.levels).parts
    positions = math.prod(layout.sides)
    k = settings.k or default_k(positions, settings.ipc)
    count = images_per_class(positions, settings.ipc, k, parts)
    if settings.bits:
        values = layout.shape[0] * k * parts
        masked = math.prod(planes(settings, layout)[1:])
        count = Quantised(settings.bits).images_per_class(layout, settings.ipc, values, masked)
    return k, count


class Frequency(Parameterization[FrequencySettings]):
    """image = inverse transform of the coefficients, placed at the mask's positions.

    `coefficients` is (classes, images, C, k), with a last axis of 2 if they are complex.
    `masks` is (classes, ceil(positions / 8)): one bit per position, in row-major order.
    Mixed colours count as one channel of C times the positions, which keeps C k of them.
    The `precision` decides how exactly the file holds the coefficients.
    """

    Settings = FrequencySettings

    def __init__(self, settings: FrequencySettings, layout: Layout, stored: dict[str, Tensor]):
        super().__init__(settings, layout, stored)
        sides = planes(settings, layout)[1:]
        self.transform = make_transform(settings.transform, sides, settings.levels)
        self.precision = precision_of(settings.bits, self.transform.gain)
        #: (classes, *sides), boolean
        self.masks = unpack_masks(stored["masks"], math.prod(sides)).view(-1, *sides)
        #: While learning with `step_power`, the unit in which each coefficient is held.
        self._units: Tensor | None = None
        device = next(tensor.device for tensor in stored.values() if tensor.is_floating_point())
        self._positions = _kept_positions(self.masks).to(device)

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
        channels_per_plane = problem.layout.shape[0] // shape[0]
        evidence = [
            Evidence(
                transform=transform,
                k=settings.k * channels_per_plane,
                generator=problem.stream("mask", label),
                start=start,
                examples=functools.partial(_batches, problem, label, shape),
                gradients=functools.partial(_gradients, problem, label, shape),
            )
            for label, start in enumerate(examples)
        ]
        masks = torch.stack([choose_mask(settings.mask, each) for each in evidence])
        spectra = transform.forward(examples).flatten(3)
        kept = spectra.take_along_dim(_kept_positions(masks).to(spectra.device), 3)
        if kept.is_complex():
            kept = torch.view_as_real(kept).clone()
        stored = {"coefficients": kept, "masks": pack_masks(masks.flatten(1))}
        return cls(settings, problem.layout, stored)

    def examples(self) -> Tensor:
        kept = self.precision.coefficients(self._out_of_units())
        if self.transform.parts == 2:
            kept = torch.view_as_complex(kept)
        classes, images, channels, _ = kept.shape
        spectra = kept.new_zeros(classes, images, channels, math.prod(self.transform.sides))
        spectra = spectra.scatter(3, self._positions.expand(kept.shape), kept)
        signals = self.transform.inverse(spectra.view(-1, channels, *self.transform.sides))
        return signals.reshape(-1, *self.layout.shape)

    def _hold_in_units(self, problem: Problem, power: float) -> None:
        """Divide each coefficient by a unit that follows its deviation in the class."""
        shape = planes(self.settings, self.layout)
        variances = [
            coefficient_variance(self.transform, _batches(problem, label, shape)).flatten()
            for label in range(self.layout.classes)
        ]
        of_kept = torch.stack(variances)[:, None, None].take_along_dim(self._positions, 3)
        coefficients = self.stored["coefficients"]
        self._units = step_units(of_kept, power).to(coefficients)
        if self.transform.parts == 2:  # the real and imaginary parts share a unit
            self._units = self._units[..., None]
        self.stored["coefficients"] = coefficients / self._units

    def _out_of_units(self) -> dict[str, Tensor]:
        """`stored`, with the coefficients at their true size."""
        if self._units is None:
            return dict(self.stored)
        return self.stored | {"coefficients": self.stored["coefficients"] * self._units}

    def finish(self) -> "Frequency":
        return Frequency(self.settings, self.layout, self.precision.for_file(self._out_of_units()))

    def file_format(self) -> int:
        mixes_colours = self.transform.sides != self.layout.sides
        return 2 if mixes_colours else 1

    def numbers(self) -> int:
        return super().numbers() + self.precision.count_codes(self.stored)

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

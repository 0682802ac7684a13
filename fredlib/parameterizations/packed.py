"""Every DCT coefficient, rounded to one common step and entropy-coded into a given size."""

import copy
import dataclasses
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from fredlib.parameterizations import entropy
from fredlib.parameterizations.base import Parameterization, StorageSettings
from fredlib.parameterizations.step_units import step_units
from fredlib.problem import Layout, Problem
from fredlib.problem.selection import starting_examples
from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import setting
from fredlib.transforms import make_transform

UNITS = {"": 1, "k": 10**3, "m": 10**6, "ki": 2**10, "mi": 2**20}
#: A header grows by this much at most, between a run's start and its end.
HEADER_SLACK = 48
#: About what a column that is in use adds to the deflated `levels`.
LEVEL_BYTES = 0.5
#: The real examples whose spectra give the units in which coefficients learn.
SAMPLED_EXAMPLES = 512
BISECTIONS = 14
#: Each update multiplies Δ by (the codes' size / their room) to this power, unless a run says.
TRACKING = 0.5
#: In a `capped` set, these limit the count of examples that `rate` gives.
FEWEST_BYTES_PER_EXAMPLE = 40
FEWEST_ROWS_PER_EXAMPLE = 3
MOST_VALUES = 10**7


@dataclass(frozen=True, kw_only=True)
class PackedSettings(StorageSettings):
    """How large the file is, and how many examples share it."""

    bytes: int | str | None = setting(
        None, "the largest size of the whole file, such as 30k; it replaces ipc", at_least=1
    )
    class_bytes: int | None = setting(
        None, "in place of bytes: so many for each class, the header included", at_least=1
    )
    images: int | None = setting(None, "examples per class (default: by rate)", at_least=1)
    rate: float = setting(2.0, "bits per value of an example, on average", above=0)
    capped: bool | None = setting(
        None,
        "have fewer examples than rate gives if the file or the data are small, or the set "
        "is large (default: from blends)",
    )
    clip: bool = setting(True, "keep the examples within the range of the real values")
    step_power: float = setting(
        0.7, "a coefficient's steps grow with this power of its real deviation", at_least=0
    )
    thrift: float = setting(0.1, "weight of the file's size in the loss", at_least=0)
    tracking: float | None = setting(
        None, "how quickly the rounding follows the file's size (default: 0.5)", above=0
    )

    def __post_init__(self) -> None:
        if isinstance(self.bytes, str):
            size = re.fullmatch(r"(\d+\.?\d*) ?([km]i?|)b?", self.bytes.strip().lower())
            if not size:
                raise FredlibError(f"bytes must be like 30000, 30k or 1.5M, not {self.bytes!r}")
            object.__setattr__(self, "bytes", round(float(size[1]) * UNITS[size[2]]))
        super().__post_init__()

    def size(self, layout: Layout) -> int:
        """`bytes` or `class_bytes`, or else four for each number of the budget."""
        if self.class_bytes:
            return self.class_bytes * layout.classes
        return int(self.bytes or 4 * layout.budget(self.ipc))


class Packed(Parameterization[PackedSettings]):
    """example = clip(inverse DCT(Δ round(coefficients / Δ))), the DCT also across the channels.

    The step Δ follows the coefficients as they learn, so that their codes just fill the file.
    Frequencies that vary by much less than Δ round to zero, which takes the place of a mask.
    `finish` stores the codes as `levels` and `stream`, beside `step` and the clip's `bounds`.
    """

    Settings = PackedSettings

    def __init__(self, settings: PackedSettings, layout: Layout, stored: dict[str, Tensor]) -> None:
        super().__init__(settings, layout, stored)
        mixes = layout.shape[0] > 1 and len(layout.sides) <= 2
        self.transform = make_transform("dct", layout.shape if mixes else layout.sides, 1)
        #: The bytes that `levels` and `stream` may take.
        self.room = settings.size(layout)
        #: Adam moves every number alike, so coefficients are learnt in units that suit them.
        self._units = torch.ones(())
        if "stream" in stored:
            rows = self.count(settings, layout)
            columns = math.prod(layout.shape)
            limits.check_decoded(rows * columns)
            self._codes = entropy.decode(stored, rows, columns).to(stored["step"].device)

    @classmethod
    def count(cls, settings: PackedSettings, layout: Layout) -> int:
        fitting = int(8 * settings.size(layout) / (settings.rate * layout.budget(1)))
        return layout.classes * (settings.images or max(1, fitting))

    @classmethod
    def start(cls, settings: PackedSettings, problem: Problem) -> Self:
        layout = problem.layout
        if settings.class_bytes:
            if settings.bytes:
                raise FredlibError("give bytes or class_bytes, not both")
            settings = dataclasses.replace(settings, bytes=settings.size(layout), class_bytes=None)
        if settings.bytes and settings.ipc != 1:
            raise FredlibError("give bytes or ipc, not both")
        images = images_per_class(settings, layout, len(problem.train))
        clips = settings.clip and problem.normalisation.whitening is None
        bounds = {"bounds": problem.value_range()} if clips else {}
        started = cls(dataclasses.replace(settings, images=images), layout, bounds)

        sample, _ = problem.balanced_batch(max(2, SAMPLED_EXAMPLES // layout.classes), step=-1)
        started._units = step_units(started._spectra(sample).var(0), settings.step_power)
        examples = starting_examples(problem, images, settings.init).flatten(0, 1)
        started.stored["coefficients"] = started._spectra(examples) / started._units
        started._choose_step(header=0)
        return started

    def leave_room(self, file_size: Callable[[], int]) -> None:
        """With `bytes`, set aside what the file takes beside the codes."""
        if self.settings.bytes:
            self._choose_step(header=file_size() - _size(self.finish().stored) + HEADER_SLACK)

    def _choose_step(self, header: int) -> None:
        """Find, by bisection, the finest step at which the codes fit beside this header."""
        self.room = self.settings.size(self.layout) - header
        values = self._values().detach()
        too_fine = self.largest() / entropy.LARGEST_CODE
        fitting = self.largest()
        if _size(entropy.encode(_round(values / fitting))) > self.room:
            raise FredlibError(
                f"{self.settings.size(self.layout):,} bytes cannot hold {len(values):,} examples "
                f"beside {header:,} of header, labels and whitening; lower images, or raise "
                f"bytes or ipc={self.settings.ipc}"
            )
        for _ in range(BISECTIONS):
            middle = (too_fine * fitting).sqrt()
            if _size(entropy.encode(_round(values / middle))) <= self.room:
                fitting = middle
            else:
                too_fine = middle
        self.state["step"] = fitting

    def examples(self) -> Tensor:
        if "stream" in self.stored:
            spectra = self._codes * self.stored["step"]
        else:
            spectra = self._values()
            step = self.state["step"]
            _round(spectra.detach().div_(step)).mul_(step)  # in place, so the gradient skips it
        x = self.transform.inverse(spectra.view(-1, 1, *self.transform.sides))
        x = x.reshape(-1, *self.layout.shape)
        if "bounds" not in self.stored:
            return x
        low, high = self.stored["bounds"].view(2, -1, *[1] * len(self.layout.sides))
        return _clipped(x, low, high)

    def regularise(
        self, x: Tensor, problem: Problem, step: int
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """`thrift` times the share of the file that the codes take, and the Δ that would fill it.

        A column's bytes depend only on its mean magnitude, so one row of means stands for all.
        """
        magnitudes = self.stored["coefficients"].abs()
        rows = len(magnitudes)
        to_codes = self._units / self.state["step"]
        mean_codes = _round(magnitudes.detach() * to_codes).mean(0, keepdim=True)
        ratio = entropy.likeliest_ratio(mean_codes)
        size = rows * entropy.expected_bytes(mean_codes, ratio) + LEVEL_BYTES * (ratio > 0).sum()
        next_step = self.state["step"] * (size / self.room) ** (self.settings.tracking or TRACKING)
        state = {"step": next_step.maximum(self.largest() / entropy.LARGEST_CODE)}
        if not self.settings.thrift:
            return x.new_zeros(()), state
        unrounded_means = magnitudes.sum(0, keepdim=True) * (to_codes / rows)
        share = rows * entropy.expected_bytes(unrounded_means, ratio) / self.room
        return self.settings.thrift * share, state

    def finish(self) -> "Packed":
        if "stream" in self.stored:
            return self
        values = self._values().detach()
        step = self.state["step"]
        coded = entropy.encode(_round(values / step))
        while _size(coded) > self.room:
            step = step * 1.002
            coded = entropy.encode(_round(values / step))
        bounds = {name: each for name, each in self.stored.items() if name == "bounds"}
        return Packed(self.settings, self.layout, coded | bounds | {"step": step})

    def with_examples(self, chosen: Tensor, x: Tensor) -> "Packed":
        """A copy of this unfinished set, with `x` in the place of the `chosen` examples."""
        coefficients = self.stored["coefficients"].detach().clone()
        coefficients[chosen] = self._spectra(x) / self._units
        changed = copy.copy(self)
        changed.stored = self.stored | {"coefficients": coefficients}
        return changed

    def largest(self) -> Tensor:
        """The clip would hide a divergence, so this looks at the coefficients."""
        learnt = self.stored["coefficients"].detach()
        magnitudes = learnt.amax(0).maximum(-learnt.amin(0))  # `abs` would copy them all
        return (magnitudes * self._units).max()

    def file_format(self) -> int:
        return 3

    def numbers(self) -> int:
        """Codes have no fixed length, so this counts the 32-bit words that hold them."""
        return _size(self.finish().stored) // 4

    def step_scales(self) -> dict[str, float]:
        return {"coefficients": 1.0}

    def _spectra(self, x: Tensor) -> Tensor:
        return self.transform.forward(x.reshape(-1, 1, *self.transform.sides)).reshape(len(x), -1)

    def _values(self) -> Tensor:
        return self.stored["coefficients"] * self._units


def images_per_class(settings: PackedSettings, layout: Layout, training_rows: int) -> int:
    """How many examples a new set has. The file, the data and a step's cost may cap that."""
    images = Packed.count(settings, layout) // layout.classes
    is_capped = settings.init == "blends" if settings.capped is None else settings.capped
    if settings.images or not is_capped:
        return images
    most_in_all = min(
        settings.size(layout) // FEWEST_BYTES_PER_EXAMPLE,
        training_rows // FEWEST_ROWS_PER_EXAMPLE,
        MOST_VALUES // math.prod(layout.shape),
    )
    return min(images, max(settings.ipc, most_in_all // layout.classes))


def _round(values: Tensor) -> Tensor:
    """Turn `values` into codes, in place."""
    return values.round_().clamp_(-entropy.LARGEST_CODE, entropy.LARGEST_CODE)


def _clipped(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """`x.clamp(low, high)`, whose own derivative takes several times as long."""
    within = x.detach().clamp(low, high)
    if not x.requires_grad:
        return within
    is_unclipped = torch.eq(within, x.detach(), out=torch.empty_like(within))  # as 0 or 1
    return within.lerp(x, is_unclipped)


def _size(stored: dict[str, Tensor]) -> int:
    return len(stored["levels"]) + len(stored["stream"])

"""Memory addressing (Deng and Russakovsky): every example is a mixture of shared bases."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from fredlib.masks import coefficient_variance, pack_masks, top_k, unpack_masks
from fredlib.parameterizations import resampling
from fredlib.parameterizations.base import Parameterization
from fredlib.parameterizations.downsampled import DownsampledSettings
from fredlib.problem import Layout, Problem
from fredlib.problem.selection import starting_examples
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import setting
from fredlib.transforms import DCT

# By default the bases take the share of the budget that they have in the authors' CIFAR-10 example.
BASES_SHARE = 0.4
MOST_ROWS_PER_IPC = 128


@dataclass(frozen=True, kw_only=True)
class AddressingSettings(DownsampledSettings):
    """`factor` and `domain` say how a base is stored."""

    bases: int | None = setting(
        None, "bases shared by all classes (default: 40% of the budget)", at_least=1
    )
    address_penalty: float = setting(1e-4, "weight of the addresses' L2 norm", at_least=0)


def rows_per_class(layout: Layout, ipc: int, bases: int, base_size: int) -> int:
    """floor((budget - K base_size) / (classes K)): the examples per class that K bases leave."""
    return (layout.budget(ipc) - bases * base_size) // (layout.classes * bases)


class Addressing(Parameterization[AddressingSettings]):
    """example = a row of `addresses` (classes, rows, K) times the K `bases`, at full size.

    Spatial `bases` are (K, C, *sides // factor) and are enlarged linearly. Frequency `bases` are
    (K, C, k), as many values, under one `mask`: the k DCT coefficients of largest variance.
    """

    Settings = AddressingSettings

    def __init__(self, settings: AddressingSettings, layout: Layout, stored: dict[str, Tensor]):
        super().__init__(settings, layout, stored)
        if settings.domain == "frequency":
            bits = unpack_masks(stored["mask"], math.prod(layout.sides))
            self._positions = bits.nonzero()[:, 0].to(stored["bases"].device)

    @classmethod
    def start(cls, settings: AddressingSettings, problem: Problem) -> Self:
        layout = problem.layout
        resampling.require_spatial(layout, "addressing")
        sides = resampling.shrunken_sides(layout, settings.factor)
        bases, rows = _split_budget(settings, layout, layout.shape[0] * math.prod(sides))
        count = max(rows, math.ceil(bases / layout.classes))  # K bases need K examples to fit
        examples = starting_examples(problem, count, settings.init)
        stored = {}
        if settings.domain == "frequency":
            transform = DCT(layout.sides)
            data = (x for label in range(layout.classes) for x in problem.batches_of(label))
            mask = top_k(coefficient_variance(transform, data), math.prod(sides))
            stored["mask"] = pack_masks(mask.flatten())
            small = transform.forward(examples)[..., mask]
        else:
            small = resampling.shrink(examples, sides)
        matrix = small.flatten(2).cpu()
        if settings.init == "noise":
            addresses, memory = _xavier(matrix, bases, problem.stream("addressing"))
        else:
            addresses, memory = _factorise(matrix, bases)
        stored["addresses"] = addresses[:, :rows].contiguous().to(problem.device)
        stored["bases"] = memory.reshape(bases, *small.shape[2:]).contiguous().to(problem.device)
        return cls(dataclasses.replace(settings, bases=bases), layout, stored)

    def examples(self) -> Tensor:
        bases = self.stored["bases"]
        sides = self.layout.sides
        if self.settings.domain == "frequency":
            spectra = bases.new_zeros(*bases.shape[:2], math.prod(sides))
            spectra = spectra.index_copy(2, self._positions, bases)
            full = DCT(sides).inverse(spectra.view(-1, *self.layout.shape))
        else:
            full = resampling.enlarge(bases, sides)
        return (self.stored["addresses"] @ full.flatten(1)).view(-1, *self.layout.shape)

    def step_scales(self) -> dict[str, float]:
        bases = self.stored["bases"]
        spread = 1.0
        if self.settings.domain == "frequency":
            # k unit coefficients make pixels of size 1 / spread, so addresses are that much longer.
            spread = math.sqrt(math.prod(self.layout.shape) / bases[0].numel())
        return {"bases": 1.0, "addresses": spread / math.sqrt(len(bases))}

    def penalty(self, x: Tensor, problem: Problem, step: int) -> Tensor:
        return self.settings.address_penalty * self.stored["addresses"].norm()


def _split_budget(settings: AddressingSettings, layout: Layout, base_size: int) -> tuple[int, int]:
    """(bases, rows per class)."""
    ipc = settings.ipc
    bases = settings.bases or _default_bases(layout, ipc, base_size)
    if bases > base_size:
        raise FredlibError(f"bases={bases} is more than the {base_size} values of one base")
    rows = rows_per_class(layout, ipc, bases, base_size)
    if rows < 1:
        raise FredlibError(
            f"bases={bases} and one example per class need "
            f"{bases * (base_size + layout.classes):,} numbers, but ipc={ipc} allows "
            f"{layout.budget(ipc):,}; lower bases, or raise factor or ipc"
        )
    return bases, rows


def _default_bases(layout: Layout, ipc: int, base_size: int) -> int:
    by_share = int(BASES_SHARE * layout.budget(ipc) / base_size)
    bases = max(1, min(by_share, base_size // 2))
    # Large images would otherwise decode to thousands of examples per class.
    while (
        bases < base_size
        and rows_per_class(layout, ipc, bases, base_size) > MOST_ROWS_PER_IPC * ipc
        and rows_per_class(layout, ipc, bases + 1, base_size) >= 1
    ):
        bases += 1
    return bases


def _factorise(examples: Tensor, bases: int) -> tuple[Tensor, Tensor]:
    """The best rank-K fit of (classes, rows, d), with bases of mean square 1."""
    directions = torch.linalg.svd(examples.flatten(0, 1), full_matrices=False).Vh[:bases]
    length = math.sqrt(examples.shape[2])
    return examples @ directions.T / length, directions * length


def _xavier(like: Tensor, bases: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """The authors' random start: addresses (classes, rows, K) and bases (K, d)."""

    def draw(rows: int, columns: int) -> Tensor:
        return nn.init.xavier_uniform_(like.new_empty(rows, columns), generator=generator)

    classes, rows, values = like.shape
    addresses = torch.stack([draw(rows, bases) for _ in range(classes)])
    return addresses, draw(bases, values)

"""GLaD's scheme (Cazenavette et al.): learn the inputs of a frozen generator."""

import copy
import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from fredlib.parameterizations.base import Parameterization, StorageSettings
from fredlib.parameterizations.pixels import Pixels
from fredlib.problem import Problem
from fredlib.problem.selection import starting_examples
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.randomness import seeded
from fredlib.runtime.settings import setting

# Codes are moved by this share of their size to measure how far the pixels follow.
NUDGE = 0.01


@dataclass(frozen=True, kw_only=True)
class LatentSettings(StorageSettings):
    """The generator and how to call it. StyleGAN-XL does not come with fredlib."""

    generator: nn.Module | None = setting(None, "from Python: an nn.Module from codes to examples")
    code_size: int | None = setting(None, "values in one code", at_least=1)
    generator_output: str = setting(
        "source",
        "source: the data's own scale, 0 to 1 for images; tanh: -1 to 1",
        choices=("source", "tanh"),
    )
    generator_batch: int = setting(10, "examples in the generator's memory at a time", at_least=1)


class Latent(Parameterization[LatentSettings]):
    """example = generator(*codes). The file holds the decoded examples, `ipc` per class.

    The codes start from the first of these that the generator offers:

    - `initial_codes(labels)`: its own random draw for classes (N,), such as GLaD's feature maps
      and styles;
    - `encode(x)`: the codes of real examples, given on the scale of its output;
    - neither: standard normal vectors of `code_size` values.

    Either method returns a tensor or a tuple of tensors with one row per example. Integer tensors,
    such as the labels of a conditional generator, are passed on but not learnt.
    """

    Settings = LatentSettings
    _generator: nn.Module
    _problem: Problem

    @classmethod
    def start(cls, settings: LatentSettings, problem: Problem) -> Self:
        if settings.generator is None:
            raise FredlibError(
                "latent needs generator=<an nn.Module that maps codes to examples>, from Python; "
                "no pretrained generator, such as StyleGAN-XL, is included"
            )
        generator = copy.deepcopy(settings.generator).to(problem.device).eval()
        generator.requires_grad_(False)
        try:
            with torch.no_grad():
                codes, init = _starting_codes(generator, settings, problem)
                stored = {f"codes{i}": code.detach().clone() for i, code in enumerate(codes)}
                started = cls(dataclasses.replace(settings, init=init), problem.layout, stored)
                started._generator = generator
                started._problem = problem
                started._check_output()
        except (RuntimeError, TypeError) as error:
            raise FredlibError(f"the generator failed on its starting codes: {error}") from error
        return started

    def examples(self) -> Tensor:
        x = self._generate()
        if self.settings.generator_output == "tanh":
            x = (x + 1) / 2
        return self._problem.normalisation(x)

    def step_scales(self) -> dict[str, float]:
        """Measured, so that codes of very different sizes need no learning rates of their own."""
        scales = {}
        with torch.no_grad():
            before = self.examples()
            for name, code in list(self.stored.items()):
                if not code.is_floating_point():
                    continue
                nudge = NUDGE * (_root_mean_square(code) or 1.0)
                signs = torch.randn(code.shape, generator=self._problem.stream("nudge", name))
                self.stored[name] = code + nudge * signs.sign().to(code)
                moved = _root_mean_square(self.examples() - before)
                self.stored[name] = code
                if moved > 0:
                    scales[name] = nudge / moved
        if not scales:
            raise FredlibError("the generator's output does not change with its codes")
        return scales

    def numbers(self) -> int:
        """Those of the decoded examples: the codes are of no use without the generator."""
        return self.layout.budget(self.settings.ipc)

    def finish(self) -> Parameterization:
        pixels = self.examples().detach().reshape(self.layout.classes, -1, *self.layout.shape)
        settings = StorageSettings(ipc=self.settings.ipc, init=self.settings.init)
        return Pixels(settings, self.layout, {"pixels": pixels})

    def _generate(self) -> Tensor:
        """A batch at a time, each recomputed in the backward pass, so that memory stays flat."""

        def run(number: int, *codes: Tensor) -> Tensor:
            # A generator that injects noise gets the same noise at every call.
            with seeded(self._problem.seed_for("generator", number), self._problem.device):
                return self._generator(*codes)

        parts = [code.split(self.settings.generator_batch) for code in self.stored.values()]
        batches = enumerate(zip(*parts, strict=True))
        return torch.cat([checkpoint(run, n, *codes, use_reentrant=False) for n, codes in batches])

    def _check_output(self) -> None:
        wanted = (self.layout.classes * self.settings.ipc, *self.layout.shape)
        x = self._generate()
        if x.shape != wanted:
            raise FredlibError(f"the generator must give shape {wanted}, not {tuple(x.shape)}")
        if not x.isfinite().all():
            raise FredlibError("the generator gives NaN or infinite values for its starting codes")


def _root_mean_square(values: Tensor) -> float:
    return float(values.square().mean().sqrt())


def _starting_codes(
    generator: Any, settings: LatentSettings, problem: Problem
) -> tuple[list[Tensor], str]:
    """The codes, and the `init` that describes them."""
    count = problem.layout.classes * settings.ipc
    encodes = hasattr(generator, "encode") and not hasattr(generator, "initial_codes")
    if settings.init == "herding" and not encodes:
        raise FredlibError("init='herding' needs a generator that starts from encode(x)")
    with seeded(problem.seed_for("codes"), problem.device):
        if encodes:
            x = starting_examples(problem, settings.ipc, settings.init).flatten(0, 1)
            x = problem.normalisation.invert(x)
            codes = generator.encode(2 * x - 1 if settings.generator_output == "tanh" else x)
        elif hasattr(generator, "initial_codes"):
            labels = torch.arange(count).to(problem.device) // settings.ipc
            codes = generator.initial_codes(labels)
        elif settings.code_size is not None:
            codes = torch.randn(count, settings.code_size)
        else:
            raise FredlibError(
                "give code_size, or a generator with a method initial_codes(labels) or encode(x)"
            )
    codes = list(codes) if isinstance(codes, tuple | list) else [codes]
    if not all(isinstance(code, Tensor) and code.shape[:1] == (count,) for code in codes):
        raise FredlibError(f"the generator's starting codes must be tensors with {count} rows")
    init = settings.init if encodes else "noise"
    return [code.to(problem.device) for code in codes], init

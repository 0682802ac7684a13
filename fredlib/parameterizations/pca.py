"""Store coordinates along the data's principal components, and pay for the components too."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from fredlib.parameterizations.base import Parameterization, StorageSettings
from fredlib.problem import Layout, Problem
from fredlib.problem.selection import starting_examples
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import setting

# The basis is fitted to a random sample of at most this many values; all of MNIST is fewer.
SAMPLE_VALUES = 2**26


@dataclass(frozen=True, kw_only=True)
class PCASettings(StorageSettings):
    """How the budget is split between the basis and the examples."""

    components: int | None = setting(
        None,
        "principal components (default: the most that leave room for 16 ipc examples per class, "
        "or 4 ipc from 10 images per class)",
        at_least=1,
    )


def examples_per_class(layout: Layout, ipc: int, components: int) -> int:
    """floor((budget - (m + 1) d) / (classes m)), for a mean and m components of d values each."""
    size = math.prod(layout.shape)
    if components > size:
        raise FredlibError(f"components={components} is more than the {size} values of an example")
    needed = (components + 1) * size + layout.classes * components
    if needed > layout.budget(ipc):
        raise FredlibError(
            f"pca with components={components} needs {needed:,} numbers for its basis, its mean "
            f"and one example per class, but ipc={ipc} allows {layout.budget(ipc):,}; "
            f"raise ipc to {math.ceil(needed / layout.budget(1))}"
        )
    return (layout.budget(ipc) - (components + 1) * size) // (layout.classes * components)


class PCA(Parameterization[PCASettings]):
    """example = mean + coordinates @ basis. All classes share the basis, which is not learnt.

    `coordinates` is (classes, examples, m), `basis` is (m, d) and `mean` is (d,).
    """

    Settings = PCASettings

    @classmethod
    def start(cls, settings: PCASettings, problem: Problem) -> Self:
        components = settings.components or _default_components(problem, settings.ipc)
        count = examples_per_class(problem.layout, settings.ipc, components)
        mean, basis = _principal_components(problem, components)
        examples = starting_examples(problem, count, settings.init).flatten(2)
        stored = {"coordinates": (examples - mean) @ basis.T, "basis": basis, "mean": mean}
        return cls(dataclasses.replace(settings, components=components), problem.layout, stored)

    def examples(self) -> Tensor:
        rows = self.stored["mean"] + self.stored["coordinates"] @ self.stored["basis"]
        return rows.view(-1, *self.layout.shape)

    def step_scales(self) -> dict[str, float]:
        components, size = self.stored["basis"].shape
        return {"coordinates": math.sqrt(size / components)}


def _default_components(problem: Problem, ipc: int) -> int:
    """The largest m for which a mean, m components and the wanted examples fit the budget."""
    layout = problem.layout
    size = math.prod(layout.shape)
    examples = layout.classes * ipc * (16 if ipc < 10 else 4)
    fitting = (layout.budget(ipc) - size) // (size + examples)
    return max(1, min(fitting, len(problem.train) - 1))


def _principal_components(problem: Problem, count: int) -> tuple[Tensor, Tensor]:
    """The mean (d,) and the basis (count, d) of the normalised training examples."""
    from sklearn import decomposition  # slow to import

    if count >= len(problem.train):
        raise FredlibError(f"components={count} needs more than {len(problem.train)} examples")
    rows = max(2 * count, SAMPLE_VALUES // math.prod(problem.layout.shape))
    sample = torch.randperm(len(problem.train), generator=problem.stream("pca"))[:rows]
    x = torch.cat([problem.fetch(part)[0].flatten(1).cpu() for part in sample.split(1024)])
    fitted = decomposition.PCA(count, random_state=problem.seed_for("pca") % 2**32).fit(x.numpy())
    mean = torch.tensor(fitted.mean_)
    basis = torch.tensor(fitted.components_).contiguous()
    return mean.to(problem.device, x.dtype), basis.to(problem.device, x.dtype)

"""The KL divergence from the sparse to the exact posterior: during a run, and against N."""

import math
import statistics
from dataclasses import dataclass
from typing import Any

import torch

from fredbook.experiments.gp.study import Study, accuracy, open_loop, rounded
from fredbook.experiments.gp.tables import resplit
from fredbook.experiments.records import Workspace
from fredbook.synthetic import waves
from fredlib.distillation import package
from fredlib.losses.elbo import Elbo
from fredlib.runtime.randomness import stream
from fredlib.runtime.settings import Json


@dataclass(frozen=True)
class KLTrace(Study):
    """For each seed, the `kl` before every step at a fixed kernel, and the `floor` under it.

    `error` is 100 less the score of a network trained on the set after each of `marks` steps.
    """

    kind = "kl-trace"
    on_cpu = True

    data: str
    options: Json
    marks: list[int]
    seeds: int = 5
    epochs: int = 300

    def runs(self) -> list[Json]:
        return [{"loss": "elbo", "learn_kernel": False, "steps": self.marks[-1], **self.options}]

    def run(self, workspace: Workspace) -> Json:
        from fredlib.bounds import ExactGP

        results: Json = {"kl": [], "error": [], "floor": []}
        for seed in range(self.seeds):
            data = (
                waves(2, seed) if self.data == "waves" else resplit(workspace.load(self.data), seed)
            )
            plan, loop = open_loop(data, self.runs()[0] | {"seed": seed, "real_batch": 10**6})
            loss = loop.loss
            errors = []
            assert isinstance(loss, Elbo)
            exact = ExactGP(
                loss.kernel, loss.likelihood.noise.item(), loss.inputs(torch.arange(loss.rows))
            )
            for step in range(self.marks[-1] + 1):
                if step in self.marks:
                    small = package(plan, data, loop)
                    errors.append(
                        100 - accuracy(small, data, networks=1, epochs=self.epochs, seed=seed)
                    )
                loop.step(self.marks[-1])
                loop.check()
            evidence = exact.log_evidence(loss.y)
            results["kl"].append(rounded([evidence + v * loss.y.numel() for v in loop.losses]))
            results["error"].append(rounded(errors))
            results["floor"].append(rounded(loss.y.shape[1] * exact.floor(loss.points)))
        return results


def unit_ntk() -> Any:
    """The NTK with k(x, x) = 1 on the unit sphere."""
    from fredlib.gp.kernels import make_kernel

    return make_kernel("ntk", lengthscale=1.0, outputscale=1 / 7)


@dataclass(frozen=True)
class SphereKL(Study):
    """One row per dimension, N and rule for m: the mean KL of DPP starts, and the bounds on it.

    The kernel is `unit_ntk`, and the labels come from its prior.
    """

    kind = "sphere-kl"
    on_cpu = True

    dimensions: list[int]
    rows: list[int]
    noise: float = 0.1
    draws: int = 10

    def run(self, workspace: Workspace) -> Json:
        from fredlib import bounds

        kernel = unit_ntk()
        found = []
        for d, n in ((d, n) for d in self.dimensions for n in self.rows):
            generator = stream("sphere-kl", d, n)
            exact = bounds.ExactGP(kernel, self.noise, bounds.sphere_points(n, d, generator))
            best = math.ceil(n ** bounds.best_exponent(d))
            sizes = {"range": math.ceil(n ** bounds.largest_exponent(d)), "best": best}
            for rule, m in (sizes | {"twice": 2 * best}).items():
                starts = (exact.x[exact.dpp.sample(m, generator)] for _ in range(self.draws))
                values = {
                    "kl": statistics.fmean(map(exact.expected_kl, starts)),
                    "floor": exact.floor(m),
                    "bound": bounds.dpp_bound(m, n, bounds.sphere_tail(kernel, d, m), self.noise),
                    "printed": bounds.dpp_bound(m, n, exact.tail(m), self.noise),
                }
                values = {name: rounded(value) for name, value in values.items()}
                found.append({"d": d, "N": n, "rule": rule, "m": m, **values})
        return {"rows": found}


@dataclass(frozen=True)
class PointsNeeded(Study):
    """The `points` that guarantee a mean KL of `kl`, by seed and N, for RBF and Gaussian inputs."""

    kind = "points-needed"
    on_cpu = True

    dimensions: int
    rows: list[int]
    kl: float = 1.0
    noise: float = 0.1
    seeds: int = 3

    def run(self, workspace: Workspace) -> Json:
        from fredlib.bounds import points_for_kl
        from fredlib.gp.kernels import make_kernel

        def needed(rows: int, seed: int) -> int:
            x = torch.randn(rows, self.dimensions, generator=stream(seed, "gaussian", rows))
            return len(points_for_kl(make_kernel("rbf"), self.noise, x, self.kl))

        return {"points": [[needed(n, seed) for n in self.rows] for seed in range(self.seeds)]}

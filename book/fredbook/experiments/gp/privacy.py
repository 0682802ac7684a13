"""What GP distillation reveals about one row, and what a real guarantee costs."""

import dataclasses
from dataclasses import dataclass

import torch

from fredbook.experiments.gp.study import Study, accuracy, rounded
from fredbook.experiments.records import Workspace
from fredlib.data import Split
from fredlib.distillation import distill
from fredlib.runtime.randomness import stream
from fredlib.runtime.settings import Json


@dataclass(frozen=True)
class Neighbours(Study):
    """Distil a table `with` and `without` one added row, `deviations` from the mean in each column.

    Each result is the distance from that row to the nearest distilled point, in standard
    deviations, for one seed. Both tables are scaled alike, so the scaling gives nothing away.
    """

    kind = "neighbours"

    data: str
    options: Json
    seeds: int = 60
    deviations: float = 10.0

    def runs(self) -> list[Json]:
        return [self.options]

    def run(self, workspace: Workspace) -> Json:
        data = workspace.load(self.data)
        data = dataclasses.replace(data, published_normalisation=data.normalisation)
        row = self.deviations * torch.randn(1, *data.shape, generator=stream("outlier")).sign()
        x = torch.cat([data.train.x, data.normalisation.invert(row)])
        more = Split(x, torch.cat([data.train.y, data.train.y[:1]]))
        results = {}
        for name, table in {"without": data, "with": dataclasses.replace(data, train=more)}.items():
            sets = (distill(table, seed=seed, **self.options) for seed in range(self.seeds))
            gaps = [(small.decode(normalised=True)[0] - row).norm(dim=1).min() for small in sets]
            results[name] = rounded(torch.stack(gaps), 3)
        return results


@dataclass(frozen=True)
class PrivacyCurve(Study):
    """The accuracy of the private `gp` and of a `network` trained on its set, by ε and seed."""

    kind = "privacy-curve"

    data: str
    limits: list[float]
    epsilons: list[float]
    points: int
    seeds: int = 3
    epochs: int = 500

    def settings(self) -> Json:
        from fredlib.distillation import privacy

        defaults = privacy.PrivacySettings(points=self.points).as_json()
        return super().settings() | {"mechanism": defaults | {"revision": privacy.REVISION}}

    def run(self, workspace: Workspace) -> Json:
        from fredlib.distillation.privacy import distill_privately

        # The data are published, and with a seed for its noise a set claims no guarantee.
        data = dataclasses.replace(workspace.load(self.data), inferred=False)
        limits = self.limits[0], self.limits[1]
        results: Json = {"gp": [], "network": [], "sigma": []}
        for epsilon in self.epsilons:
            sets = [
                distill_privately(
                    data, limits, epsilon=epsilon, points=self.points, seed=s, noise_seed=s
                )
                for s in range(self.seeds)
            ]
            results["gp"].append([accuracy(small, data, model="gp") for small in sets])
            protocol = {"networks": 1, "epochs": self.epochs}
            results["network"].append([accuracy(small, data, **protocol) for small in sets])
            results["sigma"].append(rounded(sets[0].settings["sigma"], 4))
        commonest = data.train.y.mode().values
        return results | {"majority": rounded(100 * (data.test.y == commonest).double().mean())}

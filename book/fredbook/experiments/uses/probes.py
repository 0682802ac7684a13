"""One set, scored by linear probes on several pretrained backbones."""

from dataclasses import dataclass

from torch import nn

from fredbook.experiments.gp.study import Study
from fredbook.experiments.records import Workspace
from fredlib import distill, evaluate
from fredlib.runtime.settings import Json

#: A set is kept beside its record if it is no larger than this many bytes.
LARGEST_KEPT = 100_000


def _backbone(name: str | None) -> str | nn.Module | None:
    """A timm model's name, or for `mean-N`, a stand-in that averages N x N pixels."""
    return nn.AvgPool2d(int(name[5:])) if name and name.startswith("mean-") else name


@dataclass(frozen=True)
class Probes(Study):
    """`distill(data, **options)` for each seed. The results hold, by backbone, a score per seed.

    A run for a backbone starts by herding, unless the options name another `init`.
    """

    kind = "probes"

    data: str
    size: int
    options: Json
    backbones: list[str]
    seeds: int = 1

    def runs(self) -> list[Json]:
        start = {"init": "herding"} if "backbone" in self.options else {}
        return [start | self.options]

    def run(self, workspace: Workspace) -> Json:
        data, device = workspace.load(self.data, self.size), workspace.records.device
        options: Json = self.runs()[0] | {"backbone": _backbone(self.options.get("backbone"))}
        sets = [distill(data, device=device, seed=n, **options) for n in range(self.seeds)]
        if len(content := sets[0].to_bytes()) <= LARGEST_KEPT:
            workspace.attach(".safetensors", content)
        accuracies = {
            name: [
                evaluate(
                    small, data, backbone=_backbone(name), networks=1, seed=n, device=device
                ).mean
                for n, small in enumerate(sets)
            ]
            for name in self.backbones
        }
        return {
            "accuracies": accuracies,
            "bytes": len(content),
            "examples": len(sets[0].decode()[1]),
        }

"""FreD's own cells in the tables of its appendix, as experiments with the paper's settings."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from fredbook.experiments.records import Experiment
from fredbook.experiments.trials import Distillation, Trial
from fredlib.data.named.imagenet import SUBSETS
from fredlib.distillation.presets import Preset, find_preset, presets

UNSEEN = ("alexnet", "vgg11", "resnet18", "vit")
LETTERED = [name for name in SUBSETS if name.startswith("imagenet-")]
NAMED = [name for name in SUBSETS if name not in LETTERED]


@dataclass(frozen=True)
class Table:
    """Each cell is one distillation, scored with the ConvNet and each of the `unseen` networks."""

    subject: str
    #: (data, its row of Table 9)
    cells: Sequence[tuple[str, Preset]]
    unseen: Sequence[str] = ()

    def experiments(self) -> list[Experiment]:
        """The trials. They name their distillations as needs."""
        return [
            Trial(Distillation(data, preset=preset.name), **preset.evaluation, **network)
            for data, preset in self.cells
            for network in [{}, *({"network": name} for name in self.unseen)]
        ]


def _grid(
    sources: Sequence[str], losses: Sequence[str], budgets: Sequence[int], size: int | None = None
) -> list[tuple[str, Preset]]:
    cells = itertools.product(sources, losses, budgets)
    return [(data, find_preset(data, loss, ipc, size)) for data, loss, ipc in cells]


def paper_tables() -> dict[str, Table]:
    """By the name that `fredlib run` takes. Tables 7 and 8 have no settings in Table 9."""
    losses = ("dc", "dm", "tm")
    small = _grid(["mnist", "fashion-mnist"], ["tm"], [1, 10])
    return {
        "fred-table-1": Table(
            "MNIST, Fashion-MNIST, Tiny-ImageNet",
            small + _grid(["tiny-imagenet"], ["tm"], [1, 10, 50]),
        ),
        "fred-table-2": Table("Six ImageNet subsets", _grid(NAMED, ["tm"], [1, 2, 10])),
        "fred-table-3": Table("ImageNet A to E", _grid(LETTERED, losses, [1]), UNSEEN),
        "fred-table-4": Table("The same at 256 pixels", _grid(LETTERED, ["dc"], [1], 256), UNSEEN),
        "fred-table-5": Table("LSUN", _grid(["lsun-10k", "lsun-25k"], ["dc", "dm"], [1])),
        "fred-table-6": Table(
            "CIFAR-10 by loss and network", _grid(["cifar10"], losses, [2, 11, 51]), UNSEEN[:3]
        ),
        "fred-table-9": Table(
            "Each row of settings once", [(row.sources[0], row) for row in presets().values()]
        ),
    }

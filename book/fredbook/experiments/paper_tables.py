"""FreD's own cells in the tables of its appendix, as experiments with the paper's settings."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from fredbook.experiments.records import Experiment
from fredbook.experiments.stretches import Stretch, StretchTrial
from fredbook.experiments.trials import Distillation, Trial
from fredlib.data.named.imagenet import SUBSETS
from fredlib.distillation.presets import Preset, find_preset, presets
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

UNSEEN = ("alexnet", "vgg11", "resnet18", "vit")
LETTERED = [name for name in SUBSETS if name.startswith("imagenet-")]
NAMED = [name for name in SUBSETS if name not in LETTERED]

#: Where FreD's headline run pauses to be scored. The last is the end of the paper's schedule.
HEADLINE_STOPS = (500, 1500, 5300, 7500, 10_000, 12_500, 15_000)

#: The optimiser of distribution matching's own code.
_DM_SGD: Json = {"optimizer": "sgd", "lr": 1.0}
#: The rows of Table 8. The paper gives no rates for them, so FreD has that of Table 9's row with
#: the same loss and k, and the others that of DM's own code.
TABLE_8: dict[str, Json] = {
    "full size": _DM_SGD | {"parameterization": "pixels", "ipc": 40},
    "shrunk afterwards": _DM_SGD | {"parameterization": "downsampled"},
    "masked afterwards": _DM_SGD | {"parameterization": "downsampled", "domain": "frequency"},
    "IDC": _DM_SGD | {"parameterization": "idc"},
    "FreD": {},
}


def headline_trial(stop: int) -> StretchTrial:
    """FreD's headline run, CIFAR-10 at one image per class, scored after `stop` iterations."""
    if stop not in HEADLINE_STOPS:
        raise FredlibError(f"the headline run pauses at {HEADLINE_STOPS}, not at {stop!r}")
    stops = [each for each in HEADLINE_STOPS if each <= stop]
    return StretchTrial(Stretch("cifar10", stops, preset="cifar10-tm-1"))


def table_8_trial(row: str, network: str = "convnet") -> Trial:
    """One cell of Table 8: 40 images per class of CIFAR-10 under DM, stored as `row` says."""
    options: Json = {"preset": "cifar10-dm-51", "ipc": 10} | TABLE_8[row]
    run = Distillation("cifar10", **options)
    return Trial(run) if network == "convnet" else Trial(run, network=network)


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

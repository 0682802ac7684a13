"""Each accuracy that the papers print, with the run that stands for it.

`python -m fredbook.experiments.cells` prints `book/results/cells.json`.
"""

import functools
import json
import operator
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from fredbook.experiments.gp import PapersCoresets, PapersLD
from fredbook.experiments.paper_tables import LETTERED, NAMED, UNSEEN, table_8_trial
from fredbook.experiments.recorder import Records
from fredbook.experiments.records import Experiment
from fredbook.experiments.trials import Distillation, Trial
from fredlib.distillation.presets import find_preset
from fredlib.runtime.settings import Json

PRINTED = Path(__file__).resolve().parents[2] / "claims" / "_cells.yml"
#: Gradient matching on pixels. Its start and rate are the defaults of its authors' script.
PIXEL_DC: Json = {"parameterization": "pixels", "init": "noise", "optimizer": "sgd", "lr": 0.1}
HERDING = "The paper does not say which features it herds. Ours are a briefly trained ConvNet's."
IMAGENET_RATE = "The networks train at our usual rate, where the official code takes a lower one."
TABLE_8_RATES = (
    "The paper gives no learning rates for Table 8. FreD has that of Table 9's row with the same "
    "loss and k, and the others that of DM's own code."
)
LD_CHOICES = (
    "The autoencoder's batches have 256 images and the GP's 5,000, images and codes are scaled to "
    "unit variance, the DPP draws from 2,000 random codes, and the labels' temperature is 0.5."
)
TABLE_CHOICES = (
    "A fifth of each class is held out, the kernel is the RBF, the soft labels' temperature is "
    "0.5, and the figure is the network's."
)

#: What the parts of a cell's name are, by its paper and table.
COLUMNS = {
    ("fred", 1): ("Set", "Data", "Budget"),
    ("fred", 2): ("Set", "Data", "Budget"),
    ("fred", 3): ("Set", "Data", "Loss", "Network"),
    ("fred", 4): ("Set", "Data", "Loss", "Network"),
    ("fred", 5): ("Set", "Data", "Loss"),
    ("fred", 6): ("Set", "Data", "Loss", "Budget", "Network"),
    ("fred", 8): ("Set", "Data", "Loss", "Budget", "Network"),
    ("latent", 1): ("Set", "Data", "Points per class", "Learner"),
    ("latent", 2): ("Set", "Data", "Points"),
}
ACRONYMS = {"dc", "dm", "dpp", "gp", "gpd", "idc", "ld", "mnist", "tm", "vgg11"}
#: The parts of names that are neither acronyms nor plain words.
SPELLINGS = {
    "fred": "FreD",
    "fashion-mnist": "Fashion-MNIST",
    "cifar10": "CIFAR-10",
    "tiny-imagenet": "Tiny-ImageNet",
    "lsun-10k": "LSUN-10k",
    "lsun-25k": "LSUN-25k",
    "convnet": "ConvNet",
    "alexnet": "AlexNet",
    "resnet18": "ResNet18",
    "cross": "Mean of four others",
    **{name: f"ImageNet-{name[-1].upper()}" for name in LETTERED},
    **{name: f"Image{name.removeprefix('image').title()}" for name in NAMED},
}


def _spelt(part: str) -> str:
    if part in ACRONYMS:
        return part.upper()
    return SPELLINGS.get(part, part.replace("-", " ").capitalize())


def _with_spread(mean: float, deviation: float | None) -> str:
    return f"{mean:.1f}" if deviation is None else f"{mean:.1f} ± {deviation:.1f}"


@dataclass(frozen=True)
class Cell:
    """One printed accuracy. Where it is a mean over kinds of network, it has a run for each."""

    paper: str
    table: int
    #: Its parts name the method, the data and whatever else varies in its table.
    name: str
    printed: str | float
    runs: Sequence[Experiment]
    departures: tuple[str, ...] = ()
    #: The result of a run that holds its repeats. A dot leads into a nested one.
    result: str = "accuracies"
    #: What we had to decide because the paper does not say. A departure is from what it does say.
    choices: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        """What the page's parameter `cell` takes."""
        return f"{self.paper}-{self.table}/{self.name}"

    def as_row(self, records: Records) -> dict[str, str]:
        """Its row in a table: what it is, and our figure, if there is one, beside the paper's."""
        headings = COLUMNS[self.paper, self.table]
        row = dict(zip(headings, map(_spelt, self.name.split("/")), strict=True))
        entry = self.as_json(records)
        printed = _with_spread(entry["printed"], entry["printed_std"])
        if entry["ours"] is None:
            return row | {"Printed": printed}
        difference = round(entry["ours"], 1) - entry["printed"]  # of the figures as they are shown
        return row | {
            "Ours": _with_spread(entry["ours"], entry["ours_std"]),
            "Printed": printed,
            "Difference": f"{difference:+.1f}".replace("-", "−") if difference else "0.0",
        }

    def as_json(self, records: Records) -> Json:
        """Its entry in `cells.json`. `ours` and `record` are `None` until it has been run."""
        mean, _, deviation = str(self.printed).partition(" ± ")
        entry: Json = {"paper": self.paper, "table": self.table, "cell": self.name}
        entry |= {"printed": float(mean), "printed_std": float(deviation) if deviation else None}
        entry |= {
            "ours": None,
            "ours_std": None,
            "departures": list(self.departures),
            "choices": list(self.choices),
            "record": None,
        }
        found = list(filter(None, map(records.find, self.runs)))
        if len(found) == len(self.runs):
            path = self.result.split(".")
            values = (functools.reduce(operator.getitem, path, each.results) for each in found)
            repeats = list(map(statistics.mean, zip(*values, strict=True)))
            entry["ours"] = statistics.fmean(repeats)
            entry["ours_std"] = round(statistics.pstdev(repeats), 4)
            entry["record"] = " ".join(run.name() for run in self.runs)
        return entry


def _fred(
    data: str,
    loss: str,
    ipc: int,
    network: str = "convnet",
    size: int | None = None,
    **changes: Any,
) -> list[Experiment]:
    preset = find_preset(data, loss, ipc, size)
    run = Distillation(data, preset=preset.name, **changes)
    if network == "convnet":
        return [Trial(run, **preset.evaluation)]
    names = UNSEEN if network == "cross" else [network]
    return [Trial(run, **preset.evaluation, network=name) for name in names]


def _leaves(tree: Any, *path: Any) -> Iterator[tuple[Any, ...]]:
    """(the keys and list positions that lead to a figure, ..., the figure)."""
    if isinstance(tree, list):
        tree = dict(enumerate(tree))
    if isinstance(tree, dict):
        for key, branch in tree.items():
            yield from _leaves(branch, *path, key)
    else:
        yield *path, tree


def _fred_cells(tables: dict[int, Any]) -> Iterator[Cell]:
    for method, data, column, printed in _leaves(tables[1]):
        ipc = (1, 10, 50)[column]
        coreset = (
            Distillation(data, loss="dm").coreset(method, ipc=ipc) if method != "fred" else None
        )
        runs = [Trial(coreset)] if coreset else _fred(data, "tm", ipc)
        departures = (HERDING,) if method == "herding" else ()
        yield Cell("fred", 1, f"{method}/{data}/{ipc}", printed, list(runs), departures)
    for data, column, printed in _leaves(tables[2]):
        ipc = (1, 2, 10)[column]
        yield Cell("fred", 2, f"fred/{data}/{ipc}", printed, _fred(data, "tm", ipc))
    for table, size in ((3, None), (4, 256)):
        for loss, network, column, printed in _leaves(tables[table]):
            name = f"fred/{LETTERED[column]}/{loss}/{network}"
            runs = _fred(LETTERED[column], loss, 1, network, size)
            yield Cell("fred", table, name, printed, runs, (IMAGENET_RATE,))
    for data, loss, printed in _leaves(tables[5]):
        yield Cell("fred", 5, f"fred/{data}/{loss}", printed, _fred(data, loss, 1))
    for method, loss, network, column, printed in _leaves(tables[6]):
        ipc = (2, 11, 51)[column]
        changes = PIXEL_DC if method == "pixels" else {}
        runs = _fred("cifar10", loss, ipc, network, **changes)
        yield Cell("fred", 6, f"{method}/cifar10/{loss}/{ipc}/{network}", printed, runs)
    for row, network, printed in _leaves(tables[8]):
        ipc = 40 if row == "full size" else 10
        name = f"{row.lower().replace(' ', '-')}/cifar10/dm/{ipc}/{network}"
        runs = [table_8_trial(row, network)]
        yield Cell("fred", 8, name, printed, runs, choices=(TABLE_8_RATES,))


def _latent_cells(table_1: Json, table_2: Json) -> Iterator[Cell]:
    for model, data, column, printed in _leaves(table_1):
        per_class = (5, 10)[column]
        result = "soft" if model == "network" else "gp"
        name = f"ld/{data}/{per_class}/{model}"
        run = PapersLD(data, 10 * per_class)
        yield Cell("latent", 1, name, printed, [run], (), result, (LD_CHOICES,))
    for data, method, column, printed in _leaves(table_2):
        if method != "points":
            points = table_2[data]["points"][column]
            result = method.replace("gpd", "rbf")
            name = f"{method}/{data}/{points}"
            rows = PapersCoresets(data, points)
            yield Cell(
                "latent", 2, name, printed, [rows], (), f"network.{result}", (TABLE_CHOICES,)
            )


def paper_cells() -> list[Cell]:
    """FreD's own cells of Tables 1 to 6, some baselines, Table 8, and the GP paper's tables."""
    printed = yaml.safe_load(PRINTED.read_bytes())
    claims = yaml.safe_load(PRINTED.with_name("gp-tables.yml").read_bytes())
    table_2 = next(each["figures"] for each in claims if each["id"] == "L22")
    return [*_fred_cells(printed["fred"]), *_latent_cells(printed["latent"][1], table_2)]


def table_rows(cells: Sequence[Cell], records: Records) -> list[dict[str, str]]:
    """The rows of one table's cells, without the describing columns in which all are alike."""
    rows = [cell.as_row(records) for cell in cells]
    headings = COLUMNS[cells[0].paper, cells[0].table]
    alike = {name for name in headings if len({row[name] for row in rows}) == 1}
    return [{name: row[name] for name in row if name not in alike} for row in rows]


def summary() -> list[Json]:
    """Every cell's entry, from the book's own records."""
    records = Records(mode="require")
    return [cell.as_json(records) for cell in paper_cells()]


if __name__ == "__main__":
    print(json.dumps(summary(), indent=1, ensure_ascii=False))

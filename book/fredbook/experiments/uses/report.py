"""`fredlib.compare` as a record, and its first table from separate trials."""

import dataclasses
from typing import TYPE_CHECKING, Any

from fredbook.experiments.records import Workspace
from fredbook.experiments.trials import Distillation, FullData, Sizes, Trial, distilled_set
from fredlib.evaluation.comparison import compare
from fredlib.evaluation.report import Comparison, Entry
from fredlib.evaluation.rivals import affordable_per_class, subset_size
from fredlib.evaluation.scores import Evaluation
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

if TYPE_CHECKING:
    from fredbook.experiments.recorder import Records

#: The networks of a `FullData` trial. They are the costliest part, and only a reference.
FULL_DATA_NETWORKS = 2


class Report(Trial):
    """The whole report on a `Distillation`'s set."""

    kind = "report"
    #: Raise this when the report's rivals or models change.
    revision = 2

    def settings(self) -> Json:
        return super().settings() | {"revision": self.revision}

    def part_count(self) -> int:
        return 0

    def run(self, workspace: Workspace) -> Json:
        made, data, small, _ = self._inputs(workspace)
        options: Json = {"device": workspace.records.device, "engine": self.engine, **self.options}
        found = compare(small, data, **options)
        if not isinstance(found, Comparison):
            raise FredlibError("this report needs classes; fredlib.compare takes a regression too")
        networks = {
            name: {key: dataclasses.asdict(scores) for key, scores in by_set.items()}
            for name, by_set in found.networks.items()
        }
        results = {
            "sizes": found.sizes,
            "sets": {key: entry._asdict() for key, entry in found.sets.items()},
            "networks": networks,
            "full": dataclasses.asdict(found.full),
            "set_checksum": made["set_checksum"],
        }
        if found.table is not None:
            table = found.table
            results["table"] = {
                "rows": table.rows(),
                "method": table.method(),
                "verdict": table.verdict(),
            }
        return results


def recorded_report(record: "Records", report: Report) -> Comparison:
    """The result of `fredlib.compare` that the record of `report` holds."""
    found = record(report)
    small = distilled_set(record(report.distillation))
    sets = {key: Entry(**entry) for key, entry in found["sets"].items()}
    networks = {
        name: {key: Evaluation(**scores) for key, scores in by_set.items()}
        for name, by_set in found["networks"].items()
    }
    return Comparison(small, found["sizes"], sets, networks, Evaluation(**found["full"]))


class SizesOfTest(Sizes):
    """How many test examples each class has."""

    kind = "sizes-of-test"

    def run(self, workspace: Workspace) -> Json:
        return {"test_sizes": self.distillation.dataset(workspace).test.y.bincount().tolist()}


def recorded_comparison(record: "Records", run: Distillation, **protocol: Any) -> Comparison:
    """A set beside one uncompressed random subset of equal bytes and the full data, from trials."""
    made = record(run)
    sizes = record(Sizes(run)).results | record(SizesOfTest(run)).results
    per_class = affordable_per_class(made["bytes"], sizes)
    kept = subset_size(per_class, sizes)
    phrase = "an uncompressed random subset of equal bytes"
    sets = {
        "distilled": Entry("distilled", "the set", made["examples"], made["bytes"]),
        "equal bytes": Entry("random subset", phrase, kept, kept * sizes["example_bytes"]),
    }

    def scores(trial: Trial) -> Evaluation:
        found = record(trial)
        settings = found.settings["evaluation"]
        return Evaluation(found["accuracies"], settings, found["class_accuracies"])

    by_set = {
        "distilled": scores(Trial(run, **protocol)),
        "equal bytes": scores(Trial(run.coreset("random", ipc=per_class), **protocol)),
    }
    fewer: Json = protocol | {"networks": FULL_DATA_NETWORKS}
    full = scores(FullData(run.coreset("random", ipc=1), **fewer))
    return Comparison(distilled_set(made), sizes, sets, {made["recipe"]["network"]: by_set}, full)

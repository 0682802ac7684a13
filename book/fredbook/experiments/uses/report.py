"""`fredlib.compare` as a record."""

import dataclasses
from typing import TYPE_CHECKING

from fredbook.experiments.records import Workspace
from fredbook.experiments.trials import Sizes, Trial, distilled_set
from fredlib.evaluation.comparison import compare
from fredlib.evaluation.report import Comparison, Entry
from fredlib.evaluation.scores import Evaluation
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

if TYPE_CHECKING:
    from fredbook.experiments.recorder import Records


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

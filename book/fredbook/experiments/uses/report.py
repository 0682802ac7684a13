"""`fredlib.compare`, as a record."""

import dataclasses

from fredbook.experiments.recorder import Records
from fredbook.experiments.records import Workspace
from fredbook.experiments.trials import Trial, distilled_set
from fredlib.evaluation.comparison import Comparison, compare
from fredlib.evaluation.scores import Evaluation
from fredlib.runtime.settings import Json


class Report(Trial):
    """The whole report on a `Distillation`'s set."""

    kind = "report"

    def part_count(self) -> int:
        return 0

    def run(self, workspace: Workspace) -> Json:
        made, data, small, _ = self._inputs(workspace)
        options: Json = {"device": workspace.records.device, "engine": self.engine, **self.options}
        found = compare(small, data, **options)
        networks = {
            name: {title: dataclasses.asdict(scores) for title, scores in each.items()}
            for name, each in found.networks.items()
        }
        results = {
            "sizes": found.sizes,
            "networks": networks,
            "full": dataclasses.asdict(found.full),
        }
        return results | {"set_checksum": made["set_checksum"]}


def recorded_report(record: Records, report: Report) -> Comparison:
    """The result of `fredlib.compare` that the record of `report` holds."""
    found = record(report)
    networks = {
        name: {title: Evaluation(**scores) for title, scores in each.items()}
        for name, each in found["networks"].items()
    }
    ours, random, _ = next(iter(networks.values())).values()
    small, full = distilled_set(record(report.distillation)), Evaluation(**found["full"])
    return Comparison(small, found["sizes"], ours, random, full, networks)

"""A run that is too long to finish, recorded one stretch at a time."""

from collections.abc import Sequence
from typing import Any

from fredbook.experiments.records import Experiment, Workspace
from fredbook.experiments.trials import CHECKPOINT, Distillation, Trial
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import write_bytes
from fredlib.runtime.settings import Json


class Stretch(Distillation):
    """A `Distillation` that pauses at each of the steps `stops`, and ends at the last of them.

    It starts from the checkpoint of the stretch before, and keeps its own beside its record.
    `distill` resumes the whole run from a copy of that file.
    """

    kind = "stretch"

    def __init__(self, data: str, stops: Sequence[int], **options: Any) -> None:
        super().__init__(data, **options)
        steps = self.plan.run.steps
        if steps is None:
            raise FredlibError("a stretch needs a run of so many steps, not of so many minutes")
        self.stops = list(stops) if isinstance(stops, Sequence) else []
        within = all(type(stop) is int and 0 <= stop <= steps for stop in self.stops)
        if not (self.stops and within and self.stops == sorted(set(stops))):
            raise FredlibError(f"stops must be a rising list of steps up to {steps}, not {stops!r}")

    def arguments(self) -> Json:
        return super().arguments() | {"stops": self.stops}

    def settings(self) -> Json:
        return super().settings() | {"stops": self.stops}

    def needs(self) -> list[Experiment]:
        earlier: Json = self.arguments() | {"stops": self.stops[:-1]}
        return [Stretch(**earlier)] if earlier["stops"] else []

    def steps(self) -> int | None:
        return self.stops[-1] - [0, *self.stops][-2]

    def run(self, workspace: Workspace) -> Json:
        checkpoint = workspace.folder / CHECKPOINT
        for earlier in self.needs():
            if not checkpoint.exists():
                write_bytes(checkpoint, workspace.records(earlier).file(".checkpoint").read_bytes())
        results = self._distill(workspace, until=self.stops[-1])
        workspace.attach(".checkpoint", checkpoint.read_bytes())
        return results


class StretchTrial(Trial):
    """A `Trial` of the set as it stands at the end of a `Stretch`."""

    kind = "stretch-trial"

    def __init__(self, distillation: Stretch | Json, **options: Any) -> None:
        if not isinstance(distillation, Stretch):
            distillation = Stretch(**distillation)
        super().__init__(distillation, **options)

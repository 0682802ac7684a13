"""One experiment as a job for another process, and why such a job failed."""

import re
from dataclasses import dataclass
from pathlib import Path

from fredbook.experiments.kinds import from_spec
from fredbook.experiments.recorder import Records
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

#: For each job that came to an end, its experiment's name and its log.
Logs = dict[str, Path]


@dataclass
class Task:
    """What a job runs. Its state is in the runs folder, so calling it again resumes it."""

    spec: Json
    mode: str
    device: str | None
    #: Only take parts off another job that runs the same experiment.
    assisting: bool = False

    def __call__(self) -> None:
        experiment = from_spec(self.spec)
        records = Records(mode=self.mode, device=self.device)
        for needed in experiment.needs():
            if not records.find(needed):
                raise FredlibError(f"it needs {needed.name()}, which did not finish")
        if self.assisting:
            records.assist(experiment)
        else:
            records(experiment)


def last_words(log: Path) -> str:
    """Why a job failed, as far as its log says, and where that is."""
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    of_slurm = [line for line in lines if re.match(r"\w+: error: ", line)]
    of_python = [line for line in lines if re.match(r"[\w.]*(Error|Diverged)\b", line)]
    errors = of_python or of_slurm or ["it was killed"]
    reason = re.sub(r"^fredlib[\w.]*: ", "", errors[-1])
    return f"{reason} (see {log})"

"""Runs experiments on a Slurm cluster, as job arrays that submitit submits."""

import logging
import math
import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import submitit

from fredbook.experiments.jobs import Logs, Task
from fredbook.experiments.recorder import Records
from fredbook.experiments.records import Experiment, runs_folder
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

SLURM_MINUTES = 240
SLURM_POLL_SECONDS = 15
JOBS_AT_A_TIME = 256
#: Slurm asks a job to stop up to 150 seconds before its limit.
SHORTEST_MINUTES = 3
#: A job that reaches its time limit is requeued this often. It resumes from its checkpoint.
REQUEUES = 100
#: Slurm's default MaxArraySize is 1,001.
LARGEST_ARRAY = 1000
#: Options that would undo the job arrays, or hide the job's number in sbatch's answer.
RESERVED_OPTIONS = ("array", "parsable", "quiet", "test-only", "wrap")
#: The variables that sbatch reads as settings. Any other SLURM_* one describes an allocation.
SLURM_SETTINGS = r"SLURM_(CONF\w*|CLUSTERS|DEBUG_FLAGS|EXIT_ERROR|HINT|JWT|UMASK)"
#: Options whose variable is not simply SBATCH_<NAME>.
SBATCH_VARIABLES = {"time": "TIMELIMIT", "mem": "MEM_PER_NODE", "array": "ARRAY_INX"}

#: An experiment's name -> its job
Submitted = dict[str, submitit.Job[None]]

logger = logging.getLogger(__name__)


class RequeuedTask(Task, submitit.helpers.Checkpointable):
    """submitit puts it back in the queue when it reaches its time limit."""


def read_slurm_options(options: Sequence[str]) -> Json:
    """sbatch's long options, from `NAME=VALUE` or a bare `NAME`."""
    found: Json = {"time": str(SLURM_MINUTES)}
    for option in options:
        if not (parts := re.fullmatch(r"([a-z][a-z-]*)(?:=(.+))?", option)):
            raise FredlibError(f"a Slurm option looks like partition=gpu, not {option!r}")
        found[parts[1]] = parts[2] or True
    if reserved := found.keys() & RESERVED_OPTIONS:
        raise FredlibError(f"Slurm's {min(reserved)} cannot be combined with fredlib's job arrays")
    clusters = os.environ.get("SBATCH_CLUSTERS") or os.environ.get("SLURM_CLUSTERS")
    clusters = found.pop("cluster", None) or found.get("clusters") or clusters
    if clusters:
        if clusters in (True, "all") or "," in clusters:
            raise FredlibError("name one of Slurm's clusters, since the jobs wait for each other")
        found["clusters"] = clusters
    return found | {"time": _minutes(str(found["time"]))}


def _minutes(limit: str) -> int:
    """A time limit in any of sbatch's forms, rounded up as Slurm does."""
    minutes = 0
    if parts := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", limit):
        clock = list(map(int, parts[2].split(":")))
        units = (3600, 60, 1) if parts[1] or len(clock) == 3 else (60, 1)
        seconds = sum(unit * count for unit, count in zip(units, clock, strict=False))
        minutes = 24 * 60 * int(parts[1] or 0) + math.ceil(seconds / 60)
    if minutes < SHORTEST_MINUTES:
        raise FredlibError(
            f"give Slurm's time like 240, 4:00:00 or 1-12, and at least {SHORTEST_MINUTES} minutes"
        )
    return minutes


def run_on_slurm(
    todo: list[Experiment], records: Records, deadline: float, workers: int | None, options: Json
) -> Logs:
    """Submit job arrays, each held until the one it builds on has ended, and wait for them.

    Jobs that are left at the deadline, or at Ctrl-C, are cancelled. Returns the others.
    """
    if submitit.SlurmExecutor.affinity() < 0:
        raise FredlibError("Slurm was not found here: there is no srun command")
    executor = submitit.SlurmExecutor(runs_folder() / "logs", max_num_timeout=REQUEUES)
    # Under submitit's own spelling, an option takes the place of the default.
    given = {name.replace("-", "_"): value for name, value in options.items()}
    executor.update_parameters(job_name="fredlib", time=options["time"], ntasks_per_node=1)
    executor.update_parameters(
        array_parallelism=workers or JOBS_AT_A_TIME, srun_args=_srun_arguments(options)
    )
    cluster = [f"--clusters={options['clusters']}"] if "clusters" in options else []
    submitted = Submitted()
    waiting = list(todo)
    with _slurm_environment(options):
        try:
            while waiting:
                names = {experiment.name() for experiment in waiting}
                ready = [e for e in waiting if names.isdisjoint(n.name() for n in e.needs())]
                ready = ready[:LARGEST_ARRAY]
                tasks: list[Any] = [
                    RequeuedTask(e.spec(), records.mode, records.device) for e in ready
                ]
                executor.update_parameters(additional_parameters=given)
                jobs = executor.submit_array(tasks)
                submitted |= {e.name(): job for e, job in zip(ready, jobs, strict=True)}
                waiting = [e for e in waiting if e.name() not in submitted]
                array = jobs[0].job_id.partition("_")[0]
                given = given | {"dependency": _after(array, options.get("dependency"))}
                logger.warning("Submitted %d as Slurm job %s.", len(jobs), array)
            while _queued(submitted, cluster) and time.monotonic() < deadline:
                seconds_left = max(0, deadline - time.monotonic())
                time.sleep(min(SLURM_POLL_SECONDS, seconds_left))
        except submitit.core.utils.FailedJobError as error:
            raise FredlibError("sbatch refused the jobs, for the reason above") from error
        finally:
            remaining = _queued(submitted, cluster)
            if remaining:
                subprocess.run(["scancel", *cluster, *remaining], check=False)
    ended = {name: job for name, job in submitted.items() if job.job_id not in remaining}
    return {name: job.paths.stderr for name, job in ended.items()}


def _after(array: str, users: str | None) -> str:
    """Slurm cannot mix "," and "?". Our array has then waited for the user's condition already."""
    return f"afterany:{array}" + (f",{users}" if users and "?" not in str(users) else "")


def _srun_arguments(options: Json) -> list[str]:
    """srun does not inherit cpus-per-task in Slurm 22.05, and does inherit a narrowed export."""
    cpus = [f"--cpus-per-task={options['cpus-per-task']}"] if "cpus-per-task" in options else []
    return [*cpus, "--export=ALL"] if "export" in options else cpus


@contextmanager
def _slurm_environment(options: Json) -> Iterator[None]:
    """Hides the variables that would override an option, filter the queue or pass on this job's."""
    names = (SBATCH_VARIABLES.get(n, n.upper().replace("-", "_")) for n in [*options, "array"])
    unwanted = [r"SQUEUE_\w+", r"SCANCEL_\w+", *(f"(SBATCH|SLURM)_{name}" for name in names)]
    if "SLURM_JOB_ID" in os.environ:
        unwanted.append(rf"(?!{SLURM_SETTINGS}$)(SLURMD?|SRUN|SUBMITIT)_\w+")
    pattern = re.compile("|".join(unwanted))
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if pattern.fullmatch(name)}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _queued(submitted: Submitted, cluster: list[str]) -> set[str]:
    """The jobs that have not ended. submitit asks sacct, which not every cluster has."""
    ours = {job.job_id for job in submitted.values()}
    command = ["squeue", "--noheader", "--array", "--all", "--format=%i", f"--user={os.getuid()}"]
    answer = subprocess.run([*command, *cluster], capture_output=True, text=True)
    return ours if answer.returncode else ours.intersection(answer.stdout.split())

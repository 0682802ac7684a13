"""Runs experiments on this machine, in processes that last from one job to the next."""

import json
import logging
import select
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import torch

from fredbook.experiments.jobs import Logs, Task
from fredbook.experiments.recorder import Records
from fredbook.experiments.records import Experiment, runs_folder
from fredlib.runtime.hardware import Hardware

LONGEST_WAIT_SECONDS = 3600

logger = logging.getLogger(__name__)


def run_locally(
    todo: list[Experiment], records: Records, deadline: float, count: int | None
) -> Logs:
    """Keep `count` jobs going, in order. Returns those that ended before the deadline.

    A worker with nothing of its own to do takes parts, such as networks, off a running experiment.
    """
    workers = [Worker(*share) for share in shares(records.device, count)]
    schedule = Schedule(todo)
    ended = Logs()
    try:
        while time.monotonic() < deadline:
            for worker in workers:
                job = schedule.next_job() if worker.experiment is None else None
                if job is not None:
                    worker.begin(*job, records.mode)
            busy = [worker for worker in workers if worker.experiment is not None]
            if not busy:
                break
            patience = min(max(0, deadline - time.monotonic()), LONGEST_WAIT_SECONDS)
            answered, _, _ = select.select(busy, [], [], patience)
            for worker in answered:
                experiment = worker.collect()
                if not worker.assisting:
                    schedule.end(experiment)
                    ended[experiment.name()] = worker.log
    finally:
        for worker in workers:
            worker.stop()
    return ended


def shares(device: str | None, count: int | None) -> list[tuple[str, int]]:
    """Each worker's device and threads. By default there is one worker for each GPU, or else one.

    More than one on a GPU would only take turns on it, and lose time in doing so.
    """
    device = Hardware.of(device).device
    gpus = torch.cuda.device_count() if device == "cuda" else 0
    count = count or max(1, gpus)
    threads = max(1, torch.get_num_threads() // count)
    if gpus > 1 and count > 1:
        return [(f"cuda:{worker % gpus}", threads) for worker in range(count)]
    return [(device, threads)] * count


class Schedule:
    """Hands out each experiment once those that it needs have ended, whether well or badly."""

    def __init__(self, todo: list[Experiment]) -> None:
        self.waiting = {experiment.name(): experiment for experiment in todo}
        self.needs = {job.name(): {need.name() for need in job.needs()} for job in todo}
        self.unsettled = set(self.waiting)
        #: A running experiment, once for each of its parts that another worker could take.
        self.spare_parts: list[Experiment] = []

    def next_job(self) -> tuple[Experiment, bool] | None:
        """An experiment, and whether it is running already and only wants assistance."""
        name = next(self._ready(), None)
        if name is not None:
            experiment = self.waiting.pop(name)
            self.spare_parts += [experiment] * (experiment.part_count() - 1)
            return experiment, False
        if self.spare_parts:
            return self.spare_parts.pop(0), True
        return None

    def end(self, experiment: Experiment) -> None:
        """Its job has finished or failed."""
        self.unsettled.remove(experiment.name())
        self.spare_parts = [each for each in self.spare_parts if each is not experiment]

    def _ready(self) -> Iterator[str]:
        return (name for name in self.waiting if self.unsettled.isdisjoint(self.needs[name]))


class Worker:
    """The parent's end of a `worker.py` process, which is started when it is first needed."""

    def __init__(self, device: str, threads: int) -> None:
        self.device = device
        self.threads = threads
        self.process: subprocess.Popen[bytes] | None = None
        #: What it is working on, or `None` if it is idle.
        self.experiment: Experiment | None = None
        self.assisting = False
        self.log = Path()

    def begin(self, experiment: Experiment, assisting: bool, mode: str) -> None:
        """Start a job, with a log of its own."""
        self.experiment = experiment
        self.assisting = assisting
        self.log = runs_folder() / "logs" / f"{experiment.name()}-{uuid.uuid4().hex[:6]}.log"
        self.log.parent.mkdir(parents=True, exist_ok=True)
        if not assisting:
            logger.warning("Running %s; progress is in %s", experiment.name(), self.log)
        if self.process is None or self.process.poll() is not None:
            self._start_process()
        assert self.process and self.process.stdin
        task = Task(experiment.spec(), mode, self.device, assisting)
        request = {"task": asdict(task), "threads": self.threads, "log": str(self.log)}
        with suppress(BrokenPipeError):  # `collect` will find that the process has ended
            self.process.stdin.write(json.dumps(request).encode() + b"\n")

    def fileno(self) -> int:
        """For `select`: it can be read once the job has succeeded, or the process has ended."""
        assert self.process and self.process.stdout
        return self.process.stdout.fileno()

    def collect(self) -> Experiment:
        """Take the answer, and return the experiment whose job has ended."""
        assert self.process and self.process.stdout and self.experiment
        if not self.process.stdout.readline():
            self.process.wait()  # it is still writing its last words
            self.stop()
        experiment = self.experiment
        self.experiment = None
        return experiment

    def stop(self) -> None:
        """End the process at once. An unfinished job resumes from its checkpoint another time."""
        if self.process is not None:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def _start_process(self) -> None:
        # -u writes the log as it happens, and -P imports nothing from the current folder.
        command = [sys.executable, "-u", "-P", "-m", "fredbook.experiments.worker"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )

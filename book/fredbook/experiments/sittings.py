"""The log of a run's sittings. A sitting is one process's unbroken stretch of work on it."""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fredbook.experiments.provenance import provenance
from fredlib.runtime.files import write_json
from fredlib.runtime.hardware import default_device
from fredlib.runtime.settings import Json

#: A killed sitting cannot sign off, so its times are written this often while it runs.
SECONDS_BETWEEN_ENTRIES = 5.0
#: Stands for work whose commit, machine and time were not logged.
UNKNOWN: Json = dict.fromkeys(("commit", "date", "versions", "hardware", "seconds", "cpu_seconds"))


@contextmanager
def sitting(folder: Path, device: str | None) -> Iterator[None]:
    """Log the work that the block does on the run whose working folder this is.

    Within it `device="auto"` means this device, so that the log names where the work ran.
    """
    log = folder / "sittings"
    if not log.exists() and any(folder.glob("*")):
        write_json(log / "0.json", UNKNOWN)
    path = log / f"{time.time_ns()}-{os.getpid()}.json"
    made = provenance(device)
    wall = time.monotonic()
    cpu = time.process_time()
    ended = threading.Event()

    def enter_times() -> None:
        times = {"seconds": time.monotonic() - wall, "cpu_seconds": time.process_time() - cpu}
        write_json(path, made | {name: round(value, 1) for name, value in times.items()})

    def keep_entering() -> None:
        while not ended.wait(SECONDS_BETWEEN_ENTRIES):
            enter_times()

    enter_times()
    clerk = threading.Thread(target=keep_entering, daemon=True)
    clerk.start()
    try:
        with default_device(device):
            yield
    finally:
        ended.set()
        clerk.join()
        enter_times()


def read_sittings(folder: Path) -> list[Json]:
    """Each sitting's commit, date, versions, hardware and seconds, in the order they began."""
    return [json.loads(path.read_bytes()) for path in sorted(folder.glob("sittings/*.json"))]


def total(sittings: list[Json], name: str) -> float | None:
    """The sum of their `"seconds"` or `"cpu_seconds"`, or `None` if one of them is unknown."""
    values = [each[name] for each in sittings]
    return None if None in values else round(sum(values), 1)

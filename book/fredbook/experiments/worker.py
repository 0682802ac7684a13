"""A process that runs one job after another, so that PyTorch is imported only once.

It reads a job from each line of its input, and writes a line when that job has succeeded. A failure
ends the process, since it may have left the device or the memory in any state.
"""

import json
import os
import queue
import sys
import threading
from collections.abc import Iterable
from pathlib import Path

import torch

from fredbook.experiments.jobs import Task


def serve() -> None:
    """Work until the input is closed."""
    # The two pipes get new descriptors, so that nothing which a job runs can read or write them.
    requests = os.fdopen(os.dup(sys.stdin.fileno()))
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    waiting: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    while True:
        request = json.loads(waiting.get())
        _print_to(Path(request["log"]))
        torch.set_num_threads(request["threads"])
        Task(**request["task"])()
        print("done", file=answers, flush=True)


def _listen(requests: Iterable[str], waiting: "queue.SimpleQueue[str]") -> None:
    """The input closes when the parent ends, even if it is killed, and no worker outlives it."""
    for line in requests:
        waiting.put(line)
    os._exit(0)


def _print_to(log: Path) -> None:
    with log.open("a") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())


if __name__ == "__main__":
    serve()

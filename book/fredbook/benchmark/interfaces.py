"""The time of what users call: each command, the Python functions, and a run of papermill.

The data are generated, and every run takes very few steps, so the times show what a call costs
beside its steps and its teachers' training. A command's time includes starting Python and importing
PyTorch.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

import fredlib
from fredbook.benchmark.growth import write_arrays, write_folder
from fredlib.cli.flags import flag_of
from fredlib.runtime.settings import Json


class Kind(NamedTuple):
    """How to call fredlib on one kind of data."""

    options: Json
    export_ending: str


#: The steps of each distillation and of its teachers, and the epochs of each evaluation's network.
STEPS = 2
EPOCHS = 1
IMAGES = Kind({"steps": STEPS, "teacher_steps": STEPS}, ".npz")
TABLE = Kind({"steps": STEPS}, ".csv")
CLASSES = 10
#: How many small distillations `fredlib run` and a plain loop work through, and their options.
JOBS = 6
JOB: Json = {"data": "digits", "loss": "dm", "steps": 50, "width": 32}
LOOP = "import fredlib\nfor seed in range({jobs}): fredlib.distill(seed=seed, **{job})"

#: What was called, on which input, and a function that calls it.
Call = tuple[str, str, Callable[[], object]]


def time_interfaces(notebook: Path | None, brief: bool = False) -> list[Json]:
    """Each call's `seconds` on the clock and `cpu_seconds`, with its child processes.

    `notebook` is the one for papermill. If `brief`, only the functions are timed, on a small table.
    """
    with tempfile.TemporaryDirectory() as name:
        calls = _brief_calls(Path(name)) if brief else _all_calls(Path(name), notebook)
        return [{"call": call, "input": given, **_timed(work)} for call, given, work in calls]


def interface_rows(results: Json) -> list[dict[str, str]]:
    """The table of times."""
    return [
        {
            "Call": row["call"],
            "Input": row["input"],
            "Seconds": f"{row['seconds']:.2f}",
            "CPU seconds": f"{row['cpu_seconds']:.2f}",
        }
        for row in results["rows"]
    ]


def _brief_calls(folder: Path) -> Iterator[Call]:
    return _functions("200 rows of 8 columns", _write_table(folder, 200, 8), TABLE)


def _all_calls(folder: Path, notebook: Path | None) -> Iterator[Call]:
    """In order, since later calls read the files that earlier ones write."""
    small_images = "300 PNG files of 48 × 48"
    sources = {
        small_images: (write_folder(folder / "pictures", *_images(300, 48)), IMAGES),
        "30,000 images of 32 × 32": (write_arrays(folder, *_images(30_000, 32)), IMAGES),
        "500 rows of 12 columns": (_write_table(folder, 500, 12), TABLE),
        "100,000 rows of 40 columns": (_write_table(folder, 100_000, 40), TABLE),
    }
    python = partial(_python, folder)
    command = partial(python, "-m", "fredlib")

    # The first run on a machine compiles kernels and reads libraries from disk. It is not timed.
    small = fredlib.distill("digits", **IMAGES.options)
    fredlib.evaluate(small, "digits", networks=1, epochs=1)
    yield "import torch", "", partial(python, "-c", "import torch")
    yield "fredlib --help", "", partial(command, "--help")
    yield "fredlib distill --help", "", partial(command, "distill", "--help")

    for given, (source, kind) in sources.items():
        file = f"{source.stem}.safetensors"
        flags = [f"{flag_of(name)}={value}" for name, value in kind.options.items()]
        lines: dict[str, list[object]] = {
            "distill": [source, *flags, "--out", file],
            "evaluate": [file, source, "--networks", 1, "--epochs", EPOCHS],
            "info": [file],
            "export": [file, f"{source.stem}-export{kind.export_ending}"],
        }
        for name, arguments in lines.items():
            yield f"fredlib {name}", given, partial(command, name, *arguments)
        yield from _functions(given, source, kind)

    pictures, _ = sources[small_images]
    file = f"{pictures.stem}.safetensors"
    fredlib.load_distilled(folder / file).export(folder / "pair", "pt")
    yield "fredlib show", small_images, partial(command, "show", file)
    yield "fredlib merge", small_images, partial(command, "merge", file, file, "--out", "merged")
    yield "fredlib import", small_images, partial(command, "import", "pair", "--out", "imported")

    given = f"{JOBS} runs of {JOB['steps']} steps on digits"
    jobs = json.dumps([{"kind": "distillation", "seed": seed, **JOB} for seed in range(JOBS)])
    yield "fredlib run", given, partial(command, "run", jobs)
    yield "A loop in Python", given, partial(python, "-c", LOOP.format(jobs=JOBS, job=JOB))

    if notebook is not None:
        parameters = ["-p", "profile", "quick", "-p", "data", pictures]
        papermill = partial(python, "-m", "papermill", notebook, "executed.ipynb", *parameters)
        yield "papermill distill.ipynb", f"{small_images}, quick profile", papermill


def _functions(given: str, source: Path, kind: Kind) -> Iterator[Call]:
    """The same work from Python, on data that are loaded once."""
    made: dict[str, Any] = {}
    file = source.with_name(f"{source.stem}-python.safetensors")

    def load_dataset() -> None:
        made["data"] = fredlib.load_dataset(source)

    def distill() -> None:
        made["small"] = fredlib.distill(made["data"], **kind.options)

    def evaluate() -> None:
        fredlib.evaluate(made["small"], made["data"], networks=1, epochs=EPOCHS)

    def save_load_and_export() -> None:
        made["small"].save(file)
        fredlib.load_distilled(file).export(file.with_suffix(kind.export_ending))

    yield "load_dataset()", given, load_dataset
    yield "distill()", given, distill
    yield "evaluate()", given, evaluate
    yield "save(), load_distilled(), export()", given, save_load_and_export


def _timed(work: Callable[[], object]) -> Json:
    began = time.perf_counter()
    cpu_before = _cpu_seconds()
    work()
    return {
        "seconds": round(time.perf_counter() - began, 2),
        "cpu_seconds": round(_cpu_seconds() - cpu_before, 2),
    }


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _python(folder: Path, *arguments: object) -> None:
    """Run Python in `folder`, on the CPU, with this process's threads and none of its records."""
    variables = {
        "FREDLIB_DEVICE": "cpu",
        "FREDLIB_RECORDS": "local",
        "FREDLIB_RESULTS": str(folder / "results"),
        "FREDLIB_RUNS": str(folder / "runs"),
        "OMP_NUM_THREADS": str(torch.get_num_threads()),
    }
    command = [sys.executable, *map(str, arguments)]
    ran = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    if ran.returncode:
        raise fredlib.FredlibError(f"{' '.join(command)} failed:\n{ran.stdout}{ran.stderr}")


def _images(count: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """uint8 (count, side, side, 3) and their classes: a coarse pattern for each, under noise."""
    random = np.random.default_rng(0)
    y = np.arange(count) % CLASSES
    patterns = random.integers(0, 128, (CLASSES, 4, 4, 3), np.uint8)
    patterns = patterns.repeat(side // 4, axis=1).repeat(side // 4, axis=2)
    return patterns[y] + random.integers(0, 128, (count, side, side, 3), np.uint8), y


def _write_table(folder: Path, rows: int, columns: int) -> Path:
    """Measurements that shift with the class, a count, a category and three classes."""
    random = np.random.default_rng(0)
    y = random.integers(0, 3, rows)
    shifts = random.normal(0, 0.5, (3, columns - 3))
    frame = pd.DataFrame(shifts[y] + random.normal(size=(rows, columns - 3))).add_prefix("x")
    frame["visits"] = random.poisson(2 + y)
    frame["region"] = random.choice(["north", "south", "east"], rows)
    frame["outcome"] = np.array(["low", "middle", "high"])[y]
    path = folder / f"table-{rows}.csv"
    frame.to_csv(path, index=False, float_format="%.3f")
    return path

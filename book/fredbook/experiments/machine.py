"""Experiments about the machine: its speed, and whether the engine is right on its GPU."""

import dataclasses
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from fredbook.benchmark import run_benchmark
from fredbook.benchmark.operations import count_step
from fredbook.benchmark.release import time_against
from fredbook.experiments.provenance import checkout
from fredbook.experiments.records import Experiment, Workspace
from fredbook.experiments.trials import Distillation
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json


class _Measurement(Experiment):
    """An experiment whose key is its arguments alone."""

    def settings(self) -> Json:
        return self.arguments() | {"revision": 1}

    def label(self) -> str:
        return str(self.arguments().get("device", self.kind))


@dataclass
class Benchmark(_Measurement):
    """What `make bench` measures, on `device`.

    `needs_bfloat16` refuses a device without it, so that the book can hold a record of each kind.
    """

    kind = "benchmark"
    device: str = "cpu"
    brief: bool = False
    needs_bfloat16: bool = False

    def arguments(self) -> Json:
        demand = {"needs_bfloat16": True} if self.needs_bfloat16 else {}
        return {"device": self.device, "brief": self.brief, **demand}

    def run(self, workspace: Workspace) -> Json:
        if self.needs_bfloat16 and not Hardware(device=self.device).uses_bfloat16():
            raise FredlibError(f"this benchmark needs bfloat16, which this {self.device} lacks")
        return run_benchmark(self.device, self.brief)


@dataclass
class StepCosts(_Measurement):
    """The losses that `Benchmark` leaves out, and how a step grows. `brief` takes small sizes."""

    kind = "step-costs"
    device: str = "cpu"
    brief: bool = False

    def arguments(self) -> Json:
        return {"device": self.device, "brief": self.brief}

    def run(self, workspace: Workspace) -> Json:
        from fredbook.benchmark import cases, measure, sweeps  # they need a Unix

        if self.brief:
            timed = sweeps.time_steps(self.device, {"classes": [2]})
            return {"seconds": {}, "steps": timed, "memory": []}
        return measure.time_engines(list(cases.OTHER_LOSSES), self.device) | {
            "steps": sweeps.time_steps(self.device, sweeps.SWEEPS),
            "memory": sweeps.weigh_unrolls(self.device, sweeps.UNROLLS),
        }


@dataclass
class DecodingCosts(_Measurement):
    """Each parameterization's time to decode on a CPU, and the inverse DCT's, by image side."""

    kind = "decoding-costs"
    on_cpu = True
    brief: bool = False

    def arguments(self) -> Json:
        return {"brief": self.brief}

    def run(self, workspace: Workspace) -> Json:
        from fredbook.benchmark import decoding  # it needs a Unix

        sides = (8, 16) if self.brief else (32, 64, 128)
        longer = (128, 256) if self.brief else (*sides, 256, 512, 1024)
        return {"sets": decoding.time_decoding(sides), "dct": decoding.time_inverse_dct(longer)}


@dataclass
class StepTimes(_Measurement):
    """The seconds that each of these `Distillation`s takes to set up, and then for one step.

    `runs` maps a name to its arguments. TM's set-up includes training its experts, which is timed
    on a few batches and scaled to all of them.
    """

    kind = "step-times"
    on_cpu = True
    runs: Json

    def arguments(self) -> Json:
        return {"runs": self.runs}

    def run(self, workspace: Workspace) -> Json:
        from fredbook.benchmark.sweeps import time_run  # it needs a Unix

        runs = {name: Distillation(**arguments) for name, arguments in self.runs.items()}
        return {name: time_run(run.plan, run.dataset(workspace)) for name, run in runs.items()}


@dataclass
class Growth(_Measurement):
    """Time and memory for each kind of source, at these counts of examples."""

    kind = "growth"
    on_cpu = True
    counts: Sequence[int] = (60_000, 600_000)

    def arguments(self) -> Json:
        return {"counts": list(self.counts)}

    def run(self, workspace: Workspace) -> Json:
        from fredbook.benchmark.growth import STEPS, measure_growth  # it needs a Unix

        return {"steps": STEPS, "rows": measure_growth(self.counts)}


@dataclass
class Interfaces(_Measurement):
    """The time of each command and function, and of papermill, on small and large inputs."""

    kind = "interfaces"
    on_cpu = True
    brief: bool = False

    def arguments(self) -> Json:
        return {"brief": self.brief}

    def run(self, workspace: Workspace) -> Json:
        from fredbook.benchmark import interfaces  # it needs a Unix

        root = checkout()
        notebook = None if root is None else root / "notebooks" / "distill.ipynb"
        rows = interfaces.time_interfaces(notebook, self.brief)
        return {"steps": interfaces.STEPS, "epochs": interfaces.EPOCHS, "rows": rows}


@dataclass
class AgainstRelease(_Measurement):
    """The CPU engine against that of `commit`. `avx2` holds both to AVX2 and float32."""

    kind = "against-release"
    on_cpu = True
    commit: str
    avx2: bool = False
    rounds: int = 3

    def arguments(self) -> Json:
        return dataclasses.asdict(self)

    def run(self, workspace: Workspace) -> Json:
        if (root := checkout()) is None:
            raise FredlibError("timing an earlier commit needs a clone of the project")
        return time_against(root, self.commit, self.avx2, self.rounds)


@dataclass
class Operations(_Measurement):
    """What a step of each of these runs would ask of a GPU, under each engine. It needs no GPU."""

    kind = "operations"
    on_cpu = True
    runs: Json
    shape: Sequence[int] = (1, 28, 28)
    engines: Sequence[str] = ("plain", "fast")

    def arguments(self) -> Json:
        return {"runs": self.runs, "shape": list(self.shape), "engines": list(self.engines)}

    def run(self, workspace: Workspace) -> Json:
        def counted(options: Json, engine: str) -> Json:
            return dataclasses.asdict(count_step(options, tuple(self.shape), engine=engine))

        return {n: {e: counted(run, e) for e in self.engines} for n, run in self.runs.items()}


class CudaTests(_Measurement):
    """The checkout's tests of the CUDA path. It has a record only if they ran and passed."""

    kind = "cuda-tests"

    def arguments(self) -> Json:
        return {}

    def run(self, workspace: Workspace) -> Json:
        files = ["tests/test_cuda.py", "tests/networks/test_triton.py"]
        command = [sys.executable, "-m", "pytest", "-q", "-k", "not interpreted", *files]
        outcome = subprocess.run(command, cwd=checkout(), capture_output=True, text=True)
        summary = "".join(outcome.stdout.splitlines()[-1:])
        if outcome.returncode or "skipped" in summary:
            raise FredlibError(f"the CUDA tests did not pass:\n{outcome.stdout}{outcome.stderr}")
        return {"summary": summary}

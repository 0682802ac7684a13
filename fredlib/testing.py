"""The contract that every loss and parameterization must keep. Call these from your own tests.

Each check raises an `AssertionError` that says which promise is broken. They use small generated
images and take a few seconds. `options` are those of `distill`.
"""

import math
import tempfile
from pathlib import Path
from typing import Any

import torch

from fredlib.data import Dataset, load_dataset
from fredlib.distillation import distill, pose_problem, start_loop
from fredlib.distillation.loop import Loop
from fredlib.distillation.plan import Plan
from fredlib.distilled import load_distilled
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import seeded, stream
from fredlib.runtime.settings import Json

CLASSES, STEPS = 3, 4


def check_parameterization(name: str, shape: tuple[int, ...] = (3, 8, 8), **options: Any) -> None:
    """It keeps its budget, groups its examples by class, and passes the checks of a run."""
    usual: Json = {"parameterization": name, "loss": "dm", "ipc": 5, "width": 8}
    options = usual | options
    data = _patterns(shape)
    small = distill(data, steps=0, **options)
    x, y = small.decode()
    budget = small.parameterization.layout.budget(options["ipc"])
    assert small.numbers() <= budget, f"it stores {small.numbers()} numbers in a budget of {budget}"
    assert x.shape[1:] == shape, f"it decodes to {tuple(x.shape[1:])}, not {shape}"
    in_order = torch.arange(CLASSES).repeat_interleave(len(x) // CLASSES)
    assert torch.equal(y, in_order), "its examples are not equally many of each class, in order"
    _check_run(data, options)


def check_loss(name: str, shape: tuple[int, ...] = (3, 8, 8), **options: Any) -> None:
    """It moves stored pixels, and passes the checks of a run."""
    _check_run(_patterns(shape), {"parameterization": "pixels", "loss": name, "width": 8} | options)


def _check_run(data: Dataset, options: Json) -> None:
    """A run learns, depends on its seed alone, resumes exactly, and its file decodes by itself."""
    start = distill(data, steps=0, device="cpu", **options)
    with seeded(1):
        small = distill(data, steps=STEPS, device="cpu", **options)
    assert all(map(math.isfinite, small.losses)), "the loss is not finite"
    assert not torch.equal(start.decode()[0], small.decode()[0]), "the examples do not move"

    plan = Plan.from_options(options | {"steps": STEPS})

    def new_loop() -> Loop:
        return start_loop(plan, pose_problem(plan, data, Hardware.of("cpu")))

    def losses_after(loop: Loop, steps: int) -> list[float]:
        for _ in range(steps):
            loop.step(STEPS)
        loop.check()
        return loop.losses

    with seeded(2):
        first = new_loop()
        assert losses_after(first, 2) == small.losses[:2], (
            "the same seed gives another run; draw from problem.stream, not from global state"
        )
        second = new_loop()
        second.load_state(first.state())
        assert losses_after(second, STEPS - 2) == small.losses, (
            "a resumed run differs; keep whatever one step leaves for the next in self.state"
        )
    with tempfile.TemporaryDirectory() as folder:
        small.save(Path(folder) / "set")
        loaded = load_distilled(Path(folder) / "set")
    assert torch.equal(loaded.decode()[0], small.decode()[0]), "its file decodes to other examples"


def _patterns(shape: tuple[int, ...]) -> Dataset:
    """Each class is one random pattern, plus noise."""
    generator = stream("contract")
    y = torch.arange(24 * CLASSES) % CLASSES
    x = torch.randn(CLASSES, *shape, generator=generator)[y]
    x = x + torch.randn(x.shape, generator=generator)
    return load_dataset(((x, y), (x, y)))

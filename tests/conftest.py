import os

import numpy as np
import pytest
import torch
from hypothesis import settings

import fredlib
from fredlib.distillation import pose_problem
from fredlib.distillation.plan import Plan
from fredlib.runtime.hardware import Hardware

os.environ["FREDLIB_DEVICE"] = "cpu"  # no result of a test depends on whether there is a GPU
settings.register_profile(
    "fredlib", derandomize=True, deadline=None, max_examples=25, database=None
)
settings.load_profile("fredlib")


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """No test reads the user's data or writes outside its own folders."""
    root = tmp_path_factory.mktemp("folders")
    monkeypatch.setenv("FREDLIB_DATA", str(root / "data"))
    monkeypatch.setenv("FREDLIB_RUNS", str(root / "runs"))
    monkeypatch.delenv("FREDLIB_RECORDS", raising=False)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def toy():
    """Makes small data sets in which each class is a fixed smooth pattern plus noise."""

    def make(shape=(1, 8, 8), sizes=(24, 24, 24), seed=0):
        generator = np.random.default_rng(seed)
        grid = np.stack(np.meshgrid(*[np.linspace(0, 1, n) for n in shape], indexing="ij"), -1)
        patterns = np.stack([np.sin(grid @ generator.normal(0, 6, len(shape))) for _ in sizes])

        def split(counts):
            y = np.repeat(np.arange(len(counts)), counts)
            x = 0.5 + 0.2 * patterns[y] + generator.normal(0, 0.2, (len(y), *shape))
            return x.astype(np.float32), y

        return fredlib.load_dataset((split(sizes), split([10] * len(sizes))))

    return make


@pytest.fixture(scope="session")
def posed():
    """Makes the (plan, problem) that `distill` would."""

    def make(data, engine="float32", device="cpu", **options):
        plan = Plan.from_options(options)
        return plan, pose_problem(plan, data, Hardware(device=device, engine=engine))

    return make


@pytest.fixture(scope="session")
def tiny():
    """Options that make a step of each image loss take milliseconds."""
    common = {"width": 32, "depth": 2}
    return {
        "dm": {**common, "loss": "dm", "real_batch": 8},
        "dc": {**common, "loss": "dc", "real_batch": 8, "outer_steps": 2, "inner_epochs": 1},
        "tm": {**common, "loss": "tm", "unroll": 2, "experts": 2, "step_size_lr": 1e-5},
        "bptt": {**common, "loss": "bptt", "unroll": 2, "real_batch": 8},
        "cafe": {**common, "loss": "cafe", "real_batch": 8, "inner_steps": 1},
        "gp": {**common, "loss": "gp", "real_batch": 48, "lifetime": 4},
        "portable": {**common, "loss": "portable", "real_batch": 48, "parameterization": "pixels"},
        "compact": {
            **common,
            "loss": "compact",
            "teacher_steps": 3,
            "real_batch": 400,
            "centres": 8,
            "parameterization": "pixels",
        },
        "everyday": {**common, "loss": "everyday", "teacher_steps": 3, "real_batch": 8},
        "probe": {"loss": "probe", "backbone": torch.nn.AvgPool2d(2), "parameterization": "pixels"},
    }

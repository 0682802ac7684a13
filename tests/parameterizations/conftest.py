import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import fredlib
from fredlib.distillation import pose_problem, start_loop
from fredlib.distillation.plan import Plan
from fredlib.runtime.hardware import Hardware


@pytest.fixture(scope="session")
def blobs():
    """blobs(shape): smooth examples scattered around one smooth pattern per class."""

    def make(shape, classes=10, per_class=24):
        rng, y = np.random.default_rng(0), np.arange(classes * per_class) % classes

        def smooth(count):
            return gaussian_filter(rng.normal(size=(count, *shape)), (0, 0, *[1] * len(shape[1:])))

        x = smooth(classes)[y] + smooth(len(y))
        return fredlib.load_dataset(((x, y), (x[:classes], y[:classes])))

    return make


@pytest.fixture(scope="session")
def loop_for():
    """loop_for(data, parameterization, **options): the loop before its first step."""

    def make(data, parameterization, **options):
        usual = {"parameterization": parameterization, "loss": "dm", "width": 8}
        plan = Plan.from_options(usual | options)
        return start_loop(plan, pose_problem(plan, data, Hardware.of("cpu", "plain")))

    return make

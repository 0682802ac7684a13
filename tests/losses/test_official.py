"""Three updates of DC, DM and TM equal those of FreD's official scripts (sdh0818/FreD, 9f35a7a).

The figures are what their `main` functions gave for this data, with our starting images, networks
and expert put in place of their own draws. Batches hold a whole class or the whole set, and nothing
is augmented, so no other draw matters. The masks, the DCT and the optimisers were their own.
"""

import numpy as np
import pytest
import torch

import fredlib

SHARED = {"ipc": 2, "k": 128, "width": 32, "augment": "none", "optimizer": "sgd"}
SHARED |= {"transform": "dct-unnormalised", "mask": "variance-few"}
OPTIONS = {
    "dc": {"real_batch": 6, "lr": 10},
    "dm": {"real_batch": 6, "lr": 1000},
    "tm": {"unroll": 3, "experts": 1, "max_start": 1, "expert_epochs": 2, "lr": 1e5},
}
# loss: the `summary` of the three updates, and then the step size for training on the set
OFFICIAL = {
    "dc": [0.1717737, 0.05180867, -0.1050768, -0.04468076, -0.2041603, 0.01],
    "dm": [4.420936, 3.954741, 4.309023, 0.1573394, -3.008161, 0.01],
    "tm": [21.40307, 13.09704, 16.16905, 17.19023, -4.239686, 0.008993807],
}


def real_data():
    rng, y = np.random.default_rng(0), np.arange(60) % 10
    x = (rng.normal(size=(10, 3, 16, 16))[y] + rng.normal(size=(60, 3, 16, 16))).astype(np.float32)
    return fredlib.load_dataset(((x, y), (x, y)))


def summary(start, end):
    """The length of the images' change, and its components along four fixed directions."""
    change = (end - start).flatten().double()
    directions = torch.from_numpy(np.random.default_rng(1).normal(size=(4, len(change))))
    return [float(change.norm()), *(directions @ change).tolist()]


@pytest.mark.parametrize("engine", ["plain", "float32"])
@pytest.mark.parametrize("loss", OPTIONS)
def test_three_updates_equal_the_official_ones(loss, engine):
    options = SHARED | OPTIONS[loss] | {"loss": loss, "engine": engine}
    start, end = (fredlib.distill(real_data(), steps=steps, **options) for steps in (0, 3))
    found = summary(start.decode(normalised=True)[0], end.decode(normalised=True)[0])
    *expected, step_size = OFFICIAL[loss]
    # A rounding error that switches one ReLU moves the result by a few thousandths.
    assert found == pytest.approx(expected, abs=1e-2 * expected[0])
    assert end.recipe["lr"] == pytest.approx(step_size, rel=1e-5)

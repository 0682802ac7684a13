"""Any file goes on from where it ended, with its own settings."""

import numpy as np
import pandas as pd
import pytest
import torch

import fredlib
from fredlib import FredlibError

DM = {"loss": "dm", "width": 8, "depth": 2, "real_batch": 4}
IMAGES = {
    **{
        form: DM | {"parameterization": form, "ipc": 5}
        for form in ("pixels", "packed", "pca", "idc", "haba", "addressing")
    },
    "frequency": DM | {"k": 8, "mask": "random", "seed": 3, "zca": True},
    "bits": DM | {"k": 16, "bits": 4, "ipc": 8},
    "default": {"teacher_steps": 2, "width": 8},
    "herding": DM | {"parameterization": "pixels", "init": "herding"},
    "sgd": DM | {"parameterization": "pixels", "optimizer": "sgd", "lr": 0.5},
    "kip": {"loss": "kip", "parameterization": "pixels", "points": 6},
    "elbo": {"loss": "elbo", "points": 7},
}
TABLES = {
    "default": {"label_column": "kind"},
    "elbo": {"label_column": "kind", "loss": "elbo", "points": 5},
    "regression": {"label_column": "mass", "regression": True, "loss": "elbo", "points": 5},
}


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    columns = {"mass": random.normal(size=90), "kind": ["p", "q", "r"] * 30}
    return pd.DataFrame(columns | {"hertz": 9_192_631_000 + random.normal(0, 9, 90)})


def check_goes_on(data, options):
    earlier = fredlib.distill(data, steps=2, **options)
    later = fredlib.distill(data, start_from=earlier, steps=0)
    x, again = (each.decode(normalised=True)[0].flatten(1) for each in (earlier, later))
    assert len(again) == len(x)
    assert (x[:, None] - again).abs().amax(2).amin(1).max() < 1e-3
    own = {"steps": 0, "started_from": earlier.checksum[:12]}
    assert later.settings == earlier.settings | own


@pytest.mark.parametrize("name", IMAGES)
def test_images(toy, name):
    check_goes_on(toy(), IMAGES[name])


@pytest.mark.parametrize("name", TABLES)
def test_tables(table, name):
    check_goes_on(table, TABLES[name])


def test_a_file_of_a_given_size_keeps_it(toy):
    earlier = fredlib.distill(toy(), bytes=2500, steps=2, **DM)
    assert len(fredlib.distill(toy(), start_from=earlier, steps=2).to_bytes()) <= 2500


def test_what_is_named_replaces_the_files_settings(toy):
    earlier = fredlib.distill(toy(), "packed", images=3, steps=0, lr=0.3, **DM)
    later = fredlib.distill(toy(), loss="dc", k=8, start_from=earlier, steps=0).settings
    assert (later["parameterization"], later["loss"]) == ("frequency", "dc")
    assert later["real_batch"] != 4 and later["lr"] != 0.3
    larger = fredlib.distill(toy(), ipc=2, start_from=earlier, steps=0).settings
    assert larger["images"] > 3 and larger["real_batch"] == 4


def test_a_module_must_be_given_again(toy):
    backbone = torch.nn.AvgPool2d(2)
    earlier = fredlib.distill(toy(), backbone=backbone, steps=0)
    with pytest.raises(FredlibError, match="your own backbone"):
        fredlib.distill(toy(), start_from=earlier, steps=0)
    fredlib.distill(toy(), start_from=earlier, backbone=backbone, steps=1)


def test_rows_go_on_under_another_loss(table):
    earlier = fredlib.distill(table, label_column="kind", steps=0)
    assert fredlib.distill(table, loss="dm", start_from=earlier, steps=1).form == "pixels"


def test_other_columns_are_refused(table):
    earlier = fredlib.distill(table, label_column="kind", steps=0)
    with pytest.raises(FredlibError, match="other columns"):
        fredlib.distill(table.rename(columns={"mass": "age"}), start_from=earlier, steps=0)

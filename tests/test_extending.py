"""A method from outside the tree, exactly as the guide gives it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import fredlib
from fredbook.experiments import Distillation, Records, distilled_set
from fredlib.losses import LOSSES
from fredlib.losses.dm import DistributionMatching
from fredlib.parameterizations import PARAMETERIZATIONS
from fredlib.testing import check_loss, check_parameterization

PAGE = (Path(__file__).parents[1] / "book" / "guide" / "extending.md").read_text()
LOSS, PARAMETERIZATION, CHECKS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def forget_added_methods():
    before = dict(LOSSES), dict(PARAMETERIZATIONS)
    yield
    for registry, kept in zip((LOSSES, PARAMETERIZATIONS), before, strict=True):
        registry.clear()
        registry.update(kept)


def test_the_guides_methods_keep_the_contract_compose_and_have_records():
    for source in (LOSS, PARAMETERIZATION, CHECKS):
        exec(source, {"__name__": __name__})
    options = {"steps": 20, "width": 32, "augment": "none", "spread_weight": 2}
    record = Records()(Distillation("digits", parameterization="grey", loss="moments", **options))
    losses = distilled_set(record).losses
    assert record.settings["spread_weight"] == 2 and sum(losses[-5:]) < sum(losses[:5])


def test_an_entry_point_gives_flags_and_a_broken_one_is_named(tmp_path):
    (tmp_path / "moments.py").write_text(f"from __future__ import annotations\n{LOSS}")
    (info := tmp_path / "moments-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: moments\nVersion: 1\n")
    entries = "[fredlib.methods]\nmoments = moments:MomentMatching\nlost = nowhere:Lost\n"
    (info / "entry_points.txt").write_text(entries)
    flags = "distill digits --out x --loss moments --spread-weight 2 --steps 1 --width 8"
    done = subprocess.run(
        [sys.executable, "-m", "fredlib", *flags.split()],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "lost (nowhere:Lost) is left out" in done.stderr
    assert json.dumps(fredlib.load_distilled(tmp_path / "x").settings["spread_weight"]) == "2.0"


class GlobalNoise(DistributionMatching):
    def __call__(self, x, y, step):
        return super().__call__(x + torch.randn_like(x), y, step)


class Forgetful(DistributionMatching):
    calls = 0

    def __call__(self, x, y, step):
        self.calls += 1
        return self.calls * super().__call__(x, y, step)


class Greedy(PARAMETERIZATIONS["pixels"]):
    def numbers(self):
        return 2 * super().numbers()


@pytest.mark.parametrize(
    ("method", "check", "message"),
    [
        (GlobalNoise, check_loss, "global state"),
        (Forgetful, check_loss, "self.state"),
        (Greedy, check_parameterization, "budget"),
    ],
)
def test_the_contract_catches_a_faulty_method(method, check, message):
    fredlib.register("faulty", method)
    with pytest.raises(AssertionError, match=message):
        check("faulty")


@pytest.mark.parametrize(("name", "method"), [("dm", Forgetful), ("A b", Greedy), ("mine", int)])
def test_a_bad_registration_is_refused(name, method):
    with pytest.raises(fredlib.FredlibError):
        fredlib.register(name, method)


@pytest.mark.parametrize("name", [name for name in LOSSES if name != "table"])
def test_every_built_in_loss_keeps_the_contract(name, tiny):
    options = {key: value for key, value in tiny.get(name, {}).items() if key != "loss"}
    check_loss(name, **options)


@pytest.mark.parametrize("name", [name for name in PARAMETERIZATIONS if name != "rows"])
def test_every_built_in_parameterization_keeps_the_contract(name):
    generator = torch.nn.Sequential(torch.nn.Linear(4, 192), torch.nn.Unflatten(1, (3, 8, 8)))
    check_parameterization(
        name, **{"generator": generator, "code_size": 4} if name == "latent" else {}
    )

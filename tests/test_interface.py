"""The names, flags and notebook parameters that the user docs offer are all there."""

import importlib
import importlib.util
import json
from pathlib import Path

import nbformat
import pytest

import fredlib
from fredlib.cli.parser import build_parsers

ROOT = Path(__file__).parents[1]
RELEASED = json.loads((ROOT / "tests" / "fixtures" / "released-interface.json").read_text())


#: The names that the guide uses, beside `fredlib.__all__`.
DOCUMENTED = """
    testing.check_loss testing.check_parameterization transforms.make_transform transforms.Transform
    masks.choose_mask augment.Augmentation losses.Loss losses.base.Loss losses.base.LossSettings
    losses.base.real_batch_setting parameterizations.Parameterization problem.Problem
    problem.selection.starting_examples networks.Network runtime.settings.setting
    runtime.processes.together runtime.processes.is_first data.corrupted data.named.Source
    distillation.presets.presets distillation.privacy.distill_privately
    distillation.table9.load_table9 gp.kernels.make_kernel gp.kernels.scaled_kernel
    gp.prediction.Prediction gp.autoencoder.train_autoencoder bounds.points_for_kl
"""


@pytest.mark.parametrize("name", [*fredlib.__all__, *DOCUMENTED.split()])
def test_every_documented_name_is_still_there(name):
    module, _, attribute = f"fredlib.{name}".rpartition(".")
    assert hasattr(importlib.import_module(module), attribute)


def test_every_flag_is_still_there():
    parsers = build_parsers()
    for command, flags in RELEASED["flags"].items():
        assert set(flags) <= set(parsers[command]._option_string_actions)


@pytest.mark.parametrize("name", RELEASED["notebooks"])
def test_every_notebook_parameter_is_still_there(name):
    cells = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4).cells
    (cell,) = (cell for cell in cells if "parameters" in cell.metadata.get("tags", []))
    exec(cell.source, declared := {})
    assert set(RELEASED["notebooks"][name]) <= declared.keys()

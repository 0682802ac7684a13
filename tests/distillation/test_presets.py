import dataclasses
import math
import re
from pathlib import Path

import numpy as np
import pytest

import fredlib
from fredbook.experiments import Distillation
from fredlib import FredlibError
from fredlib.cli import main
from fredlib.data import SOURCES
from fredlib.distillation.plan import Plan
from fredlib.distillation.presets import find_preset, presets
from fredlib.parameterizations.frequency import images_per_class

PAPER = {"parameterization": "frequency", "transform": "dct-unnormalised", "mask": "variance-few"}


def expanded(preset, **options):
    return Plan.from_options({"preset": preset, **options}).as_json()


def test_every_row_is_a_plan_that_decodes_to_the_printed_increment():
    assert len(presets()) == 36
    for name, preset in presets().items():
        plan, row = expanded(name), preset.printed
        assert plan.items() >= (PAPER | {"optimizer": "sgd", "lr": row.lr_frequency}).items()
        count = images_per_class(math.prod(row.shape[1:]), plan["ipc"], plan["k"])
        assert count == math.floor(row.ipc * row.increment)
        for source in preset.sources:
            assert source in SOURCES
            assert find_preset(source, row.loss, row.ipc, plan.get("size")) is preset


# From the scripts and hyper_params.py of the official code, not from the table.
@pytest.mark.parametrize(
    ("name", "official"),
    [
        ("cifar10-dc-2", {"k": 32, "lr": 1e3, "steps": 1000, "augment": "none", "real_batch": 256}),
        ("cifar10-dm-2", {"k": 64, "lr": 1e6, "steps": 20_000, "real_batch": 256}),
        ("cifar10-tm-1", {"k": 64, "lr": 1e8, "steps": 15_000, "unroll": 50, "experts": 100}),
        (
            "svhn-tm-50",
            {"max_start": 40, "expert_epochs": 2, "step_size": 1e-3, "step_size_lr": 1e-5},
        ),
        ("mnist-3d-dm-1", {"k": 512, "lr": 1e6, "steps": 1000}),
        ("imagenet-subset-128-dc-1", {"k": 2048, "lr": 1e5, "steps": 1000, "augment": None}),
        ("imagenet-subset-128-dm-1", {"k": 2048, "lr": 1e6, "steps": 1000}),
        ("cifar10-dc-11", {"steps": 1000 * 10}),
        ("cifar10-dc-51", {"steps": 1000 * 50}),
    ],
)
def test_agrees_with_the_official_code(name, official):
    assert {key: expanded(name).get(key) for key in official} == official


def test_errata_are_applied_and_noted():
    noted = [name for name, preset in presets().items() if preset.note]
    cifar100 = [f"cifar100-tm-{ipc}" for ipc in (1, 10, 50)]
    assert noted == [*cifar100, "tiny-imagenet-tm-10", "tiny-imagenet-tm-50"]
    assert (presets()[noted[-1]].printed.k, expanded(noted[-1])["k"]) == (3840, 1280)


def test_explicit_options_win_and_none_does_not():
    ours = expanded("cifar10-tm-1", k=16, lr=5.0, experts=3, steps=None, unroll=None)
    assert ours == expanded("cifar10-tm-1") | {"k": 16, "lr": 5.0, "experts": 3}
    assert "steps" not in expanded("cifar10-tm-1", minutes=5)
    assert expanded("cifar10-dc-2", ipc=20)["steps"] == 20_000


@pytest.mark.parametrize("rival", ["pixels", "idc", "haba", "addressing", "pca", "downsampled"])
def test_a_rival_keeps_the_schedule_but_not_freds_rate(rival):
    plan = expanded("cifar10-tm-2", parameterization=rival)
    kept = {"ipc": 2, "steps": 15_000, "unroll": 50, "synthetic_batch": 160, "optimizer": "adam"}
    assert plan.items() >= kept.items() and not {"k", "mask", "lr"} & set(plan)
    assert expanded("cifar10-tm-2", parameterization=rival, lr=100)["optimizer"] == "sgd"


@pytest.mark.parametrize("change", [{"transform": "dct"}, {"optimizer": "adam"}, {"loss": "dm"}])
def test_the_printed_rate_goes_with_what_it_was_tuned_for(change):
    plan = expanded("cifar10-tm-1", **change)
    assert (plan["optimizer"], plan["k"], plan.get("lr")) == ("adam", 64, None)


def test_a_preset_has_the_record_of_its_written_out_options():
    named = Distillation("imagenet-a", preset="imagenet-subset-256-dc-1")
    found = Distillation("imagenet-a", preset="paper", loss="dc", size=256)
    typed = Distillation("imagenet-a", **presets()["imagenet-subset-256-dc-1"].options())
    assert named.name() == found.name() == typed.name()
    assert Distillation("imagenet-a", preset="paper", loss="dc").name() != named.name()


def test_paper_reads_the_size_of_a_loaded_subset():
    data = fredlib.load_dataset((np.zeros((4, 3, 256, 256), np.uint8), np.arange(4) // 2))
    data = dataclasses.replace(data, name="imagenet-a")
    assert Plan.from_options({"preset": "paper", "loss": "dc"}, data).as_json()["k"] == 8192


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("cifar10", {"preset": "cifar10-tm1"}, "did you mean 'cifar10-tm-1'"),
        ("cifar10", {"presets": "paper"}, "did you mean 'preset'"),
        ("svhn", {"preset": "paper", "ipc": 3}, "no row .* svhn-tm-1, svhn-tm-10, svhn-tm-50$"),
        ({}, {"preset": "paper"}, "needs a named data set"),
        ("cifar10", {"preset": "cifar10-dc-2", "ipc": "two"}, "ipc must be a whole number"),
        ("cifar10", {"preset": "paper", "parameterization": "idc", "k": 4}, "k is a setting of"),
    ],
)
def test_refusals(data, options, cause):
    with pytest.raises(FredlibError, match=cause):
        fredlib.distill(data, **options)


def test_runs_from_python_and_the_command_line(tmp_path, monkeypatch):
    monkeypatch.setenv("FREDLIB_DATA", str(tmp_path))
    sample = fredlib.load_dataset("fashion-mnist-sample").test
    x, y = sample.x[:200].numpy(), sample.y[:200].numpy()
    np.savez(tmp_path / "fashion-mnist.npz", x_train=x, y_train=y, x_test=x, y_test=y)
    brief = {"steps": 1, "width": 4, "experts": 1, "unroll": 2, "max_start": 1}
    small = fredlib.distill("fashion-mnist", preset="fashion-mnist-tm-1", **brief)
    assert (len(small.decode()[1]), small.numbers(), small.settings["lr"]) == (160, 7840, 1e6)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in brief.items()]
    out = tmp_path / "set"
    assert main(["distill", "fashion-mnist", "--preset", "paper", "--out", str(out), *flags]) == 0
    assert out.read_bytes() == small.to_bytes()


def test_the_guide_lists_each_preset_with_its_settings():
    page = (Path(__file__).parents[2] / "book" / "guide" / "presets.md").read_text()
    rows = re.findall(
        r"^\| `(\S+)` \| ([\d,]+) \| [\d,]+ \| (\S+) \| ([\d,]+) \| \S+ \|", page, re.M
    )
    listed = {name: [float(cell.replace(",", "")) for cell in cells] for name, *cells in rows}
    assert listed == {n: [expanded(n)[key] for key in ("k", "lr", "steps")] for n in presets()}

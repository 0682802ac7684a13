import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from scipy import stats

import fredlib
from fredbook.bench import bench, outputs
from fredlib import FredlibError
from fredlib.cli import main

SMALL = {
    "seeds": 2,
    "steps": 2,
    "width": 8,
    "depth": 1,
    "networks": 1,
    "epochs": 12,
    "protocol": "quick",
}


def test_every_figure_is_one_that_distill_and_evaluate_give(capsys, monkeypatch):
    found = bench("digits", "dm,kip", parameterizations="pixels", ipc=2, **SMALL)
    assert "Estimated cost" in capsys.readouterr().out and not found.failures
    rows = {row.name: row for row in found.rows}

    def scores(loss, steps):
        sets = [
            fredlib.distill(
                "digits", "pixels", loss, ipc=2, steps=steps, width=8, depth=1, seed=seed
            )
            for seed in range(2)
        ]
        return [fredlib.evaluate(each, "digits", networks=1, epochs=12).mean for each in sets]

    ours, random, dm = scores("dm", 2), scores("dm", 0), rows["dm, pixels"]
    assert dm.scores.accuracies == pytest.approx(ours)
    interval = stats.ttest_1samp(ours, 0).confidence_interval()
    assert dm.margin == pytest.approx((interval.high - interval.low) / 2)
    assert dm.ior == pytest.approx((sum(ours) - sum(random)) / 2)
    assert dm.hlr == pytest.approx(rows["full data"].scores.mean - sum(ours) / 2)
    codec = next(
        rows[each.second]
        for each in found.differences
        if each.first == dm.name and each.second.startswith("AVIF")
    )
    assert 0.85 < codec.bytes / dm.bytes < 1.04 and codec.examples > dm.examples
    assert {found.differences[0].first, found.differences[0].second} == {
        "dm, pixels",
        "kip, pixels",
    }

    monkeypatch.setattr("fredbook.experiments.recorder.Records._compute", None)  # nothing may run
    monkeypatch.setattr("fredbook.bench.design.load_source", None)  # or be read
    assert str(bench("digits", ["dm", "kip"], parameterizations="pixels", ipc=2, **SMALL)) == str(
        found
    )


def test_soft_labels_meet_soft_labels_and_recover_on_hard_ones():
    options = {"parameterizations": "pixels", "learn_labels": True, "seeds": 1, "steps": 2}
    found = bench("breast-cancer", "kip", networks=1, epochs=5, protocol="quick", **options)
    own, *rivals, full = found.rows
    (soft,) = (row for row in rivals if row.role == "equal count")
    assert "teacher's labels" in soft.name and own.ior == own.scores.mean - soft.scores.mean
    small = fredlib.distill("breast-cancer", "pixels", "kip", learn_labels=True, steps=2)
    hard = fredlib.evaluate(small, "breast-cancer", networks=1, epochs=5, labels="hard")
    assert own.hlr == pytest.approx(full.scores.mean - hard.mean)
    assert all(each.outcome != "a win" for each in found.differences)  # one seed decides nothing


def test_rivals_that_are_augmented_differently_get_rows_of_their_own(monkeypatch):
    monkeypatch.setattr("fredbook.bench.design.BYTES_RATIO", 3)  # so that both have one size
    found = bench("digits", "dm,elbo", parameterizations="pixels", **SMALL | {"seeds": 1})
    shared, own = sorted(row.name for row in found.rows if row.role == "equal bytes")
    assert own == f"{shared}, augment=none"


def test_the_command_writes_its_files_and_outlives_a_failing_method(tmp_path, capsys):
    command = "bench breast-cancer --losses dm --parameterizations pixels --steps 2 --seeds 2"
    command = [*command.split(), "--protocol=quick", "--networks=1", f"--out={tmp_path}/v1.2"]
    assert main([*command, "--dry-run"]) == 0 and not any(tmp_path.iterdir())
    assert main([*command, "--ipc=1,99999999999"]) == 1
    assert "ipc=99999999999 failed" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "v1.2.csv")
    assert table.set[0] == "dm, pixels, ipc=1" and table.role.iloc[-1] == "full data"
    assert f"{table.accuracy[0]:.1f} $\\pm$" in (tmp_path / "v1.2.tex").read_text()
    assert Image.open(tmp_path / "v1.2.png").width > 500
    assert main(command) == 2 and "exists" in capsys.readouterr().err


def test_a_methods_name_stays_text(tmp_path):
    numbers = dict.fromkeys(["examples", "bytes", "minutes", "accuracy", "balanced"], 1)
    row = {"set": "=my_loss & 5% $", "role": "method", "margin": None, "hlr": None, "ior": None}
    outputs.save(pd.DataFrame([row | numbers]), tmp_path / "out", False)
    assert r"=my\_loss \& 5\% \$ & 1" in (tmp_path / "out.tex").read_text()
    assert "'=my_loss" in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"losses": "dm,nope"}, "unknown loss 'nope'"),
        ({"loss": "dm"}, "takes losses"),
        ({"seeds": 0}, "at least 1"),
        ({"ipc": "1,x"}, "ipc must be"),
        ({"data": [1, 2]}, "name or path"),
    ],
)
def test_bad_input_is_refused_before_any_run(options, cause):
    with pytest.raises(FredlibError, match=cause):
        bench(**{"data": "digits"} | options)


def test_the_guide_runs_as_printed(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "book" / "guide" / "bench.md").read_text()
    command, source = re.findall(r"```(?:bash|python)\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(command.replace("\\\n", ""))[1:]) == 0
    printed = capsys.readouterr().out
    exec(source, names := {})
    assert str(names["found"]) in printed and (tmp_path / "digits-bench.png").exists()

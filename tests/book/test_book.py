"""The book's guards can fail, and what it commits is consistent."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import papermill
import pytest

from fredbook.experiments import Distillation, Record, Records, Trial, spectra
from fredbook.experiments.paper_tables import headline_trial
from fredbook.experiments.queue import read_list
from fredbook.experiments.uses import CodecInModels, InModels
from fredbook.folding import fold
from fredbook.models import UNSEEN
from fredbook.report import difference, load_claims, load_defects, scoreboard, spread
from fredbook.report.verdicts import TESTS
from fredlib import evaluate, load_distilled
from fredlib.runtime.files import pack_tensors, read_tensors

ROOT = Path(__file__).resolve().parents[2]
NOTEBOOKS, RESULTS = ROOT / "notebooks", ROOT / "book" / "results"


def test_a_wrong_number_makes_nbval_fail(tmp_path):
    notebook = nbformat.read(NOTEBOOKS / "scoreboard.ipynb", 4)
    number, cell = next(
        (n, c) for n, c in enumerate(c for c in notebook.cells if "outputs" in c) if c.outputs
    )
    shown = cell.outputs[0].data
    shown["text/markdown"] = re.sub(
        r"\d", lambda d: str(9 - int(d[0])), shown["text/markdown"], count=1
    )
    shutil.copytree(NOTEBOOKS, tmp_path / "notebooks")
    nbformat.write(notebook, tmp_path / "notebooks" / "scoreboard.ipynb")
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "notebooks/scoreboard.ipynb"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert f"FAILED notebooks/scoreboard.ipynb::Cell {number}" in printed
    assert "1 failed" in printed


def test_a_wrong_record_changes_a_verdict(tmp_path, monkeypatch):
    results = shutil.copytree(RESULTS, tmp_path / "results")
    (path,) = results.glob("spectrum/mnist-*.safetensors")
    header, tensors = read_tensors(path, spectra.HEADER_KEY)
    tensors["dct_variance"] = tensors["dct_variance"].flip(1, 2)  # high frequencies for low
    path.write_bytes(pack_tensors(spectra.HEADER_KEY, header, tensors))
    monkeypatch.setenv("FREDLIB_RESULTS", str(results))
    name = "transforms.ipynb"
    papermill.execute_notebook(NOTEBOOKS / name, tmp_path / name, progress_bar=False)
    before, after = (
        next(row for row in scoreboard.gather(folder) if row["id"] == "F24")
        for folder in (NOTEBOOKS, tmp_path)
    )
    assert (before["verdict"], after["verdict"]) == ("reproduced", "partly")
    assert after["parts"]["mnist"] == "not reproduced"


def test_a_misspelt_parameter_is_an_error():
    with pytest.raises(papermill.PapermillExecutionError, match="did you mean 'steps'"):
        papermill.execute_notebook(
            NOTEBOOKS / "distill.ipynb", None, {"stpes": 3}, progress_bar=False
        )


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_committed_notebooks_are_executed_clean_and_guarded(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert "parameters" in cells[0].metadata.get("tags", [])
    setup = [cell for cell in cells[1:] if "install" not in cell.metadata.get("tags", [])]
    assert "report.begin(" in setup[0].source
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        assert all(output.get("name") != "stderr" for output in cell.outputs)
        for output in (each for each in cell.outputs if "image/png" in each.get("data", {})):
            assert (output.metadata.get("image/png") or cell.metadata["mystnb"]["image"])["alt"]


#: The notebooks that give `report.begin` their rules.
LESSONS = [p for p in sorted(NOTEBOOKS.glob("*.ipynb")) if "report.begin()" not in p.read_text()]


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_chapter_reads_well_in_jupyterlab_and_numbers_its_figures(path):
    notebook = nbformat.read(path, 4)
    assert fold(nbformat.read(path, 4)) == notebook
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert not re.findall(r"\{[a-z:]+\}`|^:::|^```\{", prose, re.MULTILINE)
    for target in re.findall(r"\]\((?!http)([^)#]+)", prose):
        assert (NOTEBOOKS / target).exists()
    shown = [each.get("data", {}) for cell in notebook.cells for each in cell.get("outputs", [])]
    pictures = [e for e in shown if "image/png" in e or 'class="explorer' in e.get("text/html", "")]
    numbers = re.findall(r'id="figure-(\d+)"', "".join(e.get("text/markdown", "") for e in shown))
    assert numbers == [str(n + 1) for n in range(len(pictures))]
    for claim in (each for each in load_claims().values() if each.chapter == path.stem):
        assert f'id="{claim.anchor}"' in "".join(each.get("text/markdown", "") for each in shown)
        for part in claim.parts.values():
            assert part.measure
            assert part.test != "exceeds" or part.repeats != "repeats"


def test_the_scoreboard_file_lists_all_claims_as_the_chapters_decide_them():
    board = json.loads((RESULTS / "scoreboard.json").read_text())
    assert board == scoreboard.summary(NOTEBOOKS)
    ids = [f"F{n}" for n in range(1, 28)] + [f"L{n}" for n in range(1, 25)]
    assert [row["id"] for row in board if row["id"][-1].isdigit()] == ids
    for row, claim in zip(board, load_claims().values(), strict=True):
        assert claim.needs if row["verdict"] == "not run" else claim.parts
        assert row["chapter"] in (claim.chapter, None)
        assert not claim.defect or claim.defect in load_defects()
        assert all(part.test in TESTS for part in claim.parts.values())


def test_every_accuracy_and_every_committed_set_belongs_to_a_recorded_run():
    """Only the sets that a page opens are committed, but each record has its set's checksum."""
    made = {path: Record.read(path)["set_checksum"] for path in RESULTS.glob("distillation/*.json")}
    trials = [Record.read(path) for path in RESULTS.glob("trial/*.json")]
    assert trials
    for trial in (each for each in trials if each["set_checksum"] not in made.values()):
        # An unshipped set is made again to be scored, and its file can then differ. The book
        # allows that only for real images that a recorded seed picks.
        run = trial.settings["distillation"]
        assert (run["steps"], run["parameterization"]) == (0, "pixels")
        assert run in [Record.read(path).settings for path in made]
    for path in RESULTS.glob("distillation/*.safetensors"):
        assert hashlib.sha256(path.read_bytes()).hexdigest() == made[path.with_suffix(".json")]


def test_the_results_stay_light():
    assert sum(path.stat().st_size for path in RESULTS.rglob("*") if path.is_file()) < 20e6


def test_a_shipped_set_scores_what_its_record_says():
    """On the bundled tenth of the test split, whose own standard error is 1.4 points."""
    record, run = (
        Records(mode="require"),
        Distillation("fashion-mnist", loss="dm", parameterization="pixels"),
    )
    found = evaluate(record(run).file(".safetensors"), "fashion-mnist-sample", networks=1)
    assert found.mean == pytest.approx(record(Trial(run))["accuracies"][0], abs=3)


SETS = sorted(RESULTS.glob("sets/*.safetensors"))


def trial_of(path):
    """The record of this file on the test split that has the most full ConvNets, then epochs."""
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    trials = map(Record.read, RESULTS.glob("trial/*.json"))
    own = [each for each in trials if (each["set_checksum"], each["split"]) == (checksum, "test")]
    own = [t for t in own if t.settings["evaluation"].keys().isdisjoint({"network", "width"})]
    return max(own, key=lambda t: (len(t["accuracies"]), t.settings["evaluation"]["epochs"]))


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
def test_a_named_set_has_a_record_and_keeps_its_budget(path):
    small, settings = load_distilled(path), trial_of(path).settings
    made, scored = settings["distillation"], settings["evaluation"]
    networks = 1 if made["data"] == "imagenette-fastai" else 5  # one takes two hours of a core
    assert (scored["networks"], scored["epochs"]) == (networks, 1000)
    budget = small.parameterization.layout.budget(1)
    assert path.stem == f"{made['data']}-ipc1{'-quantised' * ('bytes' in made)}"
    assert path.stat().st_size <= 4 * budget if "bytes" in made else small.numbers() <= budget
    assert small.soft_labels() is None


@pytest.mark.skipif("FREDLIB_VERIFY" not in os.environ, reason="`make verify` runs it")
@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
def test_a_named_set_scores_what_its_record_says(path, monkeypatch):
    monkeypatch.setenv("FREDLIB_DATA", os.environ["FREDLIB_VERIFY"])
    trial = trial_of(path)
    data = trial.settings["distillation"]["data"]
    scoring = {name: trial.settings["evaluation"][name] for name in ("protocol", "networks")}
    found = evaluate(path, data, **scoring, device=os.environ.get("DEVICE"))
    print(
        f"\n{path.name}: {spread(found.accuracies)}; its record has {spread(trial['accuracies'])}"
    )
    gap, error = difference(found.accuracies, trial["accuracies"])
    # One network has an infinite error, so the book's noise of one seed caps the allowance.
    assert abs(gap) <= max(0.5, min(2 * error, 2.8))


def readme_figures(row):
    """The figures in the README's one table row whose first cell holds these words."""
    lines = (ROOT / "README.md").read_text().splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:2] == "| "]
    (cells,) = [cells for cells in rows if re.search(rf"(^|\W){re.escape(row)}", cells[0])]
    return [float(cell) for cell in cells[1:]]


def test_the_readme_repeats_the_headline_records():
    rerun = Records(mode="require")(headline_trial(5300))
    ours = trial_of(RESULTS / "sets" / "cifar10-ipc1-quantised.safetensors")
    assert readme_figures("FreD, rerun") == [round(rerun["mean"], 1)]
    assert readme_figures("Our `compact` loss") == [round(ours["mean"], 1)]


@pytest.mark.parametrize(
    ("row", "data", "size", "count", "seeds", "networks"),
    [
        ("CIFAR-10", "cifar10", 124_400, 389, 1, 2),
        ("Fashion-MNIST", "fashion-mnist", 32_900, 67, 1, 1),
        ("BreastMNIST", "breastmnist", 7_700, 314, 3, 1),
    ],
)
def test_the_readme_repeats_the_default_and_the_codec(row, data, size, count, seeds, networks):
    record, scoring = Records(mode="require"), (list(UNSEEN), networks, 1000)
    ours = [InModels({"data": data, "seed": seed}, *scoring) for seed in range(seeds)]
    codec = [CodecInModels(data, size, count, *scoring, seed=seed) for seed in range(seeds)]
    means = [
        np.mean([record(run)[model]["accuracies"] for run in runs for model in UNSEEN])
        for runs in (ours, codec)
    ]
    assert readme_figures(row) == [round(mean, 1) for mean in means]


def test_the_readme_is_short_and_links_to_every_page_of_the_guide():
    readme = (ROOT / "README.md").read_text()
    assert len(re.findall(r"\S*\w\S*", readme.partition("## Pages")[0])) <= 700
    for page in (ROOT / "book" / "guide").glob("*.md"):
        assert f"(book/guide/{page.name})" in readme


def test_the_committed_lists_of_experiments_are_valid():
    kinds = [experiment.kind for experiment in read_list(str(ROOT / "book" / "lists" / "gpu.json"))]
    assert kinds[:2] == ["cuda-tests", "benchmark"]

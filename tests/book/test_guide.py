"""The guide's examples run as printed, and its notebook is safe to run again."""

import re
import shlex
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from jupyter_client.manager import run_kernel
from PIL import Image

import fredlib
from fredbook.experiments import Records, distilled_set
from fredbook.report.own_data import check_out, own_run
from fredlib.cli import main
from fredlib.distillation.plan import Plan

GUIDE = Path(__file__).resolve().parents[2] / "book" / "guide"
START = (GUIDE / "start.md").read_text()


def write_table(path, seed=0):
    generator = np.random.default_rng(seed)
    age = generator.normal(50, 10, 300).round(1)
    diagnosis = np.where(age + generator.normal(0, 5, 300) > 50, "ill", "well")
    weight = generator.normal(70, 10, 300).round(1)
    pd.DataFrame({"diagnosis": diagnosis, "age": age, "weight": weight}).to_csv(path, index=False)


def test_getting_started_runs_as_printed(tmp_path, monkeypatch):
    """With no steps and no report, which have tests of their own."""
    monkeypatch.chdir(tmp_path)
    write_table("patients.csv")
    generator = np.random.default_rng(0)
    for number in range(40):
        folder = Path("photos", ("cat", "dog")[number % 2])
        folder.mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(generator.integers(256, size=(6, 6, 3), dtype=np.uint8))
        coarse.resize((200, 150)).save(folder / f"{number}.jpg")
    for command in re.findall(r"^fredlib ((?:distill|show|export) .*)", START, re.MULTILINE):
        assert main(shlex.split(command.replace("--report", "--steps 0"))) == 0
    assert fredlib.load_distilled("photos.safetensors").shape == (3, 32, 32)
    assert Path("photos.png").is_file() and len(list(Path("small-photos").glob("*/"))) == 2
    assert pd.read_csv("small.csv").shape == (50, 3)

    (source,) = re.findall(r"```python\n(.*?)```", START, re.DOTALL)
    exec(source.replace('bytes="30k"', 'bytes="30k", steps=0, width=8'), defined := {})
    assert defined["images"].min() > -1e-6 and defined["images"].max() < 1 + 1e-6


@pytest.mark.parametrize(("data", "is_table"), [("digits", False), ("breast-cancer", True)])
def test_the_notebooks_use_the_method_of_the_command(data, is_table):
    for name in ("distill", "own-data"):
        exec(cells_of(name)[0], parameters := {})
        chosen = {each: parameters[each] for each in ("loss", "ipc", "steps", "size", "seed")}
        assert own_run(Records(), data, {}, **chosen).plan == Plan.from_options({}, table=is_table)


def test_a_repeated_run_accepts_only_its_own_file(tmp_path):
    record, out = Records(mode="local"), str(tmp_path / "set")
    first, other = (own_run(record, "digits", {"loss": "dm"}, steps=0, seed=n) for n in (7, 8))
    distilled_set(record(first)).save(out)
    record(other)
    check_out(record, first, out, overwrite=False)
    check_out(record, other, out, overwrite=True)
    with pytest.raises(fredlib.FredlibError, match="already exists"):
        check_out(record, other, out, overwrite=False)


def cells_of(name):
    notebook = nbformat.read(GUIDE.parents[1] / "notebooks" / f"{name}.ipynb", 4)
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def test_run_all_again_in_a_warm_kernel(tmp_path, monkeypatch):
    """As in JupyterLab, the kernel runs in another folder than the one where it was started."""
    monkeypatch.chdir(tmp_path)
    for variable in ("FREDLIB_RESULTS", "FREDLIB_RUNS"):  # as for a notebook by itself
        monkeypatch.setenv(variable, str(tmp_path / "runs"))
    Path("notebooks").mkdir()
    write_table("patients.csv")
    Path("taken").write_text("mine")
    declared, *rest = cells_of("distill")

    def run_all(**changes):
        """Every cell is sent, whatever became of the others. Returns the errors."""
        parameters = {"profile": "quick", "data": "patients.csv", "label_column": "diagnosis"}
        lines = [f"{name} = {value!r}" for name, value in (parameters | changes).items()]
        cells = ["\n".join([declared, *lines]), *rest]
        replies = [
            kernel.execute_interactive(cell, stop_on_error=False, output_hook=lambda _: None)
            for cell in cells
        ]
        return [reply["content"]["evalue"] for reply in replies if "evalue" in reply["content"]]

    def records():
        return {path: path.stat().st_mtime_ns for path in Path("runs").rglob("*.json")}

    with run_kernel(cwd="notebooks") as kernel:
        assert run_all(out="first") == []
        assert len(fredlib.load_distilled("first").to_frame()) == 50
        made = records()

        assert "no such path" in run_all(data="missing.csv", out="second")[0]
        assert "unknown label_column" in run_all(label_column="diagnossis_", out="second")[0]
        assert "already exists" in run_all(out="taken", seed=1)[0]
        assert "also an input" in run_all(out="patients.csv", overwrite=True)[0]
    assert not Path("second").exists() and Path("taken").read_text() == "mine"
    assert records() == made and not any(Path("notebooks").iterdir())


def decoded_by_the_guide(path, folder, monkeypatch, packed=False):
    source, more = re.findall(
        r"```python\n(.*?)```", (GUIDE / "file-format.md").read_text(), re.DOTALL
    )
    assert len(source.splitlines()) <= 20 and "import fredlib" not in source + more
    source = source[: source.index("kept =")] + more if packed else source
    shutil.copy(path, folder / "fashion.safetensors")
    monkeypatch.chdir(folder)
    exec(source, defined := {})
    return defined["x"], defined["y"]


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 9, 14), (2, 50), (1, 6, 7, 8)])
@pytest.mark.parametrize("form", ["frequency", "packed"])
def test_twenty_lines_decode_a_file(toy, tmp_path, monkeypatch, shape, form):
    small = fredlib.distill(toy(shape), form, steps=0)
    small.save(tmp_path / "set")
    x, y = decoded_by_the_guide(tmp_path / "set", tmp_path, monkeypatch, form == "packed")
    np.testing.assert_allclose(x, small.decode()[0], atol=1e-5)
    np.testing.assert_array_equal(y, small.decode()[1])


def test_a_file_of_format_three_still_opens_whole(tmp_path, monkeypatch):
    """Never remake this fixture. It would show a change in the range coder's library."""
    path = Path(__file__).parents[1] / "fixtures" / "format-3.safetensors"
    x, y = fredlib.load_distilled(path).decode()
    np.testing.assert_allclose(
        x, decoded_by_the_guide(path, tmp_path, monkeypatch, True)[0], atol=1e-5
    )
    real = fredlib.distill("digits", "pixels", "dm", ipc=4, steps=0).decode()[0]
    assert len(y) == 40 and (x - real).abs().mean() < 0.02


def test_a_file_of_format_two_still_opens_whole(tmp_path, monkeypatch):
    """Never remake this fixture either."""
    path = Path(__file__).parents[1] / "fixtures" / "format-2.safetensors"
    small = fredlib.load_distilled(path)
    x, _ = decoded_by_the_guide(path, tmp_path, monkeypatch)
    np.testing.assert_allclose(small.decode()[0], x, atol=1e-5)
    assert small.parameterization.masks.shape == (3, 3, 9, 14)
    assert b'format\\":2' in small.to_bytes().replace(b" ", b"")


def test_a_file_of_format_one_still_opens_whole(tmp_path, monkeypatch):
    """Never remake this fixture: it stands for the files that users hold."""
    path = Path(__file__).parents[1] / "fixtures" / "format-1.safetensors"
    small = fredlib.load_distilled(path)
    x, y = decoded_by_the_guide(path, tmp_path, monkeypatch)
    np.testing.assert_allclose(small.decode()[0], x, atol=1e-5)
    np.testing.assert_array_equal(small.decode()[1], y)
    assert (len(y), small.classes[5], small.recipe["width"]) == (160, "Sandal", 32)
    assert fredlib.evaluate(small, "fashion-mnist-sample", networks=1, epochs=20).mean > 30

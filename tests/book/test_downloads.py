"""Notebooks run when they are downloaded alone."""

import os
import shutil
from pathlib import Path

import nbformat
import papermill
import pytest

from fredbook import downloads

ROOT = Path(__file__).resolve().parents[2]


def install_cells(notebook):
    return [cell for cell in notebook.cells if "install" in cell.metadata.get("tags", [])]


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The two packages as pip installs them: with no records, claims or data beside them."""
    folder = tmp_path_factory.mktemp("installed") / "site-packages"
    for package in (ROOT / "fredlib", ROOT / "book" / "fredbook"):
        shutil.copytree(package, folder / package.name)
    return folder


@pytest.mark.parametrize("name", downloads.STANDALONE)
def test_a_notebook_runs_alone(name, packages, tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    assert [cell.source for cell in install_cells(notebook)] == [downloads.install_cell().source]
    where = f"import fredbook; assert fredbook.__file__.startswith({str(packages)!r})"
    notebook.cells.append(nbformat.v4.new_code_cell(where))
    nbformat.write(notebook, tmp_path / "alone.ipynb")
    for variable in ("FREDLIB_RECORDS", "FREDLIB_RESULTS", "FREDLIB_RUNS"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("FREDLIB_DATA", str(tmp_path / "no-data"))
    monkeypatch.setenv("PYTHONPATH", os.fspath(packages))
    papermill.execute_notebook(
        tmp_path / "alone.ipynb", None, {"profile": "quick"}, progress_bar=False, cwd=tmp_path
    )


@pytest.mark.parametrize("name", ["lesson-fred", "proofs"])
def test_a_published_notebook_has_one_install_cell_with_the_address(name):
    notebook = downloads.published(nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4), "a/b")
    nbformat.validate(notebook)
    (cell,) = install_cells(notebook)
    assert 'repository = "https://github.com/a/b"' in cell.source
    assert [each for each in notebook.cells if each.cell_type == "code"][1] == cell


def test_no_address_is_invented(monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    assert downloads.repository() is None
    assert 'repository = ""' in downloads.install_cell().source

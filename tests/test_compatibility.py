"""What the last release offered still works. Add to its list at a release; never remove."""

import importlib
import importlib.util
import inspect
import json
import operator
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from fredlib.cli.parser import build_parsers

ROOT = Path(__file__).parents[1]
RELEASED = json.loads((ROOT / "tests" / "fixtures" / "released-interface.json").read_text())


@pytest.mark.parametrize("path", RELEASED["modules"])
def test_every_name_and_argument_is_still_there(path):
    if path.endswith("block_cuda") and not importlib.util.find_spec("triton"):
        pytest.skip("it needs Triton")
    module = importlib.import_module(path)
    assert sys.modules[module.__name__] is module  # not a second copy
    for entry in RELEASED["modules"][path]:
        name, is_function, arguments = entry.removesuffix(")").partition("(")
        found = operator.attrgetter(name)(module)
        if is_function:
            now = [n for n in inspect.signature(found).parameters if n not in ("self", "cls")]
            in_order, _, by_name = (
                part.replace(",", " ").split() for part in arguments.partition("*")
            )
            assert now[: len(in_order)] == in_order and set(by_name) <= set(now), entry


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


def test_a_moved_module_still_runs_as_a_script():
    command = [sys.executable, "-m", "fredlib.report.scoreboard"]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    assert json.loads(printed) == json.loads((ROOT / "book/results/scoreboard.json").read_text())

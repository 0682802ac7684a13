"""Which experiments a chapter asks for, found by running it without computing any."""

import ast
import json
import os
import subprocess
import tempfile
from pathlib import Path

from fredbook.experiments import Experiment, from_spec
from fredbook.experiments.provenance import checkout
from fredbook.experiments.recorder import LISTING, Records
from fredlib.runtime.errors import FredlibError


def chapters() -> dict[str, Path]:
    """The book's notebooks by name, if fredlib runs from a checkout."""
    return {path.stem: path for path in ((checkout() or Path()) / "notebooks").glob("*.ipynb")}


def experiments_of(path: Path, parameters: dict[str, str], device: str | None) -> list[Experiment]:
    """All that the notebook passes to `Records`, given parameters as on papermill's command line.

    A missing record comes back without results, so cells that read it fail and are passed over.
    An experiment that is defined from such results shows up once they exist.
    """
    try:
        import nbclient
        import nbformat
        import papermill
        from papermill.iorw import load_notebook_node
        from papermill.parameterize import parameterize_notebook
    except ImportError as error:
        raise FredlibError(f"reading a chapter needs papermill ({error})") from error

    try:
        notebook = load_notebook_node(str(path))
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise FredlibError(f"cannot read {path}: {error}") from error
    values = {name: _literal_or_text(value) for name, value in parameters.items()}
    if device and "device" in papermill.inspect_notebook(str(path)):
        values = {"device": device} | values
    notebook = parameterize_notebook(notebook, values) if values else notebook
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder) / "experiments.jsonl"
        listing.touch()
        client = nbclient.NotebookClient(notebook, allow_errors=True, timeout=None)
        client.execute(env=os.environ | {LISTING: str(listing)}, stderr=subprocess.DEVNULL)
        asked = [from_spec(json.loads(line)) for line in listing.read_bytes().splitlines()]
    errors = [o for cell in notebook.cells for o in cell.get("outputs", []) if "evalue" in o]
    if errors and all(map(Records(mode="local").find, asked)):
        raise FredlibError(f"{path.name} failed: {errors[0].ename}: {errors[0].evalue}")
    return list({experiment.name(): experiment for experiment in asked}.values())


def _literal_or_text(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text

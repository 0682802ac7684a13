import json
from pathlib import Path

import numpy as np

from fredbook.experiments.cells import paper_cells, summary
from fredbook.experiments.gp import PapersLD
from fredbook.experiments.paper_tables import paper_tables

RESULTS = Path(__file__).parents[2] / "book" / "results"


def test_the_committed_list_is_what_the_records_give():
    cells = json.loads((RESULTS / "cells.json").read_text(encoding="utf-8"))
    assert cells == summary()
    for cell in filter(lambda each: each["record"], cells):
        results = json.loads((RESULTS / f"{cell['record'].split()[0]}.json").read_text())["results"]
        method, *_, last = cell["cell"].split("/")
        if cell["paper"] == "fred":
            expected = results["mean"]
        elif cell["table"] == 1:
            expected = np.mean(results[{"network": "soft", "gp": "gp"}[last]])
        else:
            expected = np.mean(results["network"]["rbf" if method == "gpd" else method])
        assert abs(cell["ours"] - expected) < 0.006


def test_freds_own_cells_are_the_runs_of_its_tables():
    own = [cell for cell in paper_cells() if cell.name.startswith("fred/")]
    for table in range(1, 7):
        ours = {run.name() for cell in own if cell.table == table for run in cell.runs}
        listed = {run.name() for run in paper_tables()[f"fred-table-{table}"].experiments()}
        assert ours == listed or (table == 6 and ours < listed)  # it prints no ConvNet


def test_the_gp_papers_cells_run_its_section_6_2():
    runs = [cell.runs[0] for cell in paper_cells() if cell.paper == "latent"]
    assert len(runs) == 12 + 27
    for run in runs:
        used = run.settings()["resolved"][0]
        assert (used["inference"], used["optimizer"]) == ("svgp", "constant-adam")
        assert used["lr"] == used["model_lr"] == 0.03
        if isinstance(run, PapersLD):
            assert used["steps"] * used["real_batch"] == 2000 * 50_000
            assert (run.needs()[0].epochs, run.network_epochs) == (750, 500)
        else:
            assert (used["steps"], run.epochs) == (2000, 500)

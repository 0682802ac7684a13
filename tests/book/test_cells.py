import json
from pathlib import Path

from fredbook.experiments.cells import paper_cells, summary
from fredbook.experiments.paper_tables import paper_tables

RESULTS = Path(__file__).parents[2] / "book" / "results"


def test_the_committed_list_is_what_the_records_give():
    cells = json.loads((RESULTS / "cells.json").read_text(encoding="utf-8"))
    assert cells == summary()
    for cell in filter(lambda each: each["record"], cells):
        results = json.loads((RESULTS / f"{cell['record'].split()[0]}.json").read_text())["results"]
        assert abs(cell["ours"] - results["mean"]) < 0.006


def test_freds_own_cells_are_the_runs_of_its_tables():
    own = [cell for cell in paper_cells() if cell.name.startswith("fred/")]
    for table in range(1, 7):
        ours = {run.name() for cell in own if cell.table == table for run in cell.runs}
        listed = {run.name() for run in paper_tables()[f"fred-table-{table}"].experiments()}
        assert ours == listed or (table == 6 and ours < listed)  # it prints no ConvNet

import json
from pathlib import Path

import numpy as np
import pytest

from fredbook.experiments import Records
from fredbook.experiments.cells import paper_cells, summary, table_rows
from fredbook.experiments.gp import PapersLD
from fredbook.experiments.paper_tables import (
    HEADLINE_STOPS,
    TABLE_8,
    headline_trial,
    paper_tables,
    table_8_trial,
)
from fredbook.experiments.queue import read_list
from fredlib import FredlibError

RESULTS = Path(__file__).parents[2] / "book" / "results"
LISTS = RESULTS.with_name("lists")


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


def test_a_row_names_what_varies_and_its_difference_is_that_of_its_figures():
    records = Records(mode="require")
    cells = {cell.id: cell for cell in paper_cells()}
    pair = [cells[f"fred-6/{form}/cifar10/dc/2/vgg11"] for form in ("fred", "pixels")]
    fred, pixels = table_rows(pair, records)
    assert list(fred) == ["Set", "Ours", "Printed", "Difference"]
    assert (fred["Set"], pixels["Set"]) == ("FreD", "Pixels")

    for row in (cell.as_row(records) for cell in cells.values()):
        if "Ours" in row:
            ours, printed = (float(row[name].split()[0]) for name in ("Ours", "Printed"))
            assert float(row["Difference"].replace("−", "-")) == pytest.approx(ours - printed)


def test_table_8_keeps_forty_images_per_class_in_a_quarter_of_the_numbers():
    record = Records(mode="require")
    for row in TABLE_8:
        made = record(table_8_trial(row).distillation)
        assert made["examples"] == 400
        assert made["numbers"] == (1_228_800 if row == "full size" else 307_200)


def test_the_headline_run_is_scored_only_where_it_pauses():
    with pytest.raises(FredlibError, match="pauses at"):
        headline_trial(5000)


def test_the_list_for_a_gpu_finishes_the_headline_run_and_then_fills_cells():
    listed = read_list(str(LISTS / "gpu-experiments.json"))
    names = [each.name() for each in listed]
    assert len(set(names)) == len(names)

    rest = [headline_trial(stop).name() for stop in HEADLINE_STOPS if stop > 5300]
    assert names[: len(rest)] == rest
    (resumed,) = listed[0].distillation.needs()
    assert Records(mode="require")(resumed).file(".checkpoint").exists()

    cells = {run.name() for cell in paper_cells() for run in cell.runs}
    from_the_paper = [each for each in listed[len(rest) :] if "preset" in each.distillation.options]
    assert len(from_the_paper) == 4 + 9
    assert {each.name() for each in from_the_paper} <= cells

from pathlib import Path

import pytest

from fredbook.report import claim, scoreboard

NOTEBOOKS = Path(__file__).resolve().parents[3] / "notebooks"


@pytest.fixture(scope="module")
def board():
    return scoreboard.gather(NOTEBOOKS)


def test_a_row_links_to_its_box_and_shows_both_figures(board):
    (row,) = (row for row in board if row["id"] == "F1")
    (shown,) = scoreboard.claim_rows([row])
    assert shown["Verdict"].endswith("(transforms.ipynb#claim-f1)")
    assert "is **2**. The paper: **28 independent patterns**" in shown["Claim and evidence"]


def test_a_mixed_verdict_shows_a_test_from_each_side(board):
    mixed = [row for row in board if row["verdict"] == "partly"]
    assert mixed
    for row in mixed:
        holds, fails = scoreboard.evidence(row, claim(row["id"])).split("<br>")
        assert "*True" in holds and "*True" not in fails


def test_a_defect_lists_only_claims_that_fail(board):
    assert [row["id"] for row in scoreboard.with_defect(board, "privacy")] == ["L3"]
    assert not scoreboard.with_defect([row | {"verdict": "reproduced"} for row in board], "privacy")

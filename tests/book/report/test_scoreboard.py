from pathlib import Path

import pytest

from fredbook.report import claim, scoreboard

NOTEBOOKS = Path(__file__).resolve().parents[3] / "notebooks"


@pytest.fixture(scope="module")
def board():
    return scoreboard.gather(NOTEBOOKS)


def test_a_row_links_to_its_box_and_repeats_its_sentence(board):
    (row,) = (row for row in board if row["id"] == "F1")
    (shown,) = scoreboard.claim_rows([row])
    assert shown["Verdict"].endswith("(transforms.ipynb#claim-f1)")
    assert shown["Finding"].endswith(row["answer"])


def test_the_page_lists_every_claim_once(board):
    page = (NOTEBOOKS / "scoreboard.ipynb").read_text("utf-8")
    assert [page.count(f"**[{row['id']}](") for row in board] == [1] * len(board)


def test_every_verdict_has_a_written_answer(board):
    decided = [row for row in board if row["chapter"]]
    assert [row["id"] for row in decided if row["outcome"] not in claim(row["id"]).answer] == []
    assert [row["id"] for row in decided if row["answer"].startswith("The paper says: *")] == []


def test_a_defect_lists_only_claims_that_fail(board):
    assert [row["id"] for row in scoreboard.with_defect(board, "privacy")] == ["L3"]
    assert not scoreboard.with_defect([row | {"verdict": "reproduced"} for row in board], "privacy")

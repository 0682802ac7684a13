"""The chapters stay short, by a count of what a reader sees."""

from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from fredbook import words
from fredbook.report.text import folded

SAID = [new_output("display_data", {"text/markdown": "one two"})]


@pytest.mark.parametrize(
    ("cell", "count"),
    [
        (new_markdown_cell("# A [long link](page.md) and $x + y$"), 5),
        (new_markdown_cell("| a | b |\n|---|---|\n| 1 | 2 |"), 4),
        (new_markdown_cell(folded("Two words", folded("and", "no more"))), 2),
        (new_code_cell("a = b + c + d", outputs=SAID), 9),
        (new_code_cell("a = b + c + d", outputs=SAID, metadata={"tags": ["hide-input"]}), 5),
        (new_code_cell("a = b + c + d", outputs=SAID, metadata={"tags": ["solution"]}), 3),
    ],
)
def test_only_what_is_visible_counts(cell, count):
    assert words.in_cell(cell) == count


def test_the_chapters_keep_their_budgets():
    counts = words.in_chapters(Path(__file__).resolve().parents[2] / "notebooks")
    assert sum(counts.values()) <= words.MOST_IN_ALL
    assert counts.pop("scoreboard") <= words.MOST_IN_THE_SCOREBOARD
    assert {name: n for name, n in counts.items() if n > words.MOST_IN_A_CHAPTER} == {}

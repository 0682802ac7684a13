"""The reference lists every option, and its examples run as printed."""

import re
from pathlib import Path

import pytest

from fredbook.reference import expand, rows, table
from fredlib.cli.parser import build_parsers

BOOK = Path(__file__).resolve().parents[2] / "book"
PAGES = [BOOK / "api.md", *sorted(BOOK.glob("reference/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FREDLIB_RECORDS", "require")
    monkeypatch.setenv("FREDLIB_RESULTS", str(BOOK / "results"))
    for source in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(source, {})


def test_every_flag_has_one_anchor_and_the_rows_run_from_a_to_z():
    anchors = re.findall(r'<a id="(\w+)">', table())
    assert anchors == sorted(set(anchors))
    for command in ("distill", "evaluate"):
        flags = re.findall(r"^  (--[\w-]+)", build_parsers()[command].format_help(), re.MULTILINE)
        names = {flag.removeprefix("--").replace("-", "_") for flag in flags}
        assert len(names) > 20 and names - {"help_all"} <= set(anchors)


def test_every_link_to_an_option_leads_to_one():
    names = {row.name for row in rows()}
    for page in BOOK.glob("*/*.md"):
        assert set(re.findall(r"options\.md#(\w+)\)", expand(page.read_text()))) <= names


@pytest.mark.parametrize(
    ("name", "default"),
    [
        ("loss", "`everyday`. For a table: `table`"),
        ("rate", "0.2 under `everyday`; 0.1 under `compact`; otherwise 2"),
        ("centres", "24 under `everyday`, `compact`; 5 under `portable`"),
        ("ipc", "2 with `haba`; otherwise 1"),
        ("init", "`blends` under `everyday`, `probe` with `packed`; `herding` under `probe` with"),
        ("parameterization", "`packed` under `everyday`, `portable`, `compact`, `probe`; "),
        ("bits", "32-bit floats"),
    ],
)
def test_a_default_is_what_a_run_gets(name, default):
    assert next(row.default for row in rows() if row.name == name).startswith(default)


def test_an_option_shows_its_limits():
    meanings = {row.name: row.meaning for row in rows()}
    assert "a whole number, at least 1 and below 9" in meanings["bits"]
    assert "`haar`" in meanings["transform"]

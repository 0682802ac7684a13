"""The reference lists every option, and its examples run as printed."""

import re
from pathlib import Path

import pytest

from fredbook.reference import REQUEST, expand, owners
from fredlib.losses import LOSSES
from fredlib.parameterizations import PARAMETERIZATIONS

BOOK = Path(__file__).resolve().parents[2] / "book"
PAGES = [BOOK / "api.md", *sorted(BOOK.glob("reference/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FREDLIB_RECORDS", "require")
    monkeypatch.setenv("FREDLIB_RESULTS", str(BOOK / "results"))
    for source in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(source, {})


def test_every_option_of_every_built_in_class_is_listed():
    requests = [found for page in PAGES for found in REQUEST.findall(page.read_text())]
    asked = {name: kind for kind, names in requests for name in names.split()}
    methods = (LOSSES | PARAMETERIZATIONS).items()
    foreign = {name for name, kind in methods if not kind.__module__.startswith("fredlib.")}
    assert asked.keys() == owners().keys() - foreign
    for name, kind in asked.items():
        written = expand(f"<!-- {kind}: {name} -->")
        assert all(re.search(rf"`{option}[=`]", written) for option in owners()[name].names())


def test_an_option_shows_its_default_and_its_limits():
    written = expand("<!-- methods: frequency -->")
    assert re.search(r"`bits=None`\n: .*a whole number, at least 1 and below 9", written)
    assert re.search(r'`transform="dct"`\n: .*`haar`', written)

import pytest


@pytest.fixture
def book(tmp_path, monkeypatch):
    """An empty folder in place of the book's results."""
    monkeypatch.setenv("FREDLIB_RESULTS", str(tmp_path / "results"))
    return tmp_path / "results"

"""What lets a notebook run when it is downloaded alone, or opened in Colab."""

import os
import re

import nbformat

#: These have the install cell in the repository too. The others get it when they are published.
STANDALONE = ("lesson-fred", "lesson-gp", "distill", "own-data")
#: These only gather the other notebooks' verdicts, so they cannot run alone.
SUMMARIES = ("index", "scoreboard")
#: The Pages workflow puts the published notebooks on this branch, since Colab reads from GitHub.
BRANCH = "colab"
# fredlib is not on PyPI, so pip is only ever given a path.
INSTALL = """\
# Installs fredlib if you downloaded this notebook alone, and otherwise does nothing.
import importlib.util
import site

repository = "ADDRESS"
if not importlib.util.find_spec("fredbook"):
    assert repository, "Set `repository` to fredlib's Git address, or to the folder of a clone."
    !git clone --quiet --depth 1 "{repository}" fredlib-source
    %pip install --quiet --editable "./fredlib-source[report]"
    site.main()  # finds the new package without a restart"""


def install_cell(address: str = "") -> nbformat.NotebookNode:
    """The cell that follows the parameters. Without an `address`, it asks its reader for one."""
    metadata = {
        "tags": ["install", "hide-input"],
        "mystnb": {"code_prompt_show": "Installation", "code_prompt_hide": "Hide the installation"},
    }
    source = INSTALL.replace("ADDRESS", address)
    return nbformat.v4.new_code_cell(source, id="install", metadata=metadata)


def repository() -> str | None:
    """`owner/name` on GitHub, which GitHub Actions gives as `$GITHUB_REPOSITORY`."""
    name = os.environ.get("GITHUB_REPOSITORY", "")
    return name if re.fullmatch(r"[\w.-]+/[\w.-]+", name) else None


def colab_link(repository: str, chapter: str) -> str:
    """The address at which Colab opens a published notebook."""
    return f"https://colab.research.google.com/github/{repository}/blob/{BRANCH}/{chapter}.ipynb"


def published(notebook: nbformat.NotebookNode, repository: str) -> nbformat.NotebookNode:
    """The notebook with an install cell that knows the repository's address."""
    cells = [cell for cell in notebook.cells if "install" not in cell.metadata.get("tags", [])]
    parameters = next(n for n, cell in enumerate(cells) if cell.cell_type == "code")
    cells.insert(parameters + 1, install_cell(f"https://github.com/{repository}"))
    return nbformat.from_dict(notebook | {"cells": cells})

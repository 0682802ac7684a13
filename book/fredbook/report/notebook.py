"""What every notebook does first."""

import ast
import itertools
from pathlib import Path

import matplotlib.pyplot as plt
from IPython import get_ipython

from fredlib.runtime.errors import unknown

STYLE = Path(__file__).with_name("book.mplstyle")


def begin() -> None:
    """Refuse parameters that the notebook does not declare, and set the book's figure style.

    papermill only warns about a misspelt parameter. It injects its values as a cell that starts
    with "# Parameters", right after the cell that declares them.
    """
    shell = get_ipython()
    for declared, given in itertools.pairwise(shell.user_ns["In"] if shell else []):
        if given.startswith("# Parameters\n"):
            for name in sorted(_assigned(given) - _assigned(declared)):
                raise unknown("parameter", name, _assigned(declared))
    plt.style.use(STYLE)


def _assigned(source: str) -> set[str]:
    names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}

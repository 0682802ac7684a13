"""In a notebook, a `FredlibError` is one line, and the cells after it do not run.

Jupyter drops only the cells that are already queued when one fails. In a warm kernel a refusal can
come before the rest of Run All has arrived, and those cells would use the last run's variables.
"""

import ast
from contextlib import suppress
from typing import Any

from fredlib.runtime.errors import FredlibError

#: papermill puts its values into a cell that starts like this, after the cell that declares them.
INJECTED = "# Parameters\n"
STOPPED = "a cell above was refused, so this one did not run; mend it and run from the top"
IN_PLACE_OF_A_HELD_CELL = [
    "from fredlib import FredlibError\n",
    f"raise FredlibError({STOPPED!r})\n",
]

_held: set[str] = set()


def watch(shell: Any) -> None:
    """Handle the refusals in this IPython shell from now on, and forget any earlier one."""
    _held.clear()
    shell.set_custom_exc((FredlibError,), _refuse)
    if _unless_held not in shell.input_transformers_post:
        shell.input_transformers_post.append(_unless_held)


def assigned(source: str) -> set[str]:
    """The names to which a cell assigns."""
    with suppress(SyntaxError):  # the history also holds what failed to run
        names = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return set()


def _refuse(shell: Any, kind: type, error: Any, traceback: Any, **_: Any) -> None:
    if not _held:
        _held.update(_cells_after_the_last(shell.user_ns["In"]))
    error._render_traceback_ = lambda: [f"{kind.__name__}: {error}"]
    shell.showtraceback((kind, error, traceback))


def _cells_after_the_last(history: list[str]) -> set[str]:
    """The cells that followed the last one in earlier runs. A new cell has none."""
    refused = history[-1]
    later = set()
    is_after = False
    for source in history:
        if "profile" in assigned(source) or source.startswith(INJECTED):
            is_after = False
        elif "begin(" in source:
            is_after = "begin(" in refused
        elif source == refused:
            is_after = True
        elif is_after:
            later.add(source.strip())
    return later


def _unless_held(lines: list[str]) -> list[str]:
    return IN_PLACE_OF_A_HELD_CELL if "".join(lines).strip() in _held else lines

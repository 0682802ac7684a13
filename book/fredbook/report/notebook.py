"""What every notebook does first."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from IPython import get_ipython

from fredbook.experiments import forecast
from fredbook.experiments.profiles import PROFILES
from fredbook.report import refusals, rules
from fredbook.report.status import status_line
from fredlib.runtime.errors import FredlibError, unknown

STYLE = Path(__file__).with_name("book.mplstyle")
#: The parameters that mean the same in every notebook that has them.
COMMON = {"profile": rules.one_of(PROFILES), "rerun": rules.flag, "device": rules.device}


def begin(**own: rules.Rule) -> None:
    """Check the notebook's parameters, and set the book's figure style.

    Each keyword names a parameter and gives its rule; `COMMON` has the others. Any further name is
    refused, whether it was typed into the parameters cell or passed to papermill. Without keywords,
    all names in that cell are accepted. Values that came as JSON text are converted in place.
    """
    shell, values = get_ipython(), sys._getframe(1).f_globals
    if shell:
        refusals.watch(shell)
    if hasattr(shell, "kernel"):
        forecast.status_line = status_line
    declared, given = _parameter_names(shell.user_ns["In"] if shell else [])
    checks = {name: rule for name, rule in COMMON.items() if name in (declared or values)} | own
    known = set(checks) if own else declared
    problems = [str(unknown("parameter", n, known)) for n in sorted((declared | given) - known)]
    for name, rule in checks.items():
        try:
            if name not in values:
                raise FredlibError("it is missing; run the parameters cell first")
            values[name] = rule(values[name])
        except FredlibError as error:
            problems.append(f"parameter {name}: {error}")
    if problems:
        raise FredlibError("\n".join(problems))
    plt.style.use(STYLE)


def _parameter_names(history: list[str]) -> tuple[set[str], set[str]]:
    """The names in the parameters cell as it was last run, and those injected after it."""
    given: set[str] = set()
    for source in reversed(history):
        names = refusals.assigned(source)
        if source.startswith(refusals.INJECTED):
            given |= names
        elif "profile" in names:
            return names, given
    return set(), set()

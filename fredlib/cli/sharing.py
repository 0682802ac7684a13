"""Commands whose work `torchrun` can split over processes."""

import functools
import io
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

from fredlib.runtime import processes


def shared(command: Callable[..., None]) -> Callable[..., None]:
    """Under torchrun, the processes share the command's work, and only the first prints."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        with processes.together(options["device"]):
            screen = sys.stdout if processes.is_first() else io.StringIO()
            with redirect_stdout(screen):
                command(**options)

    return run

"""Runs one command, and turns its outcome into an exit status."""

import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType

from fredlib.cli.parser import build_parsers
from fredlib.runtime.errors import FredlibError

REFUSED = 2
INTERRUPTED = 130
OUT_OF_MEMORY = "out of memory; use a smaller size, set or network"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A refusal is one message and exit status 2."""
    if arguments is None:
        arguments = sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # Faulting in small pages takes much of a step on large images. PyTorch reads this only once.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    try:
        with _ctrl_c_after_imports():
            return _run(list(arguments) or ["--help"])
    except SystemExit as finished:  # argparse has printed the help or the version
        return int(finished.code or 0)
    except (FredlibError, OSError) as error:
        return _fail(str(error), REFUSED)
    except MemoryError:
        return _fail(OUT_OF_MEMORY, REFUSED)
    except RuntimeError as error:
        if "allocate" not in str(error):  # PyTorch has no class for a CPU's lack of memory
            raise
        return _fail(OUT_OF_MEMORY, REFUSED)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)


def _run(arguments: list[str]) -> int:
    parser = build_parsers(only=arguments[:1])["fredlib"]
    options = vars(parser.parse_args(arguments))
    command = options.pop("command")
    return command(**options) or 0


def _fail(message: str, status: int) -> int:
    print(f"fredlib: {message}", file=sys.stderr)
    return status


@contextmanager
def _ctrl_c_after_imports() -> Iterator[None]:
    """Ctrl-C waits for an import to end, since a package may swallow it and go on half loaded.

    A caller's own handler is left in place, and only the main thread can set one.
    """
    has_default_handler = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not has_default_handler or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, _interrupt_unless_importing)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _interrupt_unless_importing(number: int, frame: FrameType | None) -> None:
    for caller, _ in traceback.walk_stack(frame):
        if caller.f_code is main.__code__:  # an import further out is not the command's
            raise KeyboardInterrupt
        if caller.f_code.co_filename.startswith("<frozen importlib"):
            threading.Timer(0.01, signal.raise_signal, [number]).start()  # try again shortly
            return

"""Runs one command, and turns its outcome into an exit status."""

import io
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from types import FrameType

from fredlib.cli.parser import build_parsers
from fredlib.runtime.errors import FredlibError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A refusal is one message and exit status 2."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_ours := is_ours and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, _interrupt)
    try:
        options = vars(build_parsers(arguments[:1])["fredlib"].parse_args(arguments))
        return options.pop("command")(**options) or 0
    except SystemExit as finished:  # argparse has printed the help or the version
        return int(finished.code or 0)
    except (FredlibError, OSError) as error:
        print(f"fredlib: {error}", file=sys.stderr)
        return 2
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "allocate" not in str(error):
            raise
        print("fredlib: out of memory; use a smaller size, set or network", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("fredlib: interrupted", file=sys.stderr)
        return 130
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Ctrl-C waits for an import to end, since a package may swallow it and go on half loaded."""
    for outer, _ in traceback.walk_stack(frame):
        if outer.f_code is main.__code__:
            raise KeyboardInterrupt
        if outer.f_code.co_filename.startswith("<frozen importlib"):
            return threading.Timer(0.01, signal.raise_signal, [number]).start()

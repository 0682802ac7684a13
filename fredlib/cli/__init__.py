"""The `fredlib` command. Only a subcommand imports PyTorch, so `fredlib --help` is instant."""

import sys
from collections.abc import Sequence

from fredlib.cli.parser import build_parsers
from fredlib.runtime.errors import FredlibError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A refusal is one message and exit status 2."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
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

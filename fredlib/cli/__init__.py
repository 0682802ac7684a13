"""The `fredlib` command. Only a subcommand imports PyTorch, so `fredlib --help` is instant."""

from fredlib.cli.program import main

__all__ = ["main"]

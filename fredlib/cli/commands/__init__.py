"""One module for each command. Its `add_arguments(parser)` names the flags and the function."""

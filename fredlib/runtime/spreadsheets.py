"""Text in a CSV file that no spreadsheet runs as a formula, and that reads back as it was.

A spreadsheet runs a cell that starts with `=`, `+`, `-` or `@`, unless an apostrophe comes first.
Where the locale separates cells by semicolons or tabs, a cell can also start in the middle of our
text, whatever quotes surround it. So an apostrophe goes wherever a cell could start with a formula.
"""

import re

_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
# Text that already has an apostrophe there gets another, so that `unescape` can always remove one.
_FORMULA_FOLLOWS = r"""(?=['"\s]*[=+@-])"""
_NEEDS_APOSTROPHE = re.compile(_CELL_START + _FORMULA_FOLLOWS)
_ADDED_APOSTROPHE = re.compile(_CELL_START + "'" + _FORMULA_FOLLOWS)
_SIGNED_NUMBER = re.compile(r"[-+][\d.]*")


def escape(text: str) -> str:
    """`=1+1` becomes `'=1+1`, and `x;=1+1` becomes `x;'=1+1`. A number such as `-1` stays."""
    if _SIGNED_NUMBER.fullmatch(text):
        return text
    return _NEEDS_APOSTROPHE.sub("'", text)


def unescape(cell: str) -> str:
    """The text that `escape` turned into this cell."""
    return _ADDED_APOSTROPHE.sub("", cell)

"""The largest things that fredlib reads. Each is checked before memory is set aside for it."""

import math
from collections.abc import Sequence

from fredlib.runtime.errors import FredlibError

#: Values in one example: a 2,048 x 2,048 colour image or a 256³ volume fits.
EXAMPLE_VALUES = 2**24
#: Values in a decoded set, which is 4 GiB of float32.
DECODED_VALUES = 2**30
#: Bytes that one array of a `.npz` file may unpack to, unless it is mapped.
ARRAY_BYTES = 2**35
#: Bytes that a workbook, a text table or a `.pt` file may unpack to.
ARCHIVE_BYTES = 2**32


def check(amount: int, limit: int, what: str, cure: str = "") -> None:
    """Refuse an `amount` above the `limit`. `what` describes it, with `{}` for the amount."""
    if amount <= limit:
        return
    found = what.replace("{}", f"{amount:,}")
    message = f"{found}, and the limit is {limit:,}"
    raise FredlibError(f"{message}; {cure}" if cure else message)


def check_example(shape: Sequence[int]) -> None:
    """Refuse examples of this shape if they are too large."""
    what = f"an example of shape {tuple(shape)} has {{}} values"
    check(math.prod(shape), EXAMPLE_VALUES, what, "make the examples smaller")


def check_decoded(values: int) -> None:
    """Refuse a distilled set that would decode to too many values."""
    check(values, DECODED_VALUES, "the set would decode to {} values")

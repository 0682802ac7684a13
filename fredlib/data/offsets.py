"""Keeps large, close values apart in float32, by subtracting a round number from them.

float32 has 24 bits, so it rounds 9,192,631,000 and 9,192,631,100 to one number. Without their
offset of 9,192,631,000 they are 0 and 100.
"""

import math

import numpy as np

#: A column gets an offset if float32 would move a value by more than this share of its deviation.
TOLERATED_ROUNDING = 1e-3
#: (feature, offset) for each feature that has one
Offsets = tuple[tuple[int, float], ...]


def offset_of(values: np.ndarray) -> float:
    """What to subtract from `values` (N,), which may hold NaN. It is 0 for most columns.

    It is the mean, rounded to a power of ten above the deviation, so it tells of no single row.
    """
    if np.can_cast(values.dtype, np.float32):
        return 0.0
    given = values.astype(np.float64)
    given = given[np.abs(given) <= np.finfo(np.float32).max]
    if len(given) == 0:
        return 0.0
    rounding = np.abs(given - given.astype(np.float32)).max()
    deviation = (given - given[0]).std() or 1.0
    if rounding <= TOLERATED_ROUNDING * deviation:
        return 0.0
    return round(float(given.mean()), -math.ceil(math.log10(deviation)))


def offsets_of(rows: np.ndarray) -> Offsets:
    """(column, offset) for each column of `rows` (N, d) that needs one."""
    if np.can_cast(rows.dtype, np.float32):
        return ()
    offsets = (offset_of(column) for column in rows.T)
    return tuple((column, offset) for column, offset in enumerate(offsets) if offset)


def without_offsets(values: np.ndarray, offsets: Offsets) -> np.ndarray:
    """`values` (N, d, ...) as float32, less their offsets. What is too large becomes infinite."""
    with np.errstate(over="ignore"):
        result = values.astype(np.float32, copy=bool(offsets))
        for column, offset in offsets:
            result[:, column] = values[:, column].astype(np.float64) - offset
    return result

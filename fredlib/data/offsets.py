"""Keeps large, close values apart in float32, by subtracting a round number from them.

float32 has 24 bits, so it rounds 9,192,631,000 and 9,192,631,100 to one number. Without their
offset of 9,192,631,000 they are 0 and 100.
"""

import math

import numpy as np

#: A column gets an offset if float32 would move a value by more than this share of its deviation.
TOLERATED_ROUNDING = 1e-3


def offset_of(values: np.ndarray) -> float:
    """What to subtract from `values` (N,), which may hold NaN. It is 0 for most columns.

    It is the mean, rounded to a power of ten above the deviation, so it tells of no single row.
    """
    given = values[np.isfinite(values)].astype(np.float64)
    if len(given) == 0:
        return 0.0
    rounding = np.abs(given - given.astype(np.float32)).max()
    deviation = (given - given[0]).std() or 1.0
    if rounding <= TOLERATED_ROUNDING * deviation:
        return 0.0
    return round(float(given.mean()), -math.ceil(math.log10(deviation)))

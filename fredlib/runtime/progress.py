"""Progress bars with the time left. `TQDM_DISABLE=1` turns them off."""

import math

from tqdm import tqdm

from fredlib.runtime import processes


def steps(label: str, stop: int, start: int = 0) -> tqdm:
    """Iterate over `range(start, stop)`; a bar appears if that takes more than a second."""
    delay = 1 if processes.is_first() else math.inf
    return tqdm(range(start, stop), label, total=stop, initial=start, delay=delay, mininterval=0.5)

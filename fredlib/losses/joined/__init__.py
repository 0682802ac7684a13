"""Our own loss: the set is the inducing points of a GP whose kernel is a network's features.

`loss.py` has the step. A preset gives it its `kernels` and the weights of its `terms`.
"""

from fredlib.losses.joined.everyday import Everyday
from fredlib.losses.joined.fitted import GP, Compact, Portable

__all__ = ["GP", "Compact", "Everyday", "Portable"]

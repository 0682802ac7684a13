"""The units in which frequency coefficients are learnt."""

from torch import Tensor


def step_units(variance: Tensor, power: float) -> Tensor:
    """Each coefficient's standard deviation to this `power`, scaled to a mean square of 1.

    Adam moves every number alike. A coefficient that is held as `value / unit` therefore takes
    steps in proportion to its unit, which is large where the real examples vary much.
    """
    # The floor keeps a constant coefficient moving, and a class of one example.
    squares = (variance + 1e-4 * variance.mean() + 1e-30) ** power
    return (squares / squares.mean()).sqrt()

"""A set that starts from blends ends without near-copies of real examples, or is refused."""

from fredlib.data import Dataset
from fredlib.parameterizations import Parameterization
from fredlib.parameterizations.packed import Packed
from fredlib.problem import Problem
from fredlib.problem.near_copies import distinct_rows, move_near_copies
from fredlib.runtime.errors import FredlibError

#: Packing rounds the moved examples, so the packed set is checked again, up to this many times.
MOST_ROUNDS = 8
CURE = "pass init='random' (--init random) to allow copies of real examples"


def hides(stored: Parameterization) -> bool:
    """Whether this set promises to hold no near-copy."""
    return isinstance(stored, Packed) and stored.settings.init == "blends"


def check_classes_can_hide(problem: Problem, data: Dataset) -> None:
    """Whatever stands for a class of one example is a picture of it."""
    for name, rows in zip(data.classes, problem.members, strict=True):
        if len(distinct_rows(problem, rows)) < 2:
            raise FredlibError(
                f"the class {name!r} has one training example, which the set would disclose; add "
                f"more, leave the class out with classes=..., or {CURE}"
            )


def finished_without_near_copies(stored: Parameterization, problem: Problem) -> Parameterization:
    """`stored.finish()`, with each near-copy blended into its neighbours. `stored` is unchanged."""
    assert isinstance(stored, Packed)
    for number in range(MOST_ROUNDS):
        finished = stored.finish()
        x, y = finished.decode()
        # Rounding can undo a small move, so each round moves further.
        is_copy, replacements = move_near_copies(problem, x, y, fewest_moves=1 + 3 * number)
        if not is_copy.any():
            return finished
        stored = stored.with_examples(is_copy, replacements)
    raise FredlibError(
        f"the set keeps near-copies of real examples ({len(replacements)}), because the data have "
        f"too few that are alike; add more, or {CURE}"
    )

"""How other distillation code prepares its images and scores its sets.

All of it trains the same ConvNet by the same SGD schedule as our standard protocol does. What
differs is the augmentation, the number of epochs, the batch and the labels.
"""

from dataclasses import dataclass

from fredlib.distilled import Distilled
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.settings import Json

#: The options of `evaluate` that change how a network is trained.
_TRAINING_OPTIONS = ("epochs", "augment", "lr", "batch", "optimizer", "labels")


@dataclass(frozen=True)
class Code:
    """One published code base."""

    title: str
    #: Whether it matches trajectories. Such code learns a step size, and may whiten its images.
    learns_lr: bool
    #: Options of `evaluate`, and for the names of some data sets, other ones.
    recipe: Json
    exceptions: dict[str, Json]


_DSA: Json = {"augment": "dsa", "epochs": 1000}
_DSA_FOR_DIGITS: Json = _DSA | {"augment": "colour,crop,cutout,scale,rotate"}
CODES = {
    "dc": Code(
        "DC",
        False,
        {"augment": "none", "epochs": 300},
        {"mnist": {"augment": "dc", "epochs": 1000}},
    ),
    "dsa": Code("DSA", False, _DSA, {"mnist": _DSA_FOR_DIGITS, "svhn": _DSA_FOR_DIGITS}),
    "dm": Code("DM", False, _DSA, {}),
    "mtt": Code("MTT", True, _DSA, {}),
    "datm": Code("DATM", True, _DSA | {"batch": 128}, {}),
}
#: The DC, DSA and DM code has these. MTT and its descendants use CIFAR-10's, as fredlib does.
CIFAR100_OWN = {"mean": (0.5071, 0.4866, 0.4409), "std": (0.2673, 0.2564, 0.2762)}


def code_named(name: object) -> Code:
    """The entry of `CODES`."""
    if not isinstance(name, str) or name not in CODES:
        raise unknown("code", name, CODES)
    return CODES[name]


def with_recipe(small: Distilled, options: Json) -> tuple[Json, str | None]:
    """The options of `evaluate` under the recipe that they ask for, and that recipe in words.

    A set of our own has one recipe, which is not worth naming unless it is asked for.
    """
    given = {name: value for name, value in options.items() if value is not None}
    recipe = given.get("recipe", "own" if "code" in small.settings else None)
    if recipe == "own":
        defaults, words = _own_recipe(small)
    elif recipe == "standard" and not small.is_regression:
        defaults, words = {"labels": "hard"}, "fredlib's recipe"
    elif "imported" in small.settings:
        defaults, words = {}, "fredlib's recipe"
    else:
        return given, None

    if given.get("protocol", "standard") != "standard":
        defaults.pop("epochs", None)  # a shorter protocol has its own
    options = defaults | given
    if small.labels is not None and not small.is_regression:
        words += f", {options.get('labels') or small.recipe.get('labels', 'soft')} labels"
    changed = [name for name in _TRAINING_OPTIONS if name in given and name != "labels"]
    if changed:
        words += f", with your {' and '.join(changed)}"
    return options, words


def _own_recipe(small: Distilled) -> tuple[Json, str]:
    if "code" not in small.settings:
        raise FredlibError("this set does not say which code made it; import it with code=...")
    code = code_named(small.settings["code"])
    recipe = code.exceptions.get(str(small.settings.get("data")), code.recipe)
    return dict(recipe), f"{code.title}'s own recipe"

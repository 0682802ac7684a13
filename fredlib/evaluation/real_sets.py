"""Real examples in the form of a distilled set, so that `evaluate` scores both alike."""

from collections.abc import Sequence

import torch
from torch import Tensor

from fredlib.augment import Augmentation
from fredlib.data import Dataset
from fredlib.distilled import Distilled
from fredlib.parameterizations.base import StorageSettings
from fredlib.parameterizations.pixels import Pixels
from fredlib.problem import Layout
from fredlib.runtime import limits
from fredlib.runtime.randomness import stream
from fredlib.runtime.settings import Json


def random_subset(data: Dataset, per_class: int, seed: int = 0) -> Distilled:
    """Random training examples. `settings` holds how many are `stored`, and their `bytes`."""
    by_class = [
        data.train.x[members] for members in random_members(data, per_class, seed, "subset")
    ]
    stored = sum(map(len, by_class))
    settings = {"stored": stored, "bytes": stored * data.train.x[0].nbytes}
    return as_set(data, by_class, per_class, settings)


def random_members(data: Dataset, per_class: int, seed: int, purpose: str) -> list[Tensor]:
    """For each class, the positions of up to `per_class` different training examples."""
    data.require_training_split()
    limits.check_decoded(Layout(data.shape, len(data.classes)).budget(per_class))
    chosen = []
    for label in range(len(data.classes)):
        members = (data.train.y == label).nonzero()[:, 0]
        order = torch.randperm(len(members), generator=stream(seed, purpose, label))
        chosen.append(members[order[:per_class]])
    return chosen


def as_set(data: Dataset, by_class: Sequence[Tensor], per_class: int, settings: Json) -> Distilled:
    """A set of these unnormalised examples, with the standard recipe.

    A class with fewer than `per_class` examples repeats them, so that the classes are equal.
    """
    filled = [own[torch.arange(per_class) % len(own)] for own in by_class]
    pixels = torch.stack([data.normalisation(own) for own in filled])
    layout = Layout(data.shape, len(data.classes))
    stored = Pixels(StorageSettings(ipc=per_class), layout, {"pixels": pixels})
    augment = Augmentation.parse(None, data.shape)
    recipe = {"network": "convnet", "augment": str(augment), "lr": 0.01}
    return Distilled(stored, data.classes, data.normalisation, recipe, settings)

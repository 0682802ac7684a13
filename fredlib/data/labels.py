"""Labels as numbered classes, and the classes' names."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fredlib.data.dataset import Dataset
from fredlib.runtime.errors import FredlibError

#: Above this, float64 no longer tells neighbouring whole numbers apart.
LARGEST_EXACT_FLOAT = 2**53

logger = logging.getLogger(__name__)


def plain_labels(y: np.ndarray, which: str) -> np.ndarray:
    """(N,) whole numbers, truth values or text, from (N,), (N, 1) or one-hot (N, classes)."""
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        y = y.argmax(1)
    if y.ndim != 1:
        raise FredlibError(f"the {which} labels must give one class per example, not {y.shape}")
    if y.dtype.kind == "f":
        if not (np.isfinite(y) & (y == y.round())).all():
            raise FredlibError(f"the {which} labels must be classes, but some are NaN or fractions")
        if (np.abs(y.astype(np.float64)) > LARGEST_EXACT_FLOAT).any():
            raise FredlibError(f"the {which} labels are too long for floats; give them as text")
        return y.astype(np.int64)
    if y.dtype.kind not in "OSU":
        return y
    text = np.array([_as_text(label) for label in y.tolist()], dtype=str)
    # NumPy spells out the NaN in a list of text.
    if np.isin(text, ("nan", "<NA>")).any() or any(label is None for label in y):
        raise FredlibError(f"some {which} labels are missing")
    return text


def _as_text(label: Any) -> str:
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def class_numbers(labels: Sequence[Any], classes: Sequence[Any], which: str) -> np.ndarray:
    """The position of each of the `which` split's labels among the training split's `classes`."""
    number_of = {name: position for position, name in enumerate(classes)}
    unseen = sorted(set(labels) - number_of.keys())
    if unseen:
        raise FredlibError(f"the {which} split has classes that the training split lacks: {unseen}")
    return np.array([number_of[label] for label in labels], dtype=np.int64)


def with_names(data: Dataset, names: Sequence[str] | Mapping[int, str]) -> Dataset:
    """Call the class with the label `i` `names[i]`. Labels that are no such numbers stay."""
    name_of = {str(label): name for label, name in distinct_names(names).items()}
    if all(label in name_of for label in data.classes):
        return dataclasses.replace(data, classes=tuple(name_of[label] for label in data.classes))
    if not set(data.classes) <= set(name_of.values()):
        logger.warning("The labels of %s do not count its class names from 0.", data.name)
    return data


def distinct_names(names: Sequence[str] | Mapping[int, str]) -> dict[int, str]:
    """label -> name. Classes that share a name get their labels added, as in "crane (134)"."""
    name_of = dict(names if isinstance(names, Mapping) else enumerate(names))
    uses = Counter(name_of.values())
    return {n: f"{name} ({n})" if uses[name] > 1 else name for n, name in name_of.items()}

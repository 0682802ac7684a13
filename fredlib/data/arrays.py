"""Data sets from arrays, `.npz` files and torch Datasets."""

import dataclasses
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from fredlib.data.dataset import Dataset, Split
from fredlib.data.mapped import MappedNpz, as_tensor
from fredlib.data.pictures import stack_pictures
from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError, reading

# The keys of (examples, labels) in the training and the test split: Keras, MedMNIST, our export.
KEY_SCHEMES = (
    (("x_train", "y_train"), ("x_test", "y_test")),
    (("train_images", "train_labels"), ("test_images", "test_labels")),
    (("x", "y"), ("x_test", "y_test")),
)
VALIDATION_KEYS = (("x_val", "y_val"), ("x_valid", "y_valid"), ("val_images", "val_labels"))
MOST_CHANNELS = 4
Pair = tuple[Any, Any]

logger = logging.getLogger(__name__)


def from_npz(path: Path) -> Dataset:
    """Read a `.npz` file with the keys that `from_mapping` takes."""
    with open_npz(path) as arrays:
        return from_mapping(path.stem, arrays)


@contextmanager
def open_npz(path: Path) -> Iterator[Mapping[str, Any]]:
    """A `.npz` file's arrays. Pickled ones are refused, and large uncompressed ones mapped."""
    with reading(path, "no .npz file of plain arrays"), path.open("rb") as file:
        yield MappedNpz(path, np.lib.npyio.NpzFile(file, allow_pickle=False))


def from_mapping(name: str, arrays: Mapping[str, Any]) -> Dataset:
    """Read arrays under Keras's or MedMNIST's keys."""
    held = next(((arrays[x], arrays[y]) for x, y in VALIDATION_KEYS if {x, y} <= {*arrays}), None)
    for (x_train, y_train), (x_test, y_test) in KEY_SCHEMES:
        if set(arrays) - {"classes"} == {x_test, y_test}:
            data = from_test_arrays(name, (arrays[x_test], arrays[y_test]))
        elif x_train in arrays and y_train in arrays:
            if (x_test in arrays) != (y_test in arrays):
                raise FredlibError(f"{name} has only one of {x_test} and {y_test}")
            test = (arrays[x_test], arrays[y_test]) if x_test in arrays else None
            data = from_arrays(name, (arrays[x_train], arrays[y_train]), test, held)
        else:
            continue
        return with_names(data, arrays["classes"]) if "classes" in arrays else data
    wanted = " or ".join(" and ".join(train) for train, _ in KEY_SCHEMES)
    raise FredlibError(f"{name} has the keys {sorted(arrays)}; expected {wanted}")


def from_torch(splits: Sequence[Any], size: int | None) -> Dataset:
    """A training and perhaps a test Dataset, which yield (example, label)."""
    items = [pairs_of(split) for split in splits]
    name, examples = type(splits[0]).__name__, [pair[0] for pairs in items for pair in pairs]
    if all(isinstance(example, Image.Image) for example in examples):
        x = stack_pictures(examples, size, name).numpy()
    else:
        arrays = list(map(as_array, examples))
        if len(shapes := {array.shape for array in arrays}) > 1:
            raise FredlibError(f"the examples differ in shape: {sorted(shapes)[:3]}")
        x = np.stack(arrays)
    y = as_array([as_array(pair[1]) for pairs in items for pair in pairs])
    cut, names = len(items[0]), list(map(_class_names, splits))
    if names[0] and names[-1] and names[0] != names[-1]:  # each numbered the classes that it has
        y[cut:] = _numbers(names[1], names[0], "test")[y[cut:]]
    data = from_arrays(name, (x[:cut], y[:cut]), (x[cut:], y[cut:]) if splits[1:] else None)
    return with_names(data, names[0]) if names[0] else data


def with_names(data: Dataset, names: Any) -> Dataset:
    """Call the class with the label `i` `names[i]`. Labels that are no such positions stay."""
    names = [str(name) for name in as_array(names).astype(str).ravel()]
    if not all(label.isdecimal() and int(label) < len(names) for label in data.classes):
        if not set(data.classes) <= set(names):
            logger.warning("The labels of %s do not count its class names from 0.", data.name)
        return data
    return dataclasses.replace(data, classes=tuple(names[int(label)] for label in data.classes))


def _class_names(split: Any) -> list[str]:
    while isinstance(split, torch.utils.data.Subset):
        split = split.dataset
    names = getattr(split, "classes", None)
    # A transform of the targets may have renumbered them.
    if not isinstance(names, list | tuple | np.ndarray) or getattr(split, "target_transform", None):
        return []
    return [str(name[0] if isinstance(name, tuple) else name) for name in names]  # synonyms


def pairs_of(split: Any) -> list[Pair]:
    """The (example, label) pairs of a torch Dataset."""
    iterable = isinstance(split, torch.utils.data.IterableDataset)
    pairs = list(split) if iterable else [split[index] for index in range(len(split))]
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise FredlibError("a torch Dataset must yield (example, label) pairs")
    return pairs


def from_arrays(
    name: str, train: Pair, test: Pair | None = None, validation: Pair | None = None
) -> Dataset:
    """Check and convert (examples, labels) pairs. Classes are numbered in sorted order."""
    x, labels = _examples(train[0], "training"), _labels(train[1], "training")
    values, y = np.unique(labels, return_inverse=True)
    if len(values) < 2:
        raise FredlibError(f"{name} has one class; distillation needs at least two")
    classes = tuple(map(str, values))
    training = _split(x, y, "training")

    def like_training(pair: Pair, which: str) -> Split:
        other, labels = _examples(pair[0], which), _labels(pair[1], which)
        if other.shape[1:] != x.shape[1:] or other.dtype != x.dtype:
            ours, theirs = (f"{tuple(part.shape[1:])}, {part.dtype}" for part in (x, other))
            raise FredlibError(f"training examples are {ours} but {which} examples are {theirs}")
        return _split(other, _numbers(labels.tolist(), values.tolist(), which), which)

    held = None if validation is None else like_training(validation, "validation")
    if test is not None:
        return Dataset(name, training, like_training(test, "test"), classes, validation=held)
    if held is not None:
        logger.warning("%s has no test split, so its validation split serves as one.", name)
        return Dataset(name, training, held, classes)
    return Dataset.holding_out(name, training, classes)


def from_test_arrays(name: str, test: Pair) -> Dataset:
    """A set that is for testing only."""
    values, y = np.unique(_labels(test[1], "test"), return_inverse=True)
    split = _split(_examples(test[0], "test"), y, "test")
    return Dataset.test_only(name, split, tuple(map(str, values)))


def as_array(values: Any) -> np.ndarray:
    """A tensor, a list or an array as an array."""
    if isinstance(values, Tensor):
        return (values.float() if values.dtype == torch.bfloat16 else values).numpy(force=True)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise FredlibError(f"the examples or labels differ in shape: {error}") from error


def _numbers(labels: list[Any], classes: list[Any], which: str) -> np.ndarray:
    number = {name: position for position, name in enumerate(classes)}
    if unseen := sorted(set(labels) - number.keys()):
        raise FredlibError(f"the {which} split has classes that the training split lacks: {unseen}")
    return np.array([number[label] for label in labels])


def _split(x: Tensor, y: np.ndarray, which: str) -> Split:
    if len(x) != len(y):
        raise FredlibError(f"the {which} split has {len(x)} examples but {len(y)} labels")
    return Split(x, torch.from_numpy(y.astype(np.int64)))


def _examples(values: Any, which: str) -> Tensor:
    x = as_array(values)
    if x.dtype.kind not in "buif" or not 2 <= x.ndim <= 5 or x.size == 0:
        raise FredlibError(
            f"the {which} examples must be a non-empty array of numbers with 2 to 5 axes, "
            f"not {x.dtype} of shape {x.shape}"
        )
    limits.check_example(x.shape[1:])
    if isinstance(values, np.memmap) and x.ndim > 2 and x.dtype == np.uint8:
        return as_tensor(channels_first(x))  # it stays on disk, in the order it has there
    if x.ndim > 2 and x.dtype.kind in "ui" and x.min() >= 0 and x.max() <= 255:
        x = x.astype(np.uint8, copy=False)  # 8-bit images, whichever integer type holds them
    else:
        x = x.astype(np.float32, copy=False)
        finite = np.isfinite(x).reshape(len(x), -1).all(1)
        if not finite.all():
            raise FredlibError(f"{which} example {finite.argmin()} has a NaN or infinite value")
    return torch.from_numpy(np.require(channels_first(x), requirements=["C", "W"]))


def channels_first(x: np.ndarray) -> np.ndarray:
    """An axis of at most four values, first or last, is the channels; else there is one channel."""
    if x.ndim == 2 or x.shape[1] <= MOST_CHANNELS:
        return x
    if x.shape[-1] <= MOST_CHANNELS:
        return np.moveaxis(x, -1, 1)
    if x.ndim == 5:
        raise FredlibError(f"shape {x.shape} has no axis of at most {MOST_CHANNELS} channels")
    return x[:, None]


def _labels(values: Any, which: str) -> np.ndarray:
    y = as_array(values)
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        y = y.argmax(1)  # one-hot
    if y.ndim != 1:
        raise FredlibError(f"the {which} labels must give one class per example, not {y.shape}")
    if y.dtype.kind == "f":
        if not (np.isfinite(y) & (y == y.round())).all():
            raise FredlibError(f"the {which} labels must be classes, but some are NaN or fractions")
        return y.astype(np.int64)
    if y.dtype.kind == "O" and any(label is None or str(label) in ("nan", "<NA>") for label in y):
        raise FredlibError(f"some {which} labels are missing")
    return y.astype(str) if y.dtype.kind in "OS" else y

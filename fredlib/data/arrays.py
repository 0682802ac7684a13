"""Data sets from arrays, and from dicts and `.npz` files of them."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fredlib.data.dataset import Dataset, Split
from fredlib.data.holding_out import hold_out_rows
from fredlib.data.labels import class_numbers, plain_labels, with_names
from fredlib.data.mapped import MappedNpz, as_tensor
from fredlib.data.offsets import offset_of, offsets_of, without_offsets
from fredlib.data.schema import TableSchema
from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError, reading

#: The keys of (examples, labels) in the training and the test split: Keras, MedMNIST, our export.
KEY_SCHEMES = (
    (("x_train", "y_train"), ("x_test", "y_test")),
    (("train_images", "train_labels"), ("test_images", "test_labels")),
    (("x", "y"), ("x_test", "y_test")),
)
VALIDATION_KEYS = (("x_val", "y_val"), ("x_valid", "y_valid"), ("val_images", "val_labels"))
MOST_CHANNELS = 4
#: (examples, labels)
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
    """Read arrays under Keras's or MedMNIST's keys, with any names under `classes`."""
    data = from_arrays(name, *_pairs_in(name, arrays))
    if "classes" not in arrays:
        return data
    return with_names(data, as_array(arrays["classes"]).astype(str).ravel().tolist())


def _pairs_in(name: str, arrays: Mapping[str, Any]) -> tuple[Pair | None, Pair | None, Pair | None]:
    """The training, test and validation pairs."""

    def pair(x: str, y: str) -> Pair | None:
        return (arrays[x], arrays[y]) if x in arrays and y in arrays else None

    for train_keys, (x_test, y_test) in KEY_SCHEMES:
        if set(arrays) - {"classes"} == {x_test, y_test}:
            return None, pair(x_test, y_test), None
        train = pair(*train_keys)
        if train is None:
            continue
        if (x_test in arrays) != (y_test in arrays):
            raise FredlibError(f"{name} has only one of {x_test} and {y_test}")
        validations = filter(None, (pair(*keys) for keys in VALIDATION_KEYS))
        return train, pair(x_test, y_test), next(validations, None)
    wanted = " or ".join(" and ".join(train_keys) for train_keys, _ in KEY_SCHEMES)
    raise FredlibError(f"{name} has the keys {sorted(arrays)}; expected {wanted}")


def from_arrays(
    name: str, train: Pair | None, test: Pair | None = None, validation: Pair | None = None
) -> Dataset:
    """Check and convert (examples, labels) pairs. Classes are numbered in sorted order.

    Without `train`, the set is for testing only.
    """
    given = {"training": train, "test": test, "validation": validation}
    pairs = {which: pair for which, pair in given.items() if pair is not None}
    examples, units = _examples({which: x for which, (x, _) in pairs.items()})
    labels = {which: plain_labels(as_array(y), which) for which, (_, y) in pairs.items()}
    values = np.unique(next(iter(labels.values())))
    if train is not None and len(values) < 2:
        raise FredlibError(f"{name} has one class; distillation needs at least two")

    splits = {}
    for which, x in examples.items():
        y = class_numbers(labels[which].tolist(), values.tolist(), which)
        if len(x) != len(y):
            raise FredlibError(f"the {which} split has {len(x)} examples but {len(y)} labels")
        splits[which] = Split(x, torch.from_numpy(y))
    classes = tuple(map(str, values))
    data = from_splits(name, classes, *(splits.get(which) for which in given))
    return data.with_schema(units)


def from_splits(
    name: str,
    classes: tuple[str, ...],
    train: Split | None,
    test: Split | None,
    validation: Split | None,
) -> Dataset:
    """A set from whichever splits its source has."""
    if test is None and validation is not None:
        logger.warning("%s has no test split, so its validation split serves as one.", name)
        test = validation
        validation = None
    if train is not None and test is not None:
        return Dataset(name, train, test, classes, validation=validation)
    if train is not None:
        return Dataset.holding_out(name, train, classes)
    if test is not None:
        return Dataset.test_only(name, test, classes)
    raise FredlibError(f"{name} has no labelled examples")


def from_regression_arrays(source: Any) -> Dataset:
    """Rows (N, d), which may have NaN for gaps, and their targets (N,)."""
    with reading("a regression's source", "neither a table nor (x, y) arrays of numbers"):
        x, y = (as_array(part).astype(np.float64) for part in source)
    if x.ndim != 2 or y.shape != x.shape[:1] or len(x) < 3:
        raise FredlibError("a regression needs at least three rows (N, d) and targets (N,)")
    units = TableSchema(offsets=offsets_of(x), label_offset=offset_of(y))
    features = torch.from_numpy(without_offsets(x, units.offsets))
    targets = torch.from_numpy(y - units.label_offset).float()
    if not targets.isfinite().all() or features.isinf().any():
        raise FredlibError("the arrays have a missing or infinite target, or an infinite feature")
    return hold_out_rows("arrays", Split(features, targets), ("target",)).with_schema(units)


def pairs_of(split: Any) -> list[Pair]:
    """The (example, label) pairs of a torch Dataset."""
    pairs = list(items_of(split))
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise FredlibError("a torch Dataset must yield (example, label) pairs")
    return pairs


def items_of(split: Any) -> Iterator[Any]:
    """The items of a torch Dataset of either style."""
    if isinstance(split, torch.utils.data.IterableDataset) or not hasattr(split, "__len__"):
        return iter(split)
    return (split[index] for index in range(len(split)))


def as_array(values: Any) -> np.ndarray:
    """A tensor, a list or an array as an array."""
    if isinstance(values, Tensor):
        if values.dtype == torch.bfloat16:  # which NumPy lacks
            values = values.float()
        return values.numpy(force=True)
    if np.ma.is_masked(values):
        raise FredlibError("an array has masked values; fill them, or remove their examples")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise FredlibError(f"the examples or labels differ in shape: {error}") from error


def channels_first(x: np.ndarray) -> np.ndarray:
    """An axis of at most four values, first or last, is the channels; else there is one channel."""
    if x.ndim == 2 or x.shape[1] <= MOST_CHANNELS:
        return x
    if x.shape[-1] <= MOST_CHANNELS:
        return np.moveaxis(x, -1, 1)
    if x.ndim == 5:
        raise FredlibError(f"shape {x.shape} has no axis of at most {MOST_CHANNELS} channels")
    return x[:, None]


def _examples(given: Mapping[str, Any]) -> tuple[dict[str, Tensor], TableSchema]:
    """Each split's examples on one scale, and how that stands to the source's."""
    arrays = {which: _checked(values, which) for which, values in given.items()}
    first = next(iter(arrays.values()))
    for which, x in arrays.items():
        # Beside floats, nothing says whether integer images were meant as 0 to 1.
        mixed = x.ndim > 2 and _holds_integers(x) != _holds_integers(first)
        if x.shape[1:] != first.shape[1:] or (mixed and any(map(_fits_8_bits, (x, first)))):
            raise FredlibError(
                f"training examples are {first.shape[1:]}, {first.dtype} "
                f"but {which} examples are {x.shape[1:]}, {x.dtype}"
            )

    units = TableSchema()
    is_8_bit = first.ndim > 2 and all(map(_fits_8_bits, arrays.values()))
    if first.ndim == 2:
        units = TableSchema(offsets=offsets_of(first))
    elif _holds_integers(first) and first.dtype != np.uint8:
        units = TableSchema(divisor=255 if is_8_bit else 1)

    tensors = {}
    for which, x in arrays.items():
        if isinstance(given[which], np.memmap) and is_8_bit and x.dtype == np.uint8:
            tensors[which] = as_tensor(x)  # it stays on disk, in the order that it has there
            continue
        x = x.astype(np.uint8, copy=False) if is_8_bit else _as_float32(x, units, which)
        tensors[which] = torch.from_numpy(np.require(x, requirements=["C", "W"]))
    return tensors, units


def _checked(values: Any, which: str) -> np.ndarray:
    """Numbers (N, d) or (N, C, *sides)."""
    x = as_array(values)
    if x.dtype.kind not in "buif" or not 2 <= x.ndim <= 5 or x.size == 0:
        raise FredlibError(
            f"the {which} examples must be a non-empty array of numbers with 2 to 5 axes, "
            f"not {x.dtype} of shape {x.shape}"
        )
    limits.check_example(x.shape[1:])
    return channels_first(x)


def _holds_integers(x: np.ndarray) -> bool:
    return x.dtype.kind in "ui"


def _fits_8_bits(x: np.ndarray) -> bool:
    return x.dtype == np.uint8 or bool(_holds_integers(x) and x.min() >= 0 and x.max() <= 255)


def _as_float32(x: np.ndarray, units: TableSchema, which: str) -> np.ndarray:
    if x.ndim > 2:
        sample = x[:: 1 + x.size // 2**20].ravel()
        offset = offset_of(sample)
        if offset:
            raise FredlibError(
                f"the {which} examples lie too close to {offset:g} to be told apart in float32; "
                "subtract that from all of them"
            )
    x = without_offsets(x, units.offsets)
    is_finite = np.isfinite(x).reshape(len(x), -1).all(1)
    if not is_finite.all():
        raise FredlibError(f"{which} example {is_finite.argmin()} has a NaN or infinite value")
    return x

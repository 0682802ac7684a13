"""Data sets that yield their examples one by one: torch's, and Hugging Face's streams."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch.utils.data import ConcatDataset, Subset

from fredlib.data.arrays import as_array, from_arrays, items_of
from fredlib.data.dataset import Dataset
from fredlib.data.labels import class_numbers, distinct_names, plain_labels, with_names
from fredlib.data.pictures import PICTURE_TYPES, stack_pictures
from fredlib.data.sources import SPLIT_NAMES, example_key, label_key
from fredlib.runtime.errors import FredlibError


class Items(NamedTuple):
    """One split: pictures or arrays, their labels, and any names for those labels."""

    examples: Sequence[Any]
    labels: Sequence[Any]
    names: Mapping[int, str]


def from_torch(
    splits: Mapping[str, Any], size: int | None, label_column: str | int | None
) -> Dataset:
    """Datasets, by their keys in `SPLIT_NAMES`, that yield (example, label) pairs or dicts."""
    name = type(next(iter(splits.values()))).__name__
    items = {split: _read_items(each, label_column) for split, each in splits.items()}
    return from_items(name, items, size)


def from_items(name: str, splits: Mapping[str, Items], size: int | None) -> Dataset:
    """A set from its splits. The first one's names and numbers of the classes are kept."""
    splits = {split: splits[split] for split in SPLIT_NAMES if split in splits}
    if not splits:
        raise FredlibError(f"{name} has no labelled examples")
    x = _stacked([example for items in splits.values() for example in items.examples], size, name)
    ends = np.cumsum([len(items.examples) for items in splits.values()])
    names = distinct_names(next(iter(splits.values())).names)

    pairs = {}
    for (split, items), part in zip(splits.items(), np.split(x, ends[:-1]), strict=True):
        which = "training" if split == "train" else split
        y = plain_labels(as_array(items.labels), which)
        own_names = distinct_names(items.names)
        if names and own_names and own_names != names:  # each numbered the classes that it has
            named = [own_names.get(label, str(label)) for label in y.tolist()]
            y = np.array(list(names))[class_numbers(named, list(names.values()), which)]
        pairs[split] = (part, y)
    data = from_arrays(name, pairs.get("train"), pairs.get("test"), pairs.get("validation"))
    return with_names(data, names) if names else data


def _stacked(examples: Sequence[Any], size: int | None, name: str) -> np.ndarray:
    if all(isinstance(example, PICTURE_TYPES) for example in examples):
        return stack_pictures(examples, size, name).numpy()
    arrays = [as_array(example) for example in examples]
    shapes = {array.shape for array in arrays}
    if len(shapes) > 1:
        raise FredlibError(f"the examples differ in shape: {sorted(shapes)[:3]}")
    # Stacked with floats, 8-bit images would count from 0 to 255 and the others from 0 to 1.
    dtypes = {array.dtype for array in arrays}
    if arrays[0].ndim > 1 and np.dtype(np.uint8) in dtypes and np.result_type(*dtypes).kind == "f":
        raise FredlibError("some examples are uint8 and others floats; give all on one scale")
    return np.stack(arrays)


def _read_items(dataset: Any, label_column: str | int | None) -> Items:
    names_by_key = _names_by_key(dataset)
    examples = []
    labels = []
    key = None
    for item in items_of(dataset):
        if isinstance(item, Mapping):
            key = key or label_key(list(item), label_column, names_by_key)
            item = item[example_key([other for other in item if other != key])], item[key]
        elif not isinstance(item, tuple | list) or len(item) != 2:
            raise FredlibError("a torch Dataset must yield (example, label) pairs, or dicts")
        elif label_column is not None:
            raise FredlibError("label_column applies to a table, or to items that are dicts")
        example, label = item
        # A Dataset may fill one buffer again and again, so each item is copied.
        examples.append(example if isinstance(example, Image.Image) else as_array(example).copy())
        labels.append(as_array(label).copy())
    if not examples:
        raise FredlibError("a torch Dataset must yield (example, label) pairs, but it is empty")
    return Items(examples, labels, names_by_key.get(key or "") or _class_names(dataset))


def _names_by_key(dataset: Any) -> dict[str, dict[int, str]]:
    """The names in each `ClassLabel` column of a Hugging Face set."""
    features = getattr(_unwrapped(dataset), "features", None)
    if not isinstance(features, Mapping):
        return {}
    named = {key: getattr(feature, "names", None) for key, feature in features.items()}
    return {key: dict(enumerate(names)) for key, names in named.items() if names}


def _class_names(dataset: torch.utils.data.Dataset) -> dict[int, str]:
    """label -> name, from the attributes that torchvision's sets have."""
    dataset = _unwrapped(dataset)
    if isinstance(dataset, ConcatDataset):
        first, *others = map(_class_names, dataset.datasets)
        if any(first.get(label, name) != name for each in others for label, name in each.items()):
            raise FredlibError("the parts of the ConcatDataset give one label to different classes")
        return {label: name for each in (first, *others) for label, name in each.items()}
    if getattr(dataset, "target_transform", None):  # it may have renumbered the classes
        return {}

    listed = getattr(dataset, "classes", None)
    names = []
    if isinstance(listed, list | tuple | np.ndarray):
        names = [str(name[0] if isinstance(name, tuple) else name) for name in listed]  # synonyms
    numbers = getattr(dataset, "class_to_idx", None)
    # Names that were put in the place of `classes` are not those of `class_to_idx`.
    if not isinstance(numbers, Mapping) or (names and not set(map(str, numbers)) <= set(names)):
        return dict(enumerate(names))
    sharing: dict[int, list[str]] = {}
    for name, label in numbers.items():
        sharing.setdefault(int(label), []).append(str(name))
    return {label: " or ".join(each) for label, each in sharing.items()}


def _unwrapped(dataset: Any) -> Any:
    while isinstance(dataset, Subset):
        dataset = dataset.dataset
    return dataset

"""A user's pictures, in one folder per class."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import torch

from fredlib.data.dataset import Dataset, Split
from fredlib.data.pictures import SUFFIXES, Picture, stack_pictures
from fredlib.runtime.errors import FredlibError

SPLIT_NAMES = {
    "train": ("train", "training"),
    "validation": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
#: What archivers, file servers, Windows and our export leave behind, besides hidden files.
LITTER = ("__macosx", "@eadir", "thumbs.db", "desktop.ini", "fredlib.json")
#: class name -> its files
Listing = dict[str, list[Path]]

logger = logging.getLogger(__name__)


def from_folder(folder: Path, size: int | None = None) -> Dataset:
    """Read `folder/<class>/...`, or `folder/<split>/<class>/...`."""
    name, skipped = folder.resolve().name, list[Path]()
    try:
        found = {split: _list_classes(path, skipped) for split, path in _splits(folder, skipped)}
    except OSError as error:
        raise FredlibError(f"cannot list {error.filename}: {error.strerror}") from error
    if skipped:
        logger.warning(
            "Left out %d files or folders that are not images in a class's folder, such as %s.",
            *(len(skipped), skipped[0]),
        )
    listings = {split: listing for split, listing in found.items() if listing}
    classes = _class_names(folder, listings)
    if "validation" in listings and "test" not in listings:
        logger.warning("%s has no labelled test images, so its validation images serve.", name)
        listings["test"] = listings.pop("validation")

    samples = {
        split: [(file, label) for label, c in enumerate(classes) for file in listing.get(c, [])]
        for split, listing in listings.items()
    }
    files: list[Picture] = [file for pairs in samples.values() for file, _ in pairs]
    images = stack_pictures(files, size, name).split([len(pairs) for pairs in samples.values()])
    splits = {
        split: Split(x, torch.tensor([label for _, label in pairs]))
        for (split, pairs), x in zip(samples.items(), images, strict=True)
    }
    if "train" not in splits:
        return Dataset.test_only(name, splits["test"], classes)
    if "test" not in splits:
        return Dataset.holding_out(name, splits["train"], classes)
    validation = splits.get("validation")
    return Dataset(name, splits["train"], splits["test"], classes, validation=validation)


def _splits(folder: Path, skipped: list[Path]) -> list[tuple[str, Path]]:
    """The split folders, or `folder` itself as the training split.

    A folder called "train" that holds images and no folders is a class: of trains.
    """
    entries, splits = _entries(folder), dict[str, Path]()
    for split, names in SPLIT_NAMES.items():
        named = [path for path in entries if path.is_dir() and _is_called(path, names)]
        named = [p for p in named if p.name.lower() in names or _has_folders(p)]
        if len(named) > 1:
            raise FredlibError(f"{folder} has both {named[0].name} and {named[1].name}; keep one")
        if named:
            splits[split] = named[0]
    if not any(map(_has_folders, splits.values())):
        if {"train", "test"} <= splits.keys():
            raise FredlibError(f"{splits['train']} needs a folder for each class")
        _refuse_hidden_splits([path for path in entries if path.is_dir()])
        return [("train", folder)]
    others = [path for path in entries if path not in splits.values()]
    if "train" not in splits and any(path.is_dir() for path in others):
        raise FredlibError(f"{folder} has a test or validation folder, but none called train")
    skipped += others
    return list(splits.items())


def _is_called(folder: Path, names: tuple[str, ...]) -> bool:
    """`training_set` and `seg_train` count as well."""
    return any(word in names for word in re.split(r"[\W_]|set$|data$", folder.name.lower()))


def _has_folders(folder: Path) -> bool:
    return any(entry.is_dir() for entry in _entries(folder))


def _refuse_hidden_splits(classes: list[Path]) -> None:
    inner = [{entry.name for entry in _entries(path) if entry.is_dir()} for path in classes]
    for path, names in zip(classes, inner, strict=True):
        if {"train", "test"} <= {name.lower() for name in names}:
            raise FredlibError(
                f"{path} has its own train and test folders; arrange them as train/{path.name} "
                f"and test/{path.name}, or if {path.name} is no class, give that folder"
            )
    if len(inner) > 1 and len(inner[0]) > 1 and all(names == inner[0] for names in inner):
        logger.warning(
            "The classes are taken to be %s. If those are splits, call them train, val and test.",
            [path.name for path in classes],
        )


def _list_classes(folder: Path, skipped: list[Path]) -> Listing:
    listing = {}
    for entry in _entries(folder):
        if entry.is_dir() and (files := list(images_under(entry, skipped))):
            listing[unicodedata.normalize("NFC", entry.name)] = files  # macOS splits accents off
        else:
            skipped.append(entry)
    return listing


def images_under(folder: Path, skipped: list[Path]) -> Iterator[Path]:
    """The pictures at any depth, in order. Other files are added to `skipped`."""
    for entry in _entries(folder):
        if entry.is_dir() and not entry.is_symlink():  # a link could lead in a circle
            yield from images_under(entry, skipped)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry
        else:
            skipped.append(entry)


def _entries(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted((path for path in visible if path.name.lower() not in LITTER), key=str)


def _class_names(folder: Path, listings: dict[str, Listing]) -> tuple[str, ...]:
    """Sorted, and as numbers if they all are, so that folders 0 to 11 keep their order."""
    names = sorted(listings.get("train") or next(iter(listings.values()), {}))
    if len(names) < 2:
        raise FredlibError(
            f"{folder} needs a folder of images for each of at least two classes, "
            f"but has {len(names)}"
        )
    for split, listing in listings.items():
        if unseen := sorted(listing.keys() - set(names)):
            raise FredlibError(f"the {split} images have classes that the others lack: {unseen}")
    return tuple(sorted(names, key=int) if all(map(str.isdecimal, names)) else names)

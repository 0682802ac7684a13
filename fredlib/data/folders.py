"""A user's pictures, in one folder per class."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import torch

from fredlib.data.dataset import Dataset, Split
from fredlib.data.pictures import SUFFIXES, Picture, stack_pictures
from fredlib.runtime import progress
from fredlib.runtime.errors import FredlibError, reading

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


def from_folder(folder: Path, size: int | None = None, legacy: bool = False) -> Dataset:
    """Read `folder/<class>/...` or `folder/<split>/<class>/...`, as `stack_pictures` does."""
    name, skipped = folder.resolve().name, list[Path]()
    with reading(folder):
        found = {split: _list_classes(path, skipped) for split, path in _splits(folder, skipped)}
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
    images = stack_pictures(files, size, name, legacy).split(list(map(len, samples.values())))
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

    A folder called "train" is a class, of trains, if it has no folders or is one among several.
    """
    inner = {path: {each.name for each in _folders(path)} for path in _folders(folder)}
    splits = {}
    for split, names in SPLIT_NAMES.items():
        named = [p for p in inner if p.name.lower() in names or (inner[p] and _is_called(p, names))]
        if len(named) > 1:
            raise FredlibError(f"{folder} has both {named[0].name} and {named[1].name}; keep one")
        if named:
            splits[split] = named[0]
    nested = [path for path in splits.values() if inner[path]]
    if not nested and {"train", "test"} <= splits.keys():
        raise FredlibError(f"{splits['train']} needs a folder for each class")
    others = [p for p in inner if nested and p not in splits.values() and any(images_under(p, []))]
    if not nested or (len(splits) == 1 and len(others) > 1):
        _refuse_hidden_splits(inner, warn=bool(nested))
        return [("train", folder)]
    if others and (len(splits) == 1 or "train" not in splits):
        raise FredlibError(
            f"{folder} has both {nested[0].name} and {others[0].name}. If they are splits, call "
            "them train and test; if they are classes, move all into a new folder called train"
        )
    skipped += [Path(entry) for entry in _entries(folder) if Path(entry) not in splits.values()]
    return list(splits.items())


def _is_called(folder: Path, names: tuple[str, ...]) -> bool:
    """`training_set` and `seg_train` count as well."""
    return any(word in names for word in re.split(r"[\W_]|set$|data$", folder.name.lower()))


def _refuse_hidden_splits(inner: dict[Path, set[str]], warn: bool) -> None:
    for path, names in inner.items():
        if {"train", "test"} <= {name.lower() for name in names}:
            raise FredlibError(
                f"{path} has its own train and test folders; arrange them as train/{path.name} "
                f"and test/{path.name}, or if {path.name} is no class, give that folder"
            )
    if warn or (len(inner) > 1 and len(set.intersection(*inner.values())) > 1):
        logger.warning(
            "The classes are taken to be %s. If those are splits, call them train, val and test.",
            [path.name for path in inner],
        )


def _list_classes(folder: Path, skipped: list[Path]) -> Listing:
    listing, entries = {}, _entries(folder)
    for entry in (entries[n] for n in progress.steps(f"listing {folder.name}", len(entries))):
        if entry.is_dir() and (files := list(images_under(Path(entry), skipped))):
            name = os.fsencode(entry.name).decode(errors="backslashreplace")  # it may be Latin-1
            listing[unicodedata.normalize("NFC", name)] = files  # macOS splits accents off
        else:
            skipped.append(Path(entry))
    return listing


def images_under(folder: Path, skipped: list[Path]) -> Iterator[Path]:
    """The pictures at any depth, in order. Other files are added to `skipped`."""
    for entry in _entries(folder):
        if entry.is_dir(follow_symlinks=False):  # a link could lead in a circle
            yield from images_under(folder / entry.name, skipped)
        elif entry.name.lower().endswith(SUFFIXES):
            yield folder / entry.name
        else:
            skipped.append(folder / entry.name)


def _folders(folder: Path) -> list[Path]:
    return [Path(entry) for entry in _entries(folder) if entry.is_dir()]


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    visible = (e for e in os.scandir(folder) if e.name[0] != "." and e.name.lower() not in LITTER)
    return sorted(visible, key=lambda entry: entry.name)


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

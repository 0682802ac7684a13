"""A user's pictures, in one folder per class."""

import json
import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import torch

from fredlib.data.arrays import from_splits
from fredlib.data.dataset import Dataset, Split
from fredlib.data.pictures import SUFFIXES, stack_pictures
from fredlib.data.sources import SPLIT_NAMES
from fredlib.runtime import progress
from fredlib.runtime.errors import FredlibError, reading

#: The file in which our export of pictures says which class each folder stands for.
MANIFEST = "fredlib.json"
#: What archivers, file servers, Windows and our export leave behind, besides hidden files.
LITTER = ("__macosx", "@eadir", "thumbs.db", "desktop.ini", MANIFEST)
#: class name -> its files
Listing = dict[str, list[Path]]
#: folder -> the names of the folders in it
Subfolders = dict[Path, set[str]]

logger = logging.getLogger(__name__)


def from_folder(folder: Path, size: int | None = None, legacy: bool = False) -> Dataset:
    """Read `folder/<class>/...` or `folder/<split>/<class>/...`, as `stack_pictures` does."""
    name = folder.resolve().name
    listings = _list_splits(folder)
    classes = _class_names(folder, listings)

    files = []
    labels: dict[str, list[int]] = {split: [] for split in listings}
    for split, listing in listings.items():
        for label, class_name in enumerate(classes):
            members = listing.get(class_name, [])
            files += members
            labels[split] += [label] * len(members)
    # All are read together, so that they get one size, one number of channels and one scale.
    images = stack_pictures(files, size, name, legacy).split([len(y) for y in labels.values()])
    splits = {
        split: Split(x, torch.tensor(y))
        for (split, y), x in zip(labels.items(), images, strict=True)
    }
    classes = _exported_names(folder, classes)
    return from_splits(
        name, classes, splits.get("train"), splits.get("test"), splits.get("validation")
    )


def _exported_names(folder: Path, classes: tuple[str, ...]) -> tuple[str, ...]:
    """An export's folders are called like `3_T_shirt`. Its manifest has the classes' own names."""
    path = folder / MANIFEST
    if not path.is_file():
        return classes
    with reading(path):
        manifest = json.loads(path.read_bytes())
        name_of = dict(zip(manifest.get("folders", []), manifest["classes"], strict=False))
    return tuple(str(name_of.get(name, name)) for name in classes)


def _list_splits(folder: Path) -> dict[str, Listing]:
    """The splits that have labelled images."""
    skipped: list[Path] = []
    with reading(folder):
        folders = _split_folders(folder, skipped)
        listings = {split: _list_classes(path, skipped) for split, path in folders.items()}
    if skipped:
        logger.warning(
            "Left out %d files or folders that are not images in a class's folder, such as %s.",
            len(skipped),
            skipped[0],
        )
    return {split: listing for split, listing in listings.items() if listing}


def _split_folders(folder: Path, skipped: list[Path]) -> dict[str, Path]:
    """Each split's folder, or `folder` itself as the training split.

    A folder called "train" is a class, of trains, if it has no folders or is one among several.
    """
    subfolders = {path: {each.name for each in _folders(path)} for path in _folders(folder)}
    splits = _named_like_splits(folder, subfolders)
    with_classes = [path for path in splits.values() if subfolders[path]]
    if not with_classes:
        if "train" in splits and "test" in splits:
            raise FredlibError(f"{splits['train']} needs a folder for each class")
        _check_classes_are_no_splits(subfolders, in_doubt=False)
        return {"train": folder}

    others = [path for path in subfolders if path not in splits.values()]
    others = [path for path in others if any(images_under(path, []))]
    if len(splits) == 1 and len(others) > 1:
        _check_classes_are_no_splits(subfolders, in_doubt=True)
        return {"train": folder}
    if others and (len(splits) == 1 or "train" not in splits):
        raise FredlibError(
            f"{folder} has both {with_classes[0].name} and {others[0].name}. If they are splits, "
            "call them train and test; if they are classes, move all into a new folder called train"
        )
    skipped += [Path(entry) for entry in _entries(folder) if Path(entry) not in splits.values()]
    return splits


def _named_like_splits(folder: Path, subfolders: Subfolders) -> dict[str, Path]:
    """A name such as `training_set` or `seg_train` counts too, if its folder has folders."""
    splits = {}
    for split, names in SPLIT_NAMES.items():
        found = []
        for path, inner in subfolders.items():
            words = re.split(r"[\W_]|set$|data$", path.name.lower())
            if path.name.lower() in names or (inner and any(word in names for word in words)):
                found.append(path)
        if len(found) > 1:
            raise FredlibError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
        if found:
            splits[split] = found[0]
    return splits


def _check_classes_are_no_splits(subfolders: Subfolders, in_doubt: bool) -> None:
    for path, names in subfolders.items():
        if {"train", "test"} <= {name.lower() for name in names}:
            raise FredlibError(
                f"{path} has its own train and test folders; arrange them as train/{path.name} "
                f"and test/{path.name}, or if {path.name} is no class, give that folder"
            )
    shared = sorted(set.intersection(*subfolders.values())) if len(subfolders) > 1 else []
    if len(shared) > 1:
        first, second = list(subfolders)[:2]
        raise FredlibError(
            f"{first} and {second.name} both hold folders called {shared[0]} and {shared[1]}, so "
            f"either level could be the classes. If {first.name} is a class, move all such folders "
            "into a new one called train. If it is a split, call the splits train, val and test; "
            "otherwise gather each class's pictures in one folder"
        )
    if in_doubt:
        logger.warning(
            "The classes are taken to be %s. If those are splits, call them train, val and test.",
            [path.name for path in subfolders],
        )


def _list_classes(folder: Path, skipped: list[Path]) -> Listing:
    listing: Listing = {}
    entries = _entries(folder)
    for position in progress.steps(f"listing {folder.name}", len(entries)):
        entry = entries[position]
        files = list(images_under(Path(entry), skipped)) if entry.is_dir() else []
        if not files:
            skipped.append(Path(entry))
            continue
        name = os.fsencode(entry.name).decode(errors="backslashreplace")  # it may be Latin-1
        name = unicodedata.normalize("NFC", name)  # macOS splits accents off
        listing.setdefault(name, []).extend(files)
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
    """What a folder holds, sorted, without hidden files and litter."""
    visible = (entry for entry in os.scandir(folder) if not entry.name.startswith("."))
    wanted = (entry for entry in visible if entry.name.lower() not in LITTER)
    return sorted(wanted, key=lambda entry: entry.name)


def _class_names(folder: Path, listings: dict[str, Listing]) -> tuple[str, ...]:
    """The first split's classes, sorted; as numbers if they all are, so that 9 precedes 10."""
    names = sorted(next(iter(listings.values()), {}))
    if len(names) < 2:
        raise FredlibError(
            f"{folder} needs a folder of images for each of at least two classes, "
            f"but has {len(names)}"
        )
    for split, listing in listings.items():
        unseen = sorted(listing.keys() - set(names))
        if unseen:
            raise FredlibError(f"the {split} images have classes that the others lack: {unseen}")
    if all(name.isdecimal() for name in names):
        names.sort(key=int)
    return tuple(names)

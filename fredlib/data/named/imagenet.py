"""The ten-class subsets of ImageNet, their part of ImageNet-C, and Tiny-ImageNet."""

from collections.abc import Sequence
from pathlib import Path

from fredlib.data.dataset import Dataset
from fredlib.data.named.image_files import class_folders, list_images, read_images
from fredlib.runtime.errors import FredlibError

CLASSES = 1000
#: Positions among the sorted WordNet ids. A class's label is its place in the list.
SUBSETS: dict[str, tuple[int, ...]] = {
    "imagenette": (0, 217, 482, 491, 497, 566, 569, 571, 574, 701),
    "imagewoof": (193, 182, 258, 162, 155, 167, 159, 273, 207, 229),
    "imagefruit": (953, 954, 949, 950, 951, 957, 952, 945, 943, 948),
    "imageyellow": (309, 986, 954, 951, 987, 779, 599, 291, 72, 11),
    "imagemeow": (281, 282, 283, 284, 285, 291, 292, 290, 289, 287),
    "imagesquawk": (84, 130, 88, 144, 145, 22, 96, 9, 100, 89),
    "imagenet-a": (255, 376, 984, 364, 500, 986, 333, 576, 148, 135),
    "imagenet-b": (129, 916, 90, 275, 995, 874, 102, 259, 685, 139),
    "imagenet-c": (565, 94, 554, 535, 92, 392, 291, 136, 324, 11),
    "imagenet-d": (9, 258, 13, 262, 19, 339, 321, 24, 93, 322),
    "imagenet-e": (816, 96, 100, 145, 739, 713, 783, 76, 688, 326),
}


def read_subset(subset: str, root: Path, size: int) -> Dataset:
    """From `imagenet/{train,val}/<WordNet id>/`, or the archives that torchvision unpacks there."""
    folder = root / "imagenet"
    splits = []
    # The official code squashes the six named subsets and crops A to E.
    squash = not subset.startswith("imagenet-")
    for split in ("train", "val"):
        if not (folder / split).is_dir():
            from torchvision.datasets import ImageNet

            ImageNet(folder, split)
        samples = _subset_samples(folder / split, subset)
        splits.append(read_images(root, f"{subset}-{split}", samples, size, squash))
    return Dataset(subset, splits[0], splits[1], _class_names(subset))


def read_corrupted_subset(
    subset: str, root: Path, size: int, variants: Sequence[tuple[str, int]]
) -> Dataset:
    """From `ImageNet-C/<corruption>/<severity>/<WordNet id>/`."""
    folders = [root / "ImageNet-C" / corruption / str(level) for corruption, level in variants]
    samples = [sample for folder in folders for sample in _subset_samples(folder, subset)]
    test = read_images(root, f"{subset}-c", samples, size)
    return Dataset.test_only(subset, test, _class_names(subset))


def read_tiny(root: Path) -> Dataset:
    """From `tiny-imagenet-200/`, as downloaded or with class folders in `val` or `val/images`."""
    train = root / "tiny-imagenet-200" / "train"
    val = root / "tiny-imagenet-200" / "val"
    classes = class_folders(train)
    if any((val / "images").glob("*.JPEG")):
        annotations = val / "val_annotations.txt"
        rows = [line.split() for line in annotations.read_text().splitlines() if line.strip()]
        for row in rows:
            if len(row) < 2 or row[1] not in classes:
                raise FredlibError(f"{annotations} gives {row[0]} no class that {train} has")
        samples = [(val / "images" / row[0], classes.index(row[1])) for row in rows]
        samples.sort(key=lambda sample: (sample[1], sample[0]))  # the order of the other layout
    elif (val / "images" / classes[0]).is_dir():  # as the official TM code has them
        samples = list_images(val / "images", classes)
    else:
        samples = list_images(val, classes)
    training = read_images(root, "tiny-imagenet-train", list_images(train, classes), 64)
    test = read_images(root, "tiny-imagenet-val", samples, 64)
    return Dataset("tiny-imagenet", training, test, tuple(classes))


def _subset_samples(folder: Path, subset: str) -> list[tuple[Path, int]]:
    names = class_folders(folder)
    if len(names) != CLASSES:
        raise FredlibError(
            f"{subset} picks its classes by position among ImageNet's {CLASSES:,}, but {folder} "
            f"has {len(names):,} folders; it needs one per WordNet id (unused ones may be empty)"
        )
    return list_images(folder, [names[index] for index in SUBSETS[subset]])


def _class_names(subset: str) -> tuple[str, ...]:
    from torchvision.models import ResNet18_Weights  # only its list of names; nothing is fetched

    return tuple(ResNet18_Weights.DEFAULT.meta["categories"][index] for index in SUBSETS[subset])

"""How to make the data sets that serve one chapter. `pyproject.toml` lists their names."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fredbook.datasets import planted, voxels
from fredlib.data import Dataset
from fredlib.data.named import SOURCES, Source, load_named
from fredlib.data.named.image_files import class_folders, list_images, read_images


def _changed(name: str, change: Callable[[Dataset], Dataset]) -> Source:
    """The named set `name` with a `change`, and with its published constants."""
    return replace(SOURCES[name], read=lambda _: change(load_named(name)), classes=())


def _read_imagenette(root: Path, size: int) -> Dataset:
    """fast.ai's own split, from `imagenette/{train,val}/<WordNet id>/`."""
    folder = root / "imagenette"
    classes = class_folders(folder / "train")
    train = read_images(root, "fastai-train", list_images(folder / "train", classes), size)
    test = read_images(root, "fastai-val", list_images(folder / "val", classes), size)
    return Dataset("imagenette-fastai", train, test, tuple(classes))


_THINGS = (
    "tench",
    "springer",
    "cassette player",
    "chain saw",
    "church",
    "French horn",
    "garbage truck",
    "gas pump",
    "golf ball",
    "parachute",
)
IMAGENETTE_FASTAI = replace(SOURCES["imagenette"], read=_read_imagenette, classes=_THINGS)
MNIST_3D_STAND_IN = replace(SOURCES["mnist-3d"], read=_changed("mnist", voxels.voxel_digits).read)
PULSES = Source(lambda _: planted.pulses(), mean=(0.0,), std=(1.0,))
WATERMARKED = _changed("fashion-mnist", planted.watermarked)
POISONED = _changed("fashion-mnist", planted.poisoned)
SAMPLE_WATERMARKED = _changed("fashion-mnist-sample", planted.watermarked)
SAMPLE_POISONED = _changed("fashion-mnist-sample", planted.poisoned)

"""The list of named sets, with their class names and published constants, and how one is loaded."""

import dataclasses
import os
from collections import UserDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import torch

from fredlib.data.arrays import from_npz
from fredlib.data.dataset import Dataset
from fredlib.data.named import imagenet, lsun, readers, shifted, tables
from fredlib.data.normalisation import Normalisation
from fredlib.data.resizing import resized
from fredlib.runtime.errors import FredlibError


def data_root() -> Path:
    """`$FREDLIB_DATA`, by default `~/.cache/fredlib`."""
    return Path(os.environ.get("FREDLIB_DATA") or "~/.cache/fredlib").expanduser()


@dataclass(frozen=True)
class Source:
    """How to read a set under the data folder, with its class names and published constants."""

    #: Takes the data folder, and the keywords `size` or `variants` if the fields below say so.
    read: Callable[..., Dataset]
    classes: tuple[str, ...] = ()
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    #: For images of mixed sizes, the side that they are decoded to unless the caller names another.
    size: int | None = None
    #: Whether the name takes `:<corruption>:<severity>`.
    corrupted: bool = False
    table: bool = False


class _Sources(UserDict[str, Any]):
    """Installed packages add names by entry points, which are imported only when asked for."""

    def __getitem__(self, name: str) -> Source:
        found = self.data[name]
        return found.load() if isinstance(found, EntryPoint) else found


_NUMERALS = tuple("0123456789")
_GARMENTS = (
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
)
_CIFAR10_CLASSES = (
    *("airplane", "automobile", "bird", "cat", "deer"),
    *("dog", "frog", "horse", "ship", "truck"),
)
# The constants are those of FreD's official code, so that its learning rates carry over.
_like_mnist = partial(Source, classes=_NUMERALS, mean=(0.1307,), std=(0.3081,))
_like_fashion = partial(Source, classes=_GARMENTS, mean=(0.2861,), std=(0.3530,))
_like_svhn = partial(Source, mean=(0.4377, 0.4438, 0.4728), std=(0.1980, 0.2010, 0.1970))
_like_cifar = partial(Source, mean=(0.4914, 0.4822, 0.4465), std=(0.2023, 0.1994, 0.2010))
_like_imagenet = partial(Source, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))

#: Sets that a package ships, or whose files have one fixed layout, split and list of classes.
FIXED_LAYOUT = {
    *("fashion-mnist-sample", "digits", "breast-cancer"),
    *("fashion-mnist", "mnist", "cifar10", "cifar100", "svhn"),
}
#: Sets that also have a generated stand-in for their corrupted test split.
_CORRUPTIBLE = ("fashion-mnist-sample", "fashion-mnist", "mnist", "svhn", "cifar10", "cifar100")


def _built_in_sources() -> dict[str, Source]:
    torchvision = readers.from_torchvision
    sources = {
        "fashion-mnist-sample": _like_fashion(readers.fashion_mnist_sample),
        "digits": Source(readers.digits),
        "breast-cancer": Source(tables.breast_cancer, table=True),
        "ionosphere": Source(tables.ionosphere, table=True),
        "heart-disease": Source(tables.heart_disease, table=True),
        "diabetes": Source(tables.diabetes, table=True),
        "fashion-mnist": _like_fashion(partial(torchvision, "FashionMNIST")),
        "mnist": _like_mnist(partial(torchvision, "MNIST")),
        "cifar10": _like_cifar(partial(torchvision, "CIFAR10"), _CIFAR10_CLASSES),
        "cifar100": _like_cifar(partial(torchvision, "CIFAR100")),  # as in the official TM code
        "breastmnist": Source(readers.breastmnist, ("malignant", "normal or benign")),
        "svhn": _like_svhn(partial(torchvision, "SVHN"), _NUMERALS),
        "tiny-imagenet": _like_imagenet(imagenet.read_tiny),
        "cifar10.1": _like_cifar(shifted.read_cifar10_1, _CIFAR10_CLASSES),
        "cifar10-c": _like_cifar(shifted.read_cifar10_c, _CIFAR10_CLASSES, corrupted=True),
        "lsun-10k": _like_imagenet(partial(lsun.read_lsun, 10_000), size=128),
        "lsun-25k": _like_imagenet(partial(lsun.read_lsun, 25_000), size=128),
        "mnist-3d": Source(readers.mnist_3d, mean=(0.0,), std=(1.0,)),
    }
    for name, table in tables.HEADERLESS.items():
        sources[name] = Source(table.read, table=True)
    for name in imagenet.SUBSETS:
        sources[name] = _like_imagenet(partial(imagenet.read_subset, name), size=128)
        read = partial(imagenet.read_corrupted_subset, name)
        sources[f"{name}-c"] = _like_imagenet(read, size=128, corrupted=True)
    for name in _CORRUPTIBLE:
        read = partial(_corruptions_of, name)
        sources[f"{name}-c-stand-in"] = dataclasses.replace(
            sources[name], read=read, corrupted=True
        )
    return sources


def _corruptions_of(name: str, root: Path, variants: shifted.Variants) -> Dataset:
    return shifted.read_stand_in(load_named(name), root, variants)


_INSTALLED = {entry.name: entry for entry in entry_points(group="fredlib.datasets")}
# A built-in name wins, so that no package can change what a record was made from.
SOURCES = _Sources(_INSTALLED | _built_in_sources())


def is_named(source: str) -> bool:
    """Whether `source` is one of `SOURCES`, perhaps with a corruption, as in `cifar10-c:fog:3`."""
    return source.partition(":")[0] in SOURCES


def load_named(name: str, size: int | None = None) -> Dataset:
    """`<name>.npz` under the data folder if it is there, else the set's own layout or download."""
    base, *variant = name.split(":", 2)
    source = SOURCES[base]
    if variant and not source.corrupted:
        raise FredlibError(
            f"{base} takes no corruption; the sets that do are named like cifar10-c:fog:3, "
            "imagenette-c:fog:3 and mnist-c-stand-in:fog:3"
        )
    keywords: dict[str, Any] = {}
    if source.size is not None:
        keywords["size"] = size or source.size
    if source.corrupted:
        keywords["variants"] = shifted.parse_variants(*variant)

    root = data_root()
    npz = root / f"{name}.npz"
    try:
        data = from_npz(npz) if npz.exists() else source.read(root, **keywords)
    except ImportError as error:
        raise FredlibError(
            f"{name} needs more packages ({error}); install fredlib[data]"
        ) from error
    except (OSError, RuntimeError) as error:
        raise FredlibError(
            f"{name} is not whole in {root} and was not fetched ({str(error).splitlines()[0]}). "
            f"Put its files there, or {npz.name} with x_train, y_train, x_test and y_test; "
            "FREDLIB_DATA names another folder."
        ) from error

    classes = source.classes or data.classes
    if len(classes) != len(data.classes) or len(source.mean) not in (0, data.shape[0]):
        raise FredlibError(f"the files in {root} do not hold {name}: found {data}")
    constants = Normalisation(torch.tensor(source.mean), torch.tensor(source.std))
    data = dataclasses.replace(
        data,
        name=name,
        classes=classes,
        held_out=None,
        named=True,
        inferred=npz.exists() or name not in FIXED_LAYOUT,
        published_normalisation=constants if source.mean else None,
    )
    return resized(data, size)

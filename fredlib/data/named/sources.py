"""Data sets by name."""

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

from fredlib.data.arrays import from_arrays, from_npz, with_names
from fredlib.data.dataset import Dataset
from fredlib.data.named import imagenet, shifted
from fredlib.data.normalisation import Normalisation
from fredlib.data.resizing import resized
from fredlib.data.tables import loading as tables
from fredlib.runtime.errors import FredlibError

#: The data folder, and `size` or `variants` if its `Source` says so -> the set
Reader = Callable[..., Dataset]


def data_root() -> Path:
    """`$FREDLIB_DATA`, by default `~/.cache/fredlib`."""
    return Path(os.environ.get("FREDLIB_DATA") or "~/.cache/fredlib").expanduser()


@dataclass(frozen=True)
class Source:
    """How to read a set under the data folder, with its class names and published constants."""

    read: Reader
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


def _torchvision(reader: str, root: Path) -> Dataset:
    from torchvision import datasets  # slow to import, and often not needed

    labels, *which = ("labels", "train", "test") if reader == "SVHN" else ("targets", True, False)
    splits = [getattr(datasets, reader)(root, each, download=True) for each in which]
    data = from_arrays(reader, *((split.data, getattr(split, labels)) for split in splits))
    return with_names(data, splits[0].classes) if reader == "CIFAR100" else data


def _breastmnist(_: Path) -> Dataset:
    raise FileNotFoundError("it is the file breastmnist.npz from medmnist.com")


def _digits(_: Path) -> Dataset:
    from sklearn.datasets import load_digits

    digits = load_digits()
    x, y = digits.images / 16, digits.target
    return from_arrays("digits", (x[:1437], y[:1437]), (x[1437:], y[1437:]))


_SAMPLE = Path(__file__).parents[1] / "bundled" / "fashion-mnist-sample.npz"
_GARMENTS = ("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat")
_FASHION = (*_GARMENTS, "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"), (0.2861,), (0.3530,)
_CIFAR10 = (
    "airplane",
    "automobile",
    "bird",
    "cat",
    "deer",
    "dog",
    "frog",
    "horse",
    "ship",
    "truck",
)

_NUMERALS = tuple("0123456789")

_CIFAR = (0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.2010)
_SVHN = (0.4377, 0.4438, 0.4728), (0.1980, 0.2010, 0.1970)
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

# The constants are those of FreD's official code, so that its learning rates carry over.
_BUILT_IN = {
    "fashion-mnist-sample": Source(lambda _: from_npz(_SAMPLE), *_FASHION),
    "digits": Source(_digits),
    "breast-cancer": Source(tables.breast_cancer, table=True),
    "ionosphere": Source(tables.ionosphere, table=True),
    "heart-disease": Source(tables.heart_disease, table=True),
    "fashion-mnist": Source(partial(_torchvision, "FashionMNIST"), *_FASHION),
    "mnist": Source(partial(_torchvision, "MNIST"), _NUMERALS, (0.1307,), (0.3081,)),
    "cifar10": Source(partial(_torchvision, "CIFAR10"), _CIFAR10, *_CIFAR),
    "cifar100": Source(partial(_torchvision, "CIFAR100"), (), *_CIFAR),  # as in the TM code
    "breastmnist": Source(_breastmnist, ("malignant", "normal or benign")),
    "svhn": Source(partial(_torchvision, "SVHN"), _NUMERALS, *_SVHN),
    "tiny-imagenet": Source(imagenet.read_tiny, (), *_IMAGENET),
    "cifar10.1": Source(shifted.read_cifar10_1, _CIFAR10, *_CIFAR),
    "cifar10-c": Source(shifted.read_cifar10_c, _CIFAR10, *_CIFAR, corrupted=True),
}
#: Sets that a package ships, or whose files have one fixed layout, split and list of classes.
FIXED_LAYOUT = {
    *("fashion-mnist-sample", "digits", "breast-cancer"),
    *("fashion-mnist", "mnist", "cifar10", "cifar100", "svhn"),
}
SOURCES = _Sources(_BUILT_IN | {each.name: each for each in entry_points(group="fredlib.datasets")})


def _corruptions_of(name: str, root: Path, variants: shifted.Variants) -> Dataset:
    return shifted.read_stand_in(load_named(name), root, variants)


for _name in imagenet.SUBSETS:
    SOURCES[_name] = Source(partial(imagenet.read_subset, _name), (), *_IMAGENET, size=128)
    SOURCES[f"{_name}-c"] = dataclasses.replace(
        SOURCES[_name], read=partial(imagenet.read_corrupted_subset, _name), corrupted=True
    )
for _name in ("fashion-mnist-sample", "fashion-mnist", "mnist", "svhn", "cifar10", "cifar100"):
    SOURCES[f"{_name}-c-stand-in"] = dataclasses.replace(
        SOURCES[_name], read=partial(_corruptions_of, _name), corrupted=True
    )


def is_named(source: str) -> bool:
    """Whether `source` is one of `SOURCES`, perhaps with a corruption, as in `cifar10-c:fog:3`."""
    return source.partition(":")[0] in SOURCES


def load_named(name: str, size: int | None = None) -> Dataset:
    """`<name>.npz` under the data folder if it is there, else the set's own layout or download."""
    base, *variant = name.split(":", 2)
    source, root = SOURCES[base], data_root()
    if variant and not source.corrupted:
        raise FredlibError(
            f"{base} takes no corruption; the sets that do are named like cifar10-c:fog:3, "
            "imagenette-c:fog:3 and mnist-c-stand-in:fog:3"
        )
    keywords: dict[str, Any] = {} if source.size is None else {"size": size or source.size}
    if source.corrupted:
        keywords["variants"] = shifted.parse_variants(*variant)
    packed = root / f"{name}.npz"
    try:
        data = from_npz(packed) if packed.exists() else source.read(root, **keywords)
    except ImportError as error:
        raise FredlibError(
            f"{name} needs more packages ({error}); install fredlib[data]"
        ) from error
    except (OSError, RuntimeError) as error:
        raise FredlibError(
            f"{name} is not whole in {root} and was not fetched ({str(error).splitlines()[0]}). "
            f"Put its files there, or {packed.name} with x_train, y_train, x_test and y_test; "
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
        inferred=packed.exists() or name not in FIXED_LAYOUT,
        published_normalisation=constants if source.mean else None,
    )
    return resized(data, size)

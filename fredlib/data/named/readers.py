"""The named sets that one call of a library reads."""

from pathlib import Path

from fredlib.data.arrays import from_arrays, from_npz
from fredlib.data.dataset import Dataset
from fredlib.data.labels import with_names
from fredlib.runtime.errors import reading


def fashion_mnist_sample(_: Path) -> Dataset:
    """The part of Fashion-MNIST that comes with fredlib."""
    return from_npz(Path(__file__).parents[1] / "bundled" / "fashion-mnist-sample.npz")


def digits(_: Path) -> Dataset:
    """scikit-learn's digits of 8 x 8 pixels. The last fifth is the test split."""
    from sklearn.datasets import load_digits

    found = load_digits()
    x = found.images / 16
    y = found.target
    return from_arrays("digits", (x[:1437], y[:1437]), (x[1437:], y[1437:]))


def from_torchvision(class_name: str, root: Path) -> Dataset:
    """The set that `torchvision.datasets` has under `class_name`, downloaded if need be."""
    from torchvision import datasets

    reader = getattr(datasets, class_name)
    if class_name == "SVHN":
        train, test = (reader(root, split, download=True) for split in ("train", "test"))
        return from_arrays(class_name, (train.data, train.labels), (test.data, test.labels))
    train, test = (reader(root, is_train, download=True) for is_train in (True, False))
    data = from_arrays(class_name, (train.data, train.targets), (test.data, test.targets))
    return with_names(data, train.classes) if class_name == "CIFAR100" else data


def breastmnist(_: Path) -> Dataset:
    """It is called only if the set's `.npz` file is missing."""
    raise FileNotFoundError("it is the file breastmnist.npz from medmnist.com")


def mnist_3d(root: Path) -> Dataset:
    """From `3D-MNIST/full_dataset_vectors.h5`, whose rows are volumes of 16³ in C order."""
    import h5py

    path = root / "3D-MNIST" / "full_dataset_vectors.h5"
    with h5py.File(path, "r") as file, reading(path, "not 3D MNIST"):
        train, test = (
            (file[f"X_{split}"][:].reshape(-1, 1, 16, 16, 16), file[f"y_{split}"][:])
            for split in ("train", "test")
        )
    return from_arrays("mnist-3d", train, test)

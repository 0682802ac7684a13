"""Test sets unlike the training data: CIFAR-10.1, CIFAR-10-C, and corruptions generated here."""

import importlib.metadata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from fredlib.data.arrays import from_arrays
from fredlib.data.dataset import Dataset, Split
from fredlib.data.mapped import concatenate, packed
from fredlib.runtime import progress
from fredlib.runtime.errors import FredlibError, reading, unknown
from fredlib.runtime.randomness import derive_seed

CORRUPTIONS = (
    *("gaussian_noise", "shot_noise", "impulse_noise"),
    *("defocus_blur", "glass_blur", "motion_blur", "zoom_blur"),
    *("snow", "frost", "fog", "brightness"),
    *("contrast", "elastic_transform", "pixelate", "jpeg_compression"),
)
SEVERITIES = (1, 2, 3, 4, 5)
#: (corruption, severity) pairs. Their images are pooled, so an accuracy is the mean over them.
Variants = Sequence[tuple[str, int]]

LIBRARY = "imagecorruptions-imaug"
SMALLEST_SIDE = 32  # that the library accepts
#: These corruptions take a seed. The others draw from NumPy's global generator.
_OWN_GENERATOR = ("impulse_noise", "glass_blur")


def parse_variants(corruption: str = "all", severity: str | int = "all") -> Variants:
    """The pairs that a name such as `cifar10-c:fog:3` asks for."""
    if corruption not in (*CORRUPTIONS, "all"):
        raise unknown("corruption", corruption, (*CORRUPTIONS, "all"))
    if str(severity) not in (*map(str, SEVERITIES), "all"):
        raise FredlibError(f"a severity is 1 to 5, or all, not {severity!r}")
    names = CORRUPTIONS if corruption == "all" else (corruption,)
    levels = SEVERITIES if severity == "all" else (int(severity),)
    return [(name, level) for name in names for level in levels]


def read_cifar10_1(root: Path) -> Dataset:
    """Version 6, from `CIFAR-10.1/`."""
    x = _load(root / "CIFAR-10.1" / "cifar10.1_v6_data.npy")
    y = _load(root / "CIFAR-10.1" / "cifar10.1_v6_labels.npy")
    return from_arrays("cifar10.1", train=None, test=(np.array(x), np.array(y)))


def read_cifar10_c(root: Path, variants: Variants) -> Dataset:
    """From `CIFAR-10-C/<corruption>.npy`, which holds the five severities one after another."""
    folder = root / "CIFAR-10-C"
    labels = _load(folder / "labels.npy")
    images = []
    classes = []
    for corruption, severity in variants:
        path = folder / f"{corruption}.npy"
        x = _load(path)
        if x.dtype != np.uint8 or x.shape != (len(labels), 32, 32, 3) or len(x) % len(SEVERITIES):
            raise FredlibError(
                f"{path} must hold five equal blocks of uint8 images, {len(labels):,} x 32 x 32 "
                f"x 3 in all to match labels.npy, not {x.dtype} of shape {x.shape}"
            )
        images.append(np.split(x, len(SEVERITIES))[severity - 1])
        classes.append(np.split(labels, len(SEVERITIES))[severity - 1])
    names, y = np.unique(np.concatenate(classes), return_inverse=True)
    batches = (torch.tensor(block).permute(0, 3, 1, 2) for block in images)
    test = Split(concatenate(batches, (len(y), 3, 32, 32), torch.uint8), torch.tensor(y))
    return Dataset.test_only("cifar10-c", test, tuple(map(str, names)))


def corrupted(data: Dataset, corruption: str, severity: int, seed: int = 0) -> Dataset:
    """A generated stand-in for a set such as CIFAR-10-C: `data`'s test split, corrupted.

    The severities are ImageNet-C's, which are harsher on small images than CIFAR-10-C's own.
    """
    variants = parse_variants(corruption, severity)
    x = torch.from_numpy(np.stack(list(_corrupted_images(data, variants, seed))))
    test = Split(x.permute(0, 3, 1, 2).contiguous(), data.test.y.repeat(len(variants)))
    return Dataset.test_only(f"{data.name}-c-stand-in:{corruption}:{severity}", test, data.classes)


def read_stand_in(data: Dataset, root: Path, variants: Variants) -> Dataset:
    """`corrupted` with seed 0, kept on disk, since some corruptions take minutes."""
    identity = {"test": data.test.checksum, "library": importlib.metadata.version(LIBRARY)}
    name = f"{data.name}-c-stand-in"
    shape = (len(data.test), *data.shape)
    parts = [
        packed(root, name, identity | {"variant": each}, shape, _corrupted_images(data, [each], 0))
        for each in variants
    ]
    y = data.test.y.repeat(len(variants))
    x = concatenate(parts, (len(y), *data.shape), torch.uint8)
    return Dataset.test_only(name, Split(x, y), data.classes)


def _corrupted_images(data: Dataset, variants: Variants, seed: int) -> Iterator[np.ndarray]:
    """uint8 (H, W, C). Each image's draw depends on its position alone."""
    if data.test.x.dtype != torch.uint8 or len(data.shape) != 3 or data.shape[0] not in (1, 3):
        raise FredlibError(f"corruptions need 8-bit grey or RGB images, which {data.name} lacks")
    try:
        from imagecorruptions import corrupt
    except ImportError as error:
        raise FredlibError(
            f"corruptions need {LIBRARY} ({error}); pip install 'fredlib[data]', and on a machine "
            "without libGL also pip install --force-reinstall --no-deps opencv-python-headless"
        ) from error
    channels, height, width = data.shape
    extra_rows = max(0, SMALLEST_SIDE - height)
    extra_columns = max(0, SMALLEST_SIDE - width)
    top = extra_rows // 2
    left = extra_columns // 2
    margins = [(top, extra_rows - top), (left, extra_columns - left), (0, 0)]
    for name, severity in variants:
        for index in progress.steps(f"{name} {severity}", len(data.test)):
            image = np.pad(data.test.x[index].permute(1, 2, 0).numpy(), margins, "edge")
            draw = derive_seed(seed, name, severity, index) % 2**32
            options = {"seed": draw} if name in _OWN_GENERATOR else {}
            with _numpy_seeded(draw):
                padded = corrupt(image, severity, name, **options)
            rgb = padded[top : top + height, left : left + width]
            # One channel, not the mean of three, whose independent noise would partly cancel.
            yield rgb if channels == 3 else rgb[..., 1:2]


@contextmanager
def _numpy_seeded(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator, and give the caller its state back afterwards."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(state)


def _load(path: Path) -> np.ndarray:
    with path.open("rb"), reading(path, "no .npy array"):  # a missing file is for the caller
        return np.load(path, mmap_mode="r")

"""Data sets that serve one chapter or table. `pyproject.toml` lists their names."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fredbook.datasets import lsun, planted, voxels
from fredlib.data import Dataset
from fredlib.data.named import SOURCES, Source, load_named

_UNSCALED = (0.0,), (1.0,)
_LIKE_IMAGENET = SOURCES["imagenette"]


def _changed(name: str, change: Callable[[Dataset], Dataset]) -> Source:
    return replace(SOURCES[name], read=lambda _: change(load_named(name)), classes=())


LSUN_10K = replace(_LIKE_IMAGENET, read=partial(lsun.read_lsun, 10_000))
LSUN_25K = replace(_LIKE_IMAGENET, read=partial(lsun.read_lsun, 25_000))
MNIST_3D = Source(voxels.read_mnist_3d, (), *_UNSCALED)
MNIST_3D_STAND_IN = replace(MNIST_3D, read=_changed("mnist", voxels.voxel_digits).read)
PULSES = Source(lambda _: planted.pulses(), (), *_UNSCALED)
WATERMARKED = _changed("fashion-mnist", planted.watermarked)
POISONED = _changed("fashion-mnist", planted.poisoned)
SAMPLE_WATERMARKED = _changed("fashion-mnist-sample", planted.watermarked)
SAMPLE_POISONED = _changed("fashion-mnist-sample", planted.poisoned)

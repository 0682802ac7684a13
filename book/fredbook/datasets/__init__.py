"""Data sets that serve one chapter. `pyproject.toml` lists their names."""

from fredbook.datasets.sources import (
    IMAGENETTE_FASTAI,
    MNIST_3D_STAND_IN,
    POISONED,
    PULSES,
    SAMPLE_POISONED,
    SAMPLE_WATERMARKED,
    WATERMARKED,
)

__all__ = [
    "IMAGENETTE_FASTAI",
    "MNIST_3D_STAND_IN",
    "POISONED",
    "PULSES",
    "SAMPLE_POISONED",
    "SAMPLE_WATERMARKED",
    "WATERMARKED",
]

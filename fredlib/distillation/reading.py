"""Reads a run's data at the size that its options ask for."""

from typing import Any

from fredlib.data import Dataset, load_dataset
from fredlib.data.resizing import DEFAULT_SIZE, PHOTO_SIZE
from fredlib.distillation.plan import RunSettings
from fredlib.distillation.presets import chosen_preset
from fredlib.problem.backbone import SMALLEST_SIDE
from fredlib.runtime.settings import Json


def read_source(data: Any, options: Json, **labels: Any) -> tuple[Dataset, Json]:
    """The data, and `options` with the size that a backbone chose, which scoring needs too.

    A pretrained model has seen no photos as small as those that a network learns from scratch.
    """
    has_backbone = options.get("backbone") is not None
    size = _asked_size(options, data)
    before = PHOTO_SIZE.set(SMALLEST_SIDE if has_backbone else DEFAULT_SIZE)
    try:
        source = load_dataset(data, size=size, **labels)
    finally:
        PHOTO_SIZE.reset(before)
    if has_backbone and source.shape[1:] == (SMALLEST_SIDE, SMALLEST_SIDE):
        options = options | {"size": SMALLEST_SIDE}
    return source, options


def _asked_size(options: Json, data: object) -> int | None:
    preset = chosen_preset(options, data)
    if options.get("size") is None and preset is not None:
        return preset.size
    return RunSettings.from_options({"size": options.get("size")}).size

"""`evaluate`: train models on a distilled set, and test them on real data."""

from collections.abc import Iterator
from typing import Any

import torch

from fredlib.data import Dataset, overlap
from fredlib.distilled import Distilled, as_distilled
from fredlib.evaluation.codes import with_recipe
from fredlib.evaluation.estimators import Estimators
from fredlib.evaluation.held_out import load_test_data
from fredlib.evaluation.kernel_model import KernelModel
from fredlib.evaluation.model import Model
from fredlib.evaluation.networks import Networks
from fredlib.evaluation.probe import Probes
from fredlib.evaluation.protocol import Protocol
from fredlib.evaluation.scores import Evaluation, Score
from fredlib.evaluation.task import as_task_of
from fredlib.runtime.files import PathLike
from fredlib.runtime.hardware import Hardware


def evaluate(
    distilled: Distilled | PathLike,
    data: Any,
    *,
    device: str | torch.device | None = None,
    size: int | None = None,
    engine: str | None = None,
    label_column: str | int | None = None,
    allow_overlap: bool = False,
    **options: Any,
) -> Evaluation:
    """Train fresh networks on a distilled set and test each, once, on the test split of `data`.

    Normalisation, augmentation, network and learning rate come from the set itself.

    Args:
        distilled: A distilled set, or the path of its file.
        data: A `Dataset`, or anything that `load_dataset` takes.
        device: Where to compute; by default `"auto"`, which is a CUDA GPU if there is one.
        size: Resize the test images; by default, as `distill` was told to.
        engine: `"fast"` (the default), `"float32"` or `"plain"`.
        label_column: For a table, the name or position of its labels; by default, as distilled.
        allow_overlap: Score the set even on data that look like those it was distilled from.
        **options: `protocol`, `networks`, `epochs` and every other flag of `fredlib evaluate`.
    """
    distilled = as_distilled(distilled)
    options, recipe = with_recipe(distilled, options)
    model = model_for(distilled, Protocol.resolve(options), Hardware.of(device, engine))
    data = load_test_data(distilled, data, size, label_column, allow_overlap)
    data = as_task_of(distilled, data)
    scores = list(model.scores(data.test))
    copies = overlap.copies(data.test, data.train) if len(data.train) else None
    settings = model.settings()
    if distilled.is_regression:
        settings["measure"] = "R²"
    return Evaluation.of(scores, settings, copies, recipe)


def model_for(distilled: Distilled, protocol: Protocol, hardware: Hardware) -> Model:
    """The kind of model that the protocol asks for. A new kind adds its branch here."""
    if protocol.model == "gp":
        return KernelModel(distilled, protocol, hardware)
    if protocol.names_estimator:
        return Estimators(distilled, protocol, hardware)
    if protocol.backbone is not None:
        return Probes(distilled, protocol, hardware)
    return Networks(distilled, protocol, hardware)


def score_networks(
    distilled: Distilled,
    data: Dataset,
    protocol: Protocol,
    hardware: Hardware,
    first: int = 0,
    checkpoint: PathLike | None = None,
) -> Iterator[Score]:
    """Each network's test score, from network number `first` on. `checkpoint` serves that one."""
    test = as_task_of(distilled, data).test
    return model_for(distilled, protocol, hardware).scores(test, first, checkpoint)


def score_full_data(
    distilled: Distilled,
    data: Dataset,
    protocol: Protocol,
    hardware: Hardware,
    first: int = 0,
    checkpoint: PathLike | None = None,
) -> Iterator[Score]:
    """The same for networks trained on all of `data`, with the recipe of `distilled`.

    Each takes one update per epoch of the protocol, as on a set of up to 256 examples. That is
    brief, so `checkpoint` is not used.
    """
    return model_for(distilled, protocol, hardware).scores_of_all_data(data, first)

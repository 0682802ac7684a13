"""Refuses a set, just read from its file, whose parts contradict each other."""

import math
import re

import torch
from torch import Tensor

from fredlib.augment import Augmentation
from fredlib.distilled.small import Distilled
from fredlib.distilled.tensor_checks import require
from fredlib.networks import Architecture
from fredlib.parameterizations.packed import Packed
from fredlib.runtime.settings import Json

#: What a recipe may say beside the network, the augmentation and the learning rate.
RECIPE_CHOICES = {"optimizer": ("sgd", "adam"), "labels": ("soft", "hard", "means")}


def check_set(small: Distilled, header: Json) -> None:
    """Check the names, the normalisation, the examples and their labels, and the recipe."""
    _check_names(small, header)
    _check_settings(small.settings)
    _check_normalisation(small)
    x, y = small.decode(normalised=True)
    _check_examples(small, x, y)
    if small.labels is None:
        _check_classes(small, y)
    else:
        _check_fitted_labels(small, len(x))
    _check_recipe(small.recipe, small.shape)


def _check_names(small: Distilled, header: Json) -> None:
    schema = small.schema
    names = [*small.classes, *schema.columns]
    for categories in schema.categories:
        names += categories
    require(isinstance(header["classes"], list), "its classes are no list")
    require(all(isinstance(name, str) for name in names), "a name is no text")
    if small.is_regression:
        require(len(small.classes) == 1, "it is a regression, but has classes")
    else:
        fewest = 1 if small.settings.get("classes") else 2  # a run can be asked for one class
        require(len(small.classes) >= fewest, "it has too few classes")
    require(schema.fits(small.shape), "its columns do not match its examples")


def _check_settings(settings: Json) -> None:
    """Only those that `evaluate` reads."""
    digests = [settings.get("train_checksum", ""), *settings.get("train_sample", [])]
    require(all(isinstance(digest, str) for digest in digests), "a digest is no text")
    signature = settings.get("train_signature", "")
    require(re.fullmatch(r"[0-9a-f ]*", signature), "its signature is not hexadecimal")
    require(isinstance(settings.get("size") or 0, int), "its size is no number")


def _check_normalisation(small: Distilled) -> None:
    mean = small.normalisation.mean
    std = small.normalisation.std
    whitening = small.normalisation.whitening
    channels = small.shape[0]
    require(mean.shape == std.shape, "its mean and std differ in length")
    require(mean.shape in [(channels,), (1,)], "its mean and std do not fit its channels")
    require((std > 0).all(), "its std is not above 0")
    if whitening is None:
        require(not small.settings.get("zca"), "its whitening matrix is missing")
    else:
        values = math.prod(small.shape)
        require(whitening.shape == (values + 1, values), "its whitening does not fit its examples")


def _check_examples(small: Distilled, x: Tensor, y: Tensor) -> None:
    require(len(x) > 0 and x.shape[1:] == small.shape, "it has no examples of the stated shape")
    require(x.dtype == torch.float32, "its examples are not float32")
    if isinstance(small.parameterization, Packed) and small.normalisation.whitening is None:
        has_bounds = "bounds" in small.parameterization.stored
        require(has_bounds or not small.parameterization.settings.clip, "its bounds are missing")
    fitted = small.fit.tensors.values() if small.fit else []
    tensors = [small.normalisation.invert(x), y, *fitted]
    require(all(tensor.isfinite().all() for tensor in tensors), "it holds NaN or infinity")


def _check_classes(small: Distilled, y: Tensor) -> None:
    """For a set without fitted labels, whose examples are grouped by class."""
    stored = small.parameterization
    classes = len(small.classes)
    learnt_labels = small.settings.get("loss") == "elbo" or small.settings.get("learn_labels")
    require(not (learnt_labels or small.is_regression), "its labels are missing")
    require(y.min() >= 0 and y.max() < classes, "its examples do not match its classes")
    if stored.equal_classes:
        require(len(y) % classes == 0, "its examples do not match its classes")
    if small.form == "pixels":
        rows = len(stored.stored["pixels"])
        # A loss that chooses its own start keeps all classes in one row. A file that was cut to
        # one row has `ipc` examples instead.
        all_in_one_row = rows == 1 and len(y) != stored.settings.ipc
        require(rows == classes or all_in_one_row, "its examples do not match its classes")


def _check_fitted_labels(small: Distilled, examples: int) -> None:
    assert small.fit is not None and small.labels is not None
    expected = (examples, len(small.classes))
    require(small.labels.shape == expected, "its labels do not match its examples")
    require(0 < small.fit.temperature < math.inf, "its temperature is not above 0")
    if small.fit.target_scale is not None:
        _, target_std = small.fit.target_scale
        require(0 < target_std < math.inf, "its targets have no scale")


def _check_recipe(recipe: Json, shape: tuple[int, ...]) -> None:
    Augmentation.parse(recipe["augment"].strip(), shape)  # it refuses what it does not know
    if not recipe["network"].startswith("module:"):  # a user's own network is no part of the file
        Architecture.from_options(recipe)
    numbers = [recipe["lr"], recipe.get("width") or 1, recipe.get("depth") or 1]
    require(all(0 < number < 2**31 for number in numbers), "its lr, width or depth is out of range")
    for name in recipe.keys() - {"augment", "lr", *Architecture.names()}:
        allowed = RECIPE_CHOICES.get(name, ())
        require(recipe[name] in allowed, f"its recipe has {name}={recipe[name]!r}")

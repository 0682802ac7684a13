"""GP distillation with an (ε, δ) guarantee.

The points, the kernel and the scaling never see the data. The labels see it only through two sums,
each of sensitivity 1 after clipping, which are released with Gaussian noise.
"""

import functools
import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.data import Dataset, Normalisation
from fredlib.data.declared import Declaration, load_declared
from fredlib.distilled import READ_BY_EXAMPLE, Distilled
from fredlib.gp.collapsed import features, prior_factor
from fredlib.gp.fit import Fit, centred_one_hot
from fredlib.gp.kernels import describe, make_kernel
from fredlib.parameterizations.base import StorageSettings
from fredlib.parameterizations.pixels import Pixels
from fredlib.problem import Layout
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.randomness import stream
from fredlib.runtime.settings import Settings, setting

#: Raise this when results change, so that records made by the old code stop matching.
REVISION = 1
RELEASES, NOISE, POINT_STD = 2, 0.1, 0.3


@dataclass(frozen=True, kw_only=True)
class PrivacySettings(Settings):
    """None of these may be chosen by looking at the private data."""

    epsilon: float = setting(1.0, "the privacy loss", at_least=0.05, below=50)
    delta: float = setting(1e-5, "the chance that it is exceeded", at_least=1e-10, below=0.1)
    points: int = setting(100, "examples in all", at_least=1)
    clip: float = setting(0.7, "the longest that a row's features may be", above=0)
    seed: int = setting(0, "seed of the points, which is public", at_least=0)


@functools.cache
def noise_multiplier(epsilon: float, delta: float) -> float:
    """The noise, per unit of sensitivity, that Opacus's PRV accountant asks for both releases."""
    try:
        from opacus.accountants.utils import get_noise_multiplier
    except ImportError as error:
        raise FredlibError("privacy needs Opacus: pip install 'fredlib[privacy]'") from error

    with warnings.catch_warnings(action="ignore"):  # it takes log(1 - sample rate)
        return get_noise_multiplier(
            target_epsilon=epsilon,
            target_delta=delta,
            sample_rate=1.0,
            steps=RELEASES,
            accountant="prv",
            epsilon_tolerance=epsilon / 50,
            eps_error=epsilon / 50,
        )


def clipped_sums(a: Tensor, y: Tensor, clip: float) -> tuple[Tensor, Tensor]:
    """Σ w a aᵀ and Σ w a yᵀ for features (m, N) and targets (N, C) no longer than 1.

    With w = 1 / max(clip, |a|)², and the second sum times `clip`, one row changes each by at most 1
    in Frobenius norm.
    """
    weighted = a / a.norm(dim=0).clamp(min=clip).square()
    return weighted @ a.T, clip * weighted @ y


@torch.no_grad()
def distill_privately(
    data: Any,
    limits: tuple[Any, Any],
    *,
    classes: Sequence[Any] | None = None,
    columns: Sequence[str] | Mapping[str, Sequence[Any] | None] | None = None,
    label_column: str | None = None,
    shape: Sequence[int] | None = None,
    noise_seed: int | None = None,
    **options: Any,
) -> Distilled:
    """A set that is (ε, δ)-private against adding or removing one row of the training split.

    Nothing is inferred from the rows, and none is held out. Every argument but the rows is public,
    and so are the shape and type of an example and the name of a file.

    Args:
        data: Arrays, a `.npz` file, a torch Dataset, a folder of classes, a CSV file or a
            DataFrame; a published set's name; or a `Dataset` that you built yourself.
        limits: Public (lowest, highest) values: two numbers, or two per column or channel. Values
            beyond them are clipped. For 8-bit images they are (0, 1). A missing value becomes
            their middle.
        classes: The possible labels. A row with another label is left out.
        columns: A table's features, as a list of names or as `{name: categories or None}`.
        label_column: The name of a table's labels.
        shape: For pictures, the (1 or 3, height, width) to bring them to.
        noise_seed: For experiments only. Anyone who knows it can subtract the noise.
        **options: `epsilon`, `delta`, `points`, `clip` and `seed`.

    Returns:
        Random points with private labels. Use its `predict`.
    """
    for name in options.keys() - PrivacySettings.names():
        raise unknown("option", name, PrivacySettings.names())
    settings = PrivacySettings.from_options(options)
    data = load_declared(data, Declaration(classes, columns, label_column, shape))
    if data.is_regression:
        raise FredlibError("private distillation needs classes")
    layout = Layout(data.shape, len(data.classes))
    normalisation = _from_limits(limits, data)
    points = _random_points(settings.points, data.shape, stream(settings.seed, "private points"))
    z = points.flatten(1)
    kernel = make_kernel("rbf", lengthscale=math.sqrt(z.shape[1]))
    factor, ridge = prior_factor(kernel, z)

    length = math.sqrt(1 - 1 / layout.classes)  # of every centred one-hot target
    aa, ay = factor.new_zeros(len(z), len(z)), factor.new_zeros(len(z), layout.classes)
    for x, y in zip(data.train.x.split(2048), data.train.y.split(2048), strict=True):
        within_limits = normalisation(x).nan_to_num().clamp(-1, 1)
        a = features(kernel, z, factor, within_limits.flatten(1).double())
        sums = clipped_sums(a, centred_one_hot(y, layout.classes) / length, settings.clip)
        aa, ay = aa + sums[0], ay + sums[1]
    sigma = noise_multiplier(settings.epsilon, settings.delta)
    entropy = np.random.default_rng(noise_seed)  # with no seed, from the operating system
    aa, ay = (s + sigma * torch.from_numpy(entropy.standard_normal(s.shape)) for s in (aa, ay))

    # From here on nothing looks at the data. The extra ridge is half the noise's spectral norm.
    values, vectors = torch.linalg.eigh((aa + aa.T) / 2)
    values = values.clamp(min=0) + NOISE / settings.clip**2 + sigma * math.sqrt(len(z) / 2)
    labels = factor @ (vectors / values) @ vectors.T @ ay * length / settings.clip
    model = {"kernel": describe("rbf", kernel), "ridge": float(ridge)}
    guarantee = {"private": noise_seed is None, "sigma": sigma, "schema": READ_BY_EXAMPLE}
    return Distilled(
        Pixels(StorageSettings(), layout, {"pixels": points[None]}),
        data.classes,
        normalisation,
        {"network": "two-layer", "augment": "none", "optimizer": "adam", "lr": 1e-3},
        {"data": data.name, **settings.as_json(), **guarantee, **data.schema.as_json()},
        fit=Fit({"labels": labels.float()}, model),
    )


def _from_limits(limits: tuple[Any, Any], data: Dataset) -> Normalisation:
    """The map of the limits onto -1 and 1. A category's feature lies between 0 and 1."""
    channels = len(data.categories) or data.shape[0]
    try:
        low, high = (torch.tensor(np.array(v, np.float32)).expand(channels) for v in limits)
    except (TypeError, ValueError, RuntimeError) as error:
        raise FredlibError(
            f"limits must be (lowest, highest), each 1 or {channels} numbers"
        ) from error
    if any(data.categories):
        widths = torch.tensor([len(categories) for categories in data.categories])
        low, high = (
            limit.masked_fill(widths > 0, value).repeat_interleave(widths.clamp(min=1))
            for limit, value in ((low, 0), (high, 1))
        )
    if not ((low < high) & (high - low).isfinite()).all():
        raise FredlibError("each lowest limit must be finite and below its highest")
    return Normalisation((low + high) / 2, (high - low) / 2)


def _random_points(count: int, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Noise around the middle of the range; for images it is smooth, as images are known to be."""
    if len(shape) != 3:
        return POINT_STD * torch.randn(count, *shape, generator=generator)
    side = math.ceil(math.sqrt(count / shape[0]))
    coarse = torch.randn(count, shape[0], *(min(side, s) for s in shape[1:]), generator=generator)
    return POINT_STD * F.interpolate(coarse, shape[1:], mode="bilinear")

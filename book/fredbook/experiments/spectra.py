"""Where a data set's variance lies: over frequencies, and over principal axes.

Both experiments measure normalised examples, as the masks do. One mask or basis serves all
channels, so variances are summed over them and k counts per channel. A curve has d + 1 entries:
entry k is the share of the variance that k coordinates hold.
"""

import math
from collections.abc import Iterator
from typing import ClassVar

import torch
from torch import Tensor

from fredbook.experiments.records import Experiment, Record, Workspace
from fredbook.experiments.sources import identify_data
from fredbook.variance import (
    Moments,
    coordinate_variances,
    matrix_of,
    principal_axes,
    running_share,
    top_k_share,
)
from fredlib.data import Dataset, Split
from fredlib.masks import coefficient_variance
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import pack_tensors, read_tensors
from fredlib.runtime.settings import Json
from fredlib.transforms import make_transform

HEADER_KEY = "fredlib-spectra"
BATCH_VALUES = 2**22
PCA_MOST_VALUES = 4096
AXES_KEPT = 8


def spectra_of(record: Record) -> dict[str, Tensor]:
    """The curves and maps beside a record of `Spectrum` or `PrincipalComponents`, in float64."""
    _, tensors = read_tensors(record.file(".safetensors"), HEADER_KEY)
    return {name: tensor.double() for name, tensor in tensors.items()}


class _VarianceExperiment(Experiment):
    """Takes a data set and nothing else, and leaves its tensors beside the record."""

    #: Raise this when results change.
    revision: ClassVar[int] = 1

    def __init__(self, data: str) -> None:
        self.data = str(data)

    def arguments(self) -> Json:
        return {"data": self.data}

    def settings(self) -> Json:
        return identify_data(self.data) | {"revision": self.revision}

    def _results(self, workspace: Workspace, data: Dataset, tensors: dict[str, Tensor]) -> Json:
        small = {name: tensor.float() for name, tensor in tensors.items()}
        workspace.attach(".safetensors", pack_tensors(HEADER_KEY, {}, small))
        return {"shape": data.shape, "classes": data.classes, "examples": len(data.train)}


class Spectrum(_VarianceExperiment):
    """The variance of each coefficient within each class of the training split.

    `dct_variance` is `(classes, *sides)`. `pixels` and each of `transforms` name the curve of the k
    largest variances, averaged over classes.
    """

    kind = "spectrum"
    transforms = ("dct", "dft", "dft-complex", "haar", "db2")

    def run(self, workspace: Workspace) -> Json:
        data = workspace.load(self.data)
        transforms = {name: make_transform(name, data.shape[1:]) for name in self.transforms}
        classes = []
        for label in range(len(data.classes)):
            batches = list(_batches(data, data.train, label))
            maps = {name: coefficient_variance(each, batches) for name, each in transforms.items()}
            classes.append(maps | {"pixels": torch.cat(batches).var(0, correction=0).sum(0)})
        variances = _stacked(classes)
        curves = {name: top_k_share(each.flatten(1)).mean(0) for name, each in variances.items()}
        return self._results(workspace, data, curves | {"dct_variance": variances["dct"]})


class PrincipalComponents(_VarianceExperiment):
    """PCA against the top-k DCT. `pooled.NAME` treats all classes as one; `classes.NAME` is a mean.

    - `dct`, `pca`: chosen and measured on the training split.
    - `dct_test`, `pca_test`: the same choices, measured on the test split.
    - `dct_official`, `pca_official`: of the channel mean's unnormalised DCT coefficients.
    - `pca_joint`: C k axes that may mix the C channels.

    `classes.pca_shared` is the one basis that is best for the mean over classes, `gaps` is each
    class's `pca - dct`, and `axes` are the first pooled principal axes, `(8, *sides)`.
    """

    kind = "principal-components"

    def run(self, workspace: Workspace) -> Json:
        data = workspace.load(self.data)
        if math.prod(data.shape) > PCA_MOST_VALUES:
            raise FredlibError(
                f"PCA is limited to examples of {PCA_MOST_VALUES} values, and {data.name} has "
                f"{math.prod(data.shape)}; resize them"
            )
        channels = data.shape[0]
        sides = data.shape[1:]
        classes = []
        pooled: list[Moments] = []
        shared = torch.zeros((), dtype=torch.float64)
        for label in range(len(data.classes)):
            splits = [Moments.of_batches(_batches(data, s, label)) for s in (data.train, data.test)]
            classes.append(_compare(*splits, shape=data.shape))
            pooled = [a + b for a, b in zip(pooled, splits, strict=True)] if pooled else splits
            spatial = _summed_over_channels(splits[0], channels)
            # The mean of the classes' shares is a share of this sum, so its eigenvectors are best.
            shared = shared + spatial / spatial.trace()
        each = _stacked(classes)
        tensors = {f"classes.{name}": curves.mean(0) for name, curves in each.items()}
        tensors |= {f"pooled.{n}": c for n, c in _compare(*pooled, shape=data.shape).items()}
        _, axes = principal_axes(_summed_over_channels(pooled[0], channels))
        tensors |= {
            "classes.pca_shared": top_k_share(torch.linalg.eigvalsh(shared)),
            "gaps": each["pca"] - each["dct"],
            "axes": axes[:AXES_KEPT].unflatten(1, sides),
        }
        return self._results(workspace, data, tensors) | {"test_examples": len(data.test)}


def _compare(train: Moments, test: Moments, *, shape: tuple[int, ...]) -> dict[str, Tensor]:
    channels = shape[0]
    sides = shape[1:]
    seen = _summed_over_channels(train, channels)
    unseen = _summed_over_channels(test, channels)
    dct = matrix_of(make_transform("dct", sides).forward, sides)
    variances, order = coordinate_variances(seen, dct).sort(descending=True, stable=True)
    eigenvalues, axes = principal_axes(seen)
    unnormalised = matrix_of(make_transform("dct-unnormalised", sides).forward, sides)
    official = unnormalised @ _channel_blocks(train, channels).mean((0, 2)) @ unnormalised.T
    return {
        "dct": running_share(variances),
        "pca": running_share(eigenvalues),
        "dct_test": running_share(coordinate_variances(unseen, dct[order])),
        "pca_test": running_share(coordinate_variances(unseen, axes)),
        "dct_official": top_k_share(official.diagonal()),
        "pca_official": top_k_share(torch.linalg.eigvalsh(official)),
        "pca_joint": top_k_share(torch.linalg.eigvalsh(train.covariance))[::channels],
    }


def _channel_blocks(moments: Moments, channels: int) -> Tensor:
    """The covariance as (C, d, C, d)."""
    return moments.covariance.unflatten(1, (channels, -1)).unflatten(0, (channels, -1))


def _summed_over_channels(moments: Moments, channels: int) -> Tensor:
    return _channel_blocks(moments, channels).diagonal(dim1=0, dim2=2).sum(-1)


def _batches(data: Dataset, split: Split, label: int) -> Iterator[Tensor]:
    examples = split.x[split.y == label]
    if not (examples != examples[:1]).any():
        raise FredlibError(
            f"class {data.classes[label]!r} has no variance in the "
            f"{'training' if split is data.train else 'test'} split; it needs examples that differ"
        )
    return map(data.normalisation, examples.split(max(1, BATCH_VALUES // math.prod(data.shape))))


def _stacked(rows: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {name: torch.stack([row[name] for row in rows]) for name in rows[0]}

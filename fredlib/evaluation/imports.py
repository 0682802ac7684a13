"""Reads sets that other distillation code has saved, so that they can be scored like ours."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.augment import Augmentation
from fredlib.data import Dataset, Normalisation, load_dataset
from fredlib.distilled import Distilled
from fredlib.distilled.exports import MANIFEST
from fredlib.evaluation import Protocol
from fredlib.evaluation.held_out import folder_size
from fredlib.gp.fit import Fit
from fredlib.parameterizations.base import StorageSettings
from fredlib.parameterizations.pixels import Pixels
from fredlib.problem import Layout
from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike, read_pt

#: What MTT and its descendants add to the covariance's eigenvalues.
MTT_ZCA_EPSILON = 0.1

logger = logging.getLogger(__name__)


def import_distilled(
    path: PathLike,
    *,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    zca: bool | None = None,
    lr: float | None = None,
    data: Any = None,
    labels: PathLike | None = None,
    run: int | None = None,
) -> Distilled:
    """Read `images_best.pt` with its labels, or a `res_*.pt`. No code in the files is run.

    The files do not say how their images were prepared, so the first four options are required.

    Args:
        path: The file, or the folder that holds `images_best.pt`.
        mean: What was subtracted from images on the 0-1 scale: one value, or one per channel.
        std: What they were then divided by.
        zca: Whether they were then whitened as in the MTT code. That needs `data`.
        lr: The step size for training on the set: 0.01, unless the method learnt its own.
        data: The real data, for the names of the classes and for the whitening matrix.
        labels: The labels' file; by default `path` with `labels` for `images` in its name.
        run: Which run of a `res_*.pt` to take; the first, 0, by default.
    """
    path = Path(path).expanduser()
    path = path / "images_best.pt" if path.is_dir() else path
    if labels is None and path.with_name("soft_labels_best.pt").exists():
        logger.warning("Taking hard labels. For the soft ones, give soft_labels_best.pt as labels.")
    x, y = _checked(path, *_read_pair(path, labels, run))
    real = None if data is None else load_dataset(data, size=folder_size(data, x.shape[1:]))
    count = y.shape[1] if y.dim() == 2 else int(y.max()) + 1
    if real is not None and (real.shape, len(real.classes)) != (x.shape[1:], count):
        raise FredlibError(
            f"{path} has {count} classes of shape {tuple(x.shape[1:])}, "
            f"but {real.name} has {len(real.classes)} of shape {real.shape}"
        )
    if mean is None or std is None or zca is None or lr is None:
        raise _question(path, real, {"mean": mean, "std": std, "zca": zca, "lr": lr})
    normalisation = Normalisation(*(_per_channel(v, x.shape[1]) for v in (mean, std)))
    if not (normalisation.std > 0).all():
        raise FredlibError(f"std must be above 0, not {std}")
    if zca:
        if real is None:
            raise FredlibError("the whitening matrix is not in the file; name the real data too")
        real.require_training_split()
        normalisation = normalisation.with_zca(real.train.x, MTT_ZCA_EPSILON)

    layout, augment = Layout(tuple(x.shape[1:]), count), Augmentation.parse(None, x.shape[1:])
    recipe = {"network": "convnet", "augment": str(augment), "lr": Protocol(lr=lr).lr}
    fit, pixels = None, x[None]
    if y.dim() == 2:
        is_probability = (y >= 0).all() and torch.allclose(y.sum(1), torch.ones(1), atol=1e-3)
        fit = Fit({"labels": y.clamp(min=1e-30).log() if is_probability else y}, temperature=1.0)
    elif len(y.bincount().unique()) > 1:  # unequal classes cannot be told from their order
        fit, recipe["labels"] = Fit({"labels": F.one_hot(y).float()}, temperature=0.01), "hard"
    else:
        pixels = x[y.argsort(stable=True)].view(count, -1, *layout.shape)
    stored = Pixels(StorageSettings(ipc=max(1, len(x) // count)), layout, {"pixels": pixels})
    classes = real.classes if real else tuple(map(str, range(count)))
    is_ours = path.with_name(MANIFEST).exists()
    if folder_size(data, x.shape[1:]) and not is_ours and classes != tuple(sorted(classes)):
        classes = tuple(sorted(classes))
        logger.warning("The classes are taken in ImageFolder's order: %s.", ", ".join(classes))
    return Distilled(stored, classes, normalisation, recipe, {"imported": path.name}, fit=fit)


def _read_pair(path: Path, labels: PathLike | None, run: int | None) -> tuple[Any, Any]:
    content = read_pt(path)
    if isinstance(content, Tensor):
        if labels is None and "images" not in path.name:
            raise FredlibError(f"{path} holds one tensor; name the file of its labels too")
        return content, read_pt(
            Path(labels or path.with_name(path.name.replace("images", "labels")))
        )
    runs = content.get("data") if isinstance(content, dict) else None
    if not isinstance(runs, list | tuple) or not runs:
        raise FredlibError(f"{path} is neither a tensor of images nor a res_*.pt with its 'data'")
    if run is None and len(runs) > 1:
        logger.warning("%s holds %d runs; taking run 0.", path, len(runs))
    if (run or 0) not in range(len(runs)):
        raise FredlibError(f"{path} has the runs 0 to {len(runs) - 1}, not {run}")
    match runs[run or 0]:
        case [Tensor() as x, y] | [[x, y]]:  # as DC and DM save it, and as FreD does
            return x, y
    raise FredlibError(f"run {run or 0} of {path} is not a pair of images and labels")


def _checked(path: Path, x: Any, y: Any) -> tuple[Tensor, Tensor]:
    """Examples (N, C, *sides), and classes (N,) or soft labels (N, classes)."""
    for tensor in (x, y):
        if not isinstance(tensor, Tensor) or tensor.layout != torch.strided or tensor.is_complex():
            raise FredlibError(f"the images and labels of {path} must be plain tensors")
        limits.check_decoded(tensor.numel())  # a small file can hold a vast expanded view
    if not x.is_floating_point() or not 3 <= x.dim() <= 5 or x.numel() == 0:
        raise FredlibError(
            f"{path} must hold floats of shape (N, C, H, W), not {x.dtype} of {tuple(x.shape)}"
        )
    limits.check_example(x.shape[1:])
    if y.dim() not in (1, 2) or len(y) != len(x):
        raise FredlibError(f"{path} has {len(x)} images, but labels of shape {tuple(y.shape)}")
    x, y = x.detach().float().contiguous(), y.detach().float().squeeze(-1)
    if not (x.isfinite().all() and y.isfinite().all()):
        raise FredlibError(f"{path} or its labels hold NaN or infinite values")
    if y.dim() == 2:
        return x, y
    present = y.unique()
    if len(present) < 2 or not torch.equal(present, torch.arange(len(present)).float()):
        raise FredlibError(f"the labels of {path} must be the classes 0, 1, ..., none left out")
    return x, y.long()


def _per_channel(values: float | Sequence[float], channels: int) -> Tensor:
    tensor = torch.as_tensor(values, dtype=torch.float32).flatten()
    if len(tensor) not in (1, channels) or not tensor.isfinite().all():
        raise FredlibError(f"mean and std take one value or one per channel ({channels})")
    return tensor.expand(channels).clone()


def _question(path: Path, real: Dataset | None, given: dict[str, object]) -> FredlibError:
    missing = ", ".join(name for name, value in given.items() if value is None)
    hint = ""
    if real is not None and (constants := real.published_normalisation):
        mean, std = (" ".join(f"{v:.4g}" for v in each) for each in (constants.mean, constants.std))
        hint = f" For {real.name}, FreD's code uses --mean {mean} --std {std} --no-zca."
    return FredlibError(
        f"{path} does not say how its images were prepared or how to train on them; "
        f"give {missing}, as in the code that made it.{hint}"
    )

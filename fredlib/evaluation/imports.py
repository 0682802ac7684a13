"""Reads sets that other distillation code has saved, so that they can be scored like ours."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.augment import Augmentation
from fredlib.data import Dataset, Normalisation, load_dataset
from fredlib.data.pictures import decode_picture
from fredlib.distilled import Distilled
from fredlib.distilled.exports import read_manifest
from fredlib.evaluation import Protocol
from fredlib.evaluation.held_out import folder_size
from fredlib.gp.fit import Fit
from fredlib.parameterizations.base import StorageSettings
from fredlib.parameterizations.pixels import Pixels
from fredlib.problem import Layout
from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.files import PathLike, read_pt
from fredlib.runtime.settings import Json

#: What MTT and its descendants add to the covariance's eigenvalues.
MTT_ZCA_EPSILON = 0.1
#: FreD's DC and DM code and DC-BENCH have these; its TM code, MTT and DD-Ranking have CIFAR-10's.
_CIFAR100_OWN = "--mean 0.5071 0.4866 0.4409 --std 0.2673 0.2564 0.2762"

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
    """Read `images_best.pt` with its labels, a `res_*.pt`, or a folder that `export` wrote.

    No code in the files is run. Other code's files do not say how their images were prepared, so
    for them the first four options are required.

    Args:
        path: The file, or the folder that holds `images_best.pt` or the exported pictures.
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
    ours = read_manifest(path.parent)
    if labels is None and path.with_name("soft_labels_best.pt").exists():
        logger.warning("Taking hard labels. For the soft ones, give soft_labels_best.pt as labels.")
    is_png = "folders" in ours
    x, y = _read_pictures(path.parent, ours) if is_png else _read_pair(path, labels, run)
    x, y = _checked(path, x, y, len(ours.get("classes", ())))
    real = None if data is None else load_dataset(data, size=folder_size(data, x.shape[1:]))
    count = y.shape[1] if y.dim() == 2 else len(ours.get("classes", y.unique()))
    if real is not None and (real.shape, len(real.classes)) != (x.shape[1:], count):
        raise FredlibError(
            f"{path} has {count} classes of shape {tuple(x.shape[1:])}, "
            f"but {real.name} has {len(real.classes)} of shape {real.shape}"
        )
    given = {"mean": mean, "std": std, "zca": zca, "lr": lr}
    stated: Json = {name: ours.get(name) if v is None else v for name, v in given.items()}
    if missing := [name for name, value in stated.items() if value is None]:
        raise _question(path, real, missing)
    normalisation = Normalisation(*(_per_channel(stated[n], x.shape[1]) for n in ("mean", "std")))
    if not (normalisation.std > 0).all():
        raise FredlibError(f"std must be above 0, not {std}")
    if zca:
        if real is None:
            raise FredlibError("the whitening matrix is not in the file; name the real data too")
        real.require_training_split()
        normalisation = normalisation.with_zca(real.train.x, MTT_ZCA_EPSILON)

    layout, augment = Layout(tuple(x.shape[1:]), count), Augmentation.parse(None, x.shape[1:])
    recipe = {"network": "convnet", "augment": str(augment), "lr": Protocol(lr=stated["lr"]).lr}
    x = normalisation(x) if is_png else x
    fit, pixels = None, x[None]
    if y.dim() == 2:
        is_probability = (y >= 0).all() and torch.allclose(y.sum(1), torch.ones(1), atol=1e-3)
        fit = Fit({"labels": y.clamp(min=1e-30).log() if is_probability else y}, temperature=1.0)
    elif len(y.bincount(minlength=count).unique()) > 1:  # their order cannot tell unequal classes
        fit = Fit({"labels": F.one_hot(y, count).float()}, temperature=0.01)
        recipe["labels"] = "hard"
    else:
        pixels = x[y.argsort(stable=True)].view(count, -1, *layout.shape)
    stored = Pixels(StorageSettings(ipc=max(1, len(x) // count)), layout, {"pixels": pixels})
    classes = tuple(map(str, ours.get("classes") or (real.classes if real else range(count))))
    if folder_size(data, x.shape[1:]) and not ours and classes != tuple(sorted(classes)):
        classes = tuple(sorted(classes))
        logger.warning("The classes are taken in ImageFolder's order: %s.", ", ".join(classes))
    return Distilled(stored, classes, normalisation, recipe, {"imported": path.name}, fit=fit)


def _read_pictures(folder: Path, manifest: Json) -> tuple[Tensor, Tensor]:
    """An export's pictures on the source's scale, and their classes."""
    with reading(folder):
        files = [Path(name) for name in manifest["files"]]
        x = torch.tensor(np.stack([decode_picture(folder / file, None) for file in files]))
        channels = len(manifest.get("mean", ())) or (3 if (x != x[..., :1]).any() else 1)
        x = x[..., :channels].movedim(-1, 1) / 255 * (manifest["white"] - manifest["black"])
        return x + manifest["black"], torch.tensor([int(f.parts[0].split("_")[0]) for f in files])


def _read_pair(path: Path, labels: PathLike | None, run: int | None) -> tuple[Any, Any]:
    content = read_pt(path)
    if isinstance(content, Tensor):
        if labels is None and "images" not in path.name:
            raise FredlibError(f"{path} holds one tensor; name the file of its labels too")
        beside = path.with_name(re.sub("images(_zca)?", "labels", path.name))
        return content, read_pt(Path(labels or beside).expanduser())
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


def _checked(path: Path, x: Any, y: Any, classes: int) -> tuple[Tensor, Tensor]:
    """Examples (N, C, *sides), and labels (N,) or (N, classes). `classes` is 0 if unknown."""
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
    classes = classes or len(y.unique())
    if classes < 2 or not torch.isin(y, torch.arange(classes)).all():
        raise FredlibError(f"the labels of {path} must be the classes 0, 1, ..., none left out")
    return x, y.long()


def _per_channel(values: float | Sequence[float], channels: int) -> Tensor:
    tensor = torch.as_tensor(values, dtype=torch.float32).flatten()
    if len(tensor) not in (1, channels) or not tensor.isfinite().all():
        raise FredlibError(f"mean and std take one value or one per channel ({channels})")
    return tensor.expand(channels).clone()


def _question(path: Path, real: Dataset | None, missing: list[str]) -> FredlibError:
    hint = ""
    if real is not None and (constants := real.published_normalisation):
        mean, std = (" ".join(f"{v:.4g}" for v in each) for each in (constants.mean, constants.std))
        hint = f" For {real.name}, FreD's code uses --mean {mean} --std {std} --no-zca"
        hint += f" under TM, and {_CIFAR100_OWN} under DC or DM" if real.name == "cifar100" else ""
        hint += ". After a run with --zca, give --mean 0 --std 1 --zca."
    return FredlibError(
        f"{path} does not say how its images were prepared or how to train on them; "
        f"give {', '.join(missing)}, as in the code that made it.{hint}"
    )

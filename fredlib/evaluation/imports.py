"""`import_distilled`: a set that other code has saved becomes one that `evaluate` can score."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.augment import Augmentation
from fredlib.data import Dataset, Normalisation, load_dataset
from fredlib.data.matching import match
from fredlib.distilled import Distilled
from fredlib.distilled.exports import read_manifest
from fredlib.evaluation.codes import CIFAR100_OWN, Code, code_named
from fredlib.evaluation.foreign import Foreign, locate, read_foreign
from fredlib.evaluation.held_out import folder_size
from fredlib.evaluation.protocol import Protocol
from fredlib.gp.fit import Fit
from fredlib.parameterizations.base import StorageSettings
from fredlib.parameterizations.pixels import Pixels
from fredlib.problem import Layout
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.settings import Json

#: What MTT and its descendants add to the covariance's eigenvalues.
MTT_ZCA_EPSILON = 0.1
#: The step size of all code that does not learn one.
USUAL_LR = 0.01
#: What must be known of a set before it can be scored.
_FACTS = ("mean", "std", "zca", "lr")

logger = logging.getLogger(__name__)


def import_distilled(
    path: PathLike,
    *,
    code: str | None = None,
    data: Any = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    zca: bool | None = None,
    lr: float | None = None,
    raw: bool = False,
    labels: PathLike | None = None,
    run: int | None = None,
) -> Distilled:
    """Read a `.pt` or `.npz` file of images and labels, or a folder of pictures.

    No code in the files is run. Floats do not say how they were prepared, so for them give `code`,
    or `raw`, or all of `mean`, `std`, `zca` and `lr`.

    Args:
        path: The file, a folder with `images_best.pt` or `images.pt`, or a folder of class folders.
        code: The code that made the set: `dc`, `dsa`, `dm`, `mtt` or `datm`. That needs `data`.
            `evaluate` then uses that code's recipe.
        data: The real data, for the names of the classes, their scale and the whitening matrix.
        mean: What was subtracted from images on the 0-1 scale: one value, or one per channel.
        std: What they were then divided by.
        zca: Whether they were then whitened as in the MTT code. That needs `data`.
        lr: The step size for training on the set: 0.01, unless the method learnt its own.
        raw: The floats are still on the data's scale, so `mean`, `std` and `zca` are yet to be
            applied. Pictures and 8-bit values always are.
        labels: The labels' file; by default `path` with `labels` for `images` in its name.
        run: Which run of a `res_*.pt` to take; the first, 0, by default.
    """
    made_by = None if code is None else code_named(code)
    if made_by is not None and data is None:
        raise FredlibError(f"what the {made_by.title} code does depends on the data; name them too")
    path = locate(Path(path).expanduser())
    manifest = _manifest_of(path)
    found = read_foreign(path, manifest, labels, run)
    real = None if data is None else load_dataset(data, size=folder_size(data, found.x.shape[1:]))
    x = _fitted_to(real, found, path)
    is_raw = raw or found.is_raw

    # What the caller states goes before what the files say, and that before what the code does.
    given = {"mean": mean, "std": std, "zca": zca, "lr": lr}
    facts = _known(manifest | {"lr": manifest.get("lr", found.lr)}) | _known(given)
    facts = _usual_facts(made_by, real, is_raw, facts.get("zca")) | facts
    missing = [name for name in _FACTS if name not in facts]
    if missing:
        raise _question(path, real, missing)
    normalisation = _normalisation(facts, x.shape[1], real)

    stored, fit = _store(normalisation(x) if is_raw else x, found.y, found.class_count)
    augment = Augmentation.parse(None, x.shape[1:])
    recipe = {"network": "convnet", "augment": str(augment), "lr": Protocol(lr=facts["lr"]).lr}
    if fit is not None and found.y.dim() == 1:
        recipe["labels"] = "hard"
    settings = {"imported": path.name}
    if code is not None and real is not None:
        settings |= {"code": code, "data": real.name}
    classes = _class_names(found, real, real_is_folder=bool(folder_size(data, x.shape[1:])))
    return Distilled(stored, classes, normalisation, recipe, settings, fit=fit)


def _manifest_of(path: Path) -> Json:
    """What fredlib's export says about this folder or file; nothing if it is not ours."""
    if path.is_dir():
        return read_manifest(path)
    manifest = read_manifest(path.parent)
    return manifest if path.name in manifest.get("files", ()) else {}


def _fitted_to(real: Dataset | None, found: Foreign, path: Path) -> Tensor:
    """The examples, after checking that they belong to the real data."""
    x = found.x
    if real is None:
        return x
    if found.is_raw and x.shape[1] == 1 and real.shape == (3, *x.shape[2:]):
        x = x.expand(-1, *real.shape)  # pictures that happen to be grey
    if real.shape != x.shape[1:] or len(real.classes) != found.class_count:
        raise FredlibError(
            f"{path} has {found.class_count} classes of shape {tuple(x.shape[1:])}, "
            f"but {real.name} has {len(real.classes)} of shape {real.shape}"
        )
    return x


def _known(values: Json) -> Json:
    return {name: values[name] for name in _FACTS if values.get(name) is not None}


def _usual_facts(code: Code | None, real: Dataset | None, is_raw: bool, zca: bool | None) -> Json:
    """What follows from the code that made the set. Raw images can be prepared as we like."""
    if code is None and not is_raw:
        return {}
    facts: Json = {} if code is not None and code.learns_lr else {"zca": False, "lr": USUAL_LR}
    if zca:  # MTT whitens in place of standardising
        return facts | {"mean": 0, "std": 1}
    if real is None:
        return facts
    if code is not None and not code.learns_lr and real.name == "cifar100":
        return facts | CIFAR100_OWN
    constants = real.normalisation if is_raw else real.published_normalisation
    return facts if constants is None else facts | {"mean": constants.mean, "std": constants.std}


def _question(path: Path, real: Dataset | None, missing: list[str]) -> FredlibError:
    hint = ""
    if real is not None and real.published_normalisation is not None:
        constants = real.published_normalisation
        hint = (
            f" For {real.name}, FreD's code uses {_flags(constants.mean, constants.std)} --no-zca"
        )
        if real.name == "cifar100":
            hint += f" under TM, and {_flags(**CIFAR100_OWN)} under DC or DM"
        hint += ". After a run with --zca, give --mean 0 --std 1 --zca."
    return FredlibError(
        f"{path} does not say how its images were prepared or how to train on them; give "
        f"{', '.join(missing)}, as in the code that made it. --code with --data fills in what that "
        f"code fixes, and --raw says that the images were not prepared.{hint}"
    )


def _flags(mean: Any, std: Any) -> str:
    return f"--mean {' '.join(f'{v:.4g}' for v in mean)} --std {' '.join(f'{v:.4g}' for v in std)}"


def _normalisation(facts: Json, channels: int, real: Dataset | None) -> Normalisation:
    std = _per_channel(facts["std"], channels)
    if not (std > 0).all():
        raise FredlibError(f"std must be above 0, not {facts['std']}")
    normalisation = Normalisation(_per_channel(facts["mean"], channels), std)
    if not facts["zca"]:
        return normalisation
    if real is None:
        raise FredlibError("the whitening matrix is not in the file; name the real data too")
    real.require_training_split()
    return normalisation.with_zca(real.train.x, MTT_ZCA_EPSILON)


def _per_channel(values: float | Sequence[float], channels: int) -> Tensor:
    tensor = torch.as_tensor(values, dtype=torch.float32).flatten()
    if len(tensor) not in (1, channels) or not tensor.isfinite().all():
        raise FredlibError(f"mean and std take one value or one per channel ({channels})")
    return tensor.expand(channels).clone()


def _store(x: Tensor, y: Tensor, classes: int) -> tuple[Pixels, Fit | None]:
    """The examples as pixels, and their labels unless the order of the examples tells them."""
    layout = Layout(tuple(x.shape[1:]), classes)
    pixels, fit = x[None], None
    if y.dim() == 2:
        is_probability = (y >= 0).all() and torch.allclose(y.sum(1), torch.ones(1), atol=1e-3)
        logits = y.clamp(min=1e-30).log() if is_probability else y
        fit = Fit({"labels": logits}, temperature=1.0)
    elif len(y.bincount(minlength=classes).unique()) > 1:
        fit = Fit({"labels": F.one_hot(y, classes).float()}, temperature=0.01)
    else:
        pixels = x[y.argsort(stable=True)].view(classes, -1, *layout.shape)
    settings = StorageSettings(ipc=max(1, len(x) // classes))
    return Pixels(settings, layout, {"pixels": pixels}), fit


def _class_names(found: Foreign, real: Dataset | None, real_is_folder: bool) -> tuple[str, ...]:
    """The file's own names, unless they are only numbers and the real data have others."""
    if real is None:
        return found.classes or tuple(map(str, range(found.class_count)))
    if found.classes:
        as_folders = [name.replace("/", "_") for name in real.classes]
        numbers = match([name.replace("/", "_") for name in found.classes], as_folders)
        if -1 not in numbers:
            return tuple(real.classes[number] for number in numbers)
        return real.classes if all(map(str.isdecimal, found.classes)) else found.classes
    classes = real.classes
    if real_is_folder and classes != tuple(sorted(classes)):
        classes = tuple(sorted(classes))
        logger.warning("The classes are taken in ImageFolder's order: %s.", ", ".join(classes))
    return classes

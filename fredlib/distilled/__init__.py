"""A distilled set and its file."""

import functools
import hashlib
import logging
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from fredlib.augment import Augmentation
from fredlib.data import Normalisation
from fredlib.data.schema import TableSchema
from fredlib.distilled import exports, forms
from fredlib.gp.fit import Fit, centred_one_hot
from fredlib.networks import Architecture
from fredlib.parameterizations import Parameterization
from fredlib.problem import Layout
from fredlib.registry import register_installed
from fredlib.runtime import limits
from fredlib.runtime.checkpoint import prefixed, under
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.files import PathLike, creating, pack_tensors, read_tensors
from fredlib.runtime.settings import Json
from fredlib.runtime.version import __version__

if TYPE_CHECKING:
    from fredlib.gp.prediction import Prediction

#: The newest that can be read. A file states the oldest that describes it.
FORMAT_VERSION = 3
HEADER_KEY = "fredlib"
#: The `schema` of a private set in whose source no example could change how another was read.
READ_BY_EXAMPLE = "by-example"
#: For each built-in form, the tensor that has one row per class.
_BY_CLASS = {"pixels": "pixels", "frequency": "masks", "idc": "tiles", "pca": "coordinates"}
_BY_CLASS |= {"haba": "bases", "addressing": "addresses"}
_CHOICES = {"optimizer": ("sgd", "adam"), "labels": ("soft", "hard", "means")}

logger = logging.getLogger(__name__)


def _versions() -> dict[str, str]:
    return {"fredlib": __version__, "torch": str(torch.__version__)}


class DecodedSet(torch.utils.data.TensorDataset):
    """Examples and labels, with the names of their `classes`."""

    def __init__(self, x: Tensor, y: Tensor, classes: tuple[str, ...]) -> None:
        super().__init__(x, y)
        self.classes = list(classes)


@dataclass(frozen=True, eq=False, repr=False)
class Distilled:
    """The stored numbers, and all that it takes to decode them and train on them."""

    parameterization: Parameterization
    classes: tuple[str, ...]
    normalisation: Normalisation
    #: How to train on the set: network, augmentation and learning rate.
    recipe: Json
    #: The options of the run that made it.
    settings: Json
    #: The loss at each step of that run. It is not saved in the file.
    losses: list[float] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=_versions)
    #: The labels and kernel model of a kernel method.
    fit: Fit | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """One example's shape, channels first."""
        return self.parameterization.layout.shape

    def decode(self, normalised: bool = False) -> tuple[Tensor, Tensor]:
        """Examples `(N, C, *sides)`, float32, and their classes (N,).

        Examples are on the source's scale (0-1 for images, unclipped), or with `normalised` in the
        space where they were learnt. Where labels are fitted, the class is the likeliest one; a
        regression gives its targets instead.
        """
        with torch.no_grad():
            x, y = self.parameterization.decode()
            if self.fit is not None and self.labels is not None:
                y = self.fit.in_units(self.labels) if self.is_regression else self.labels.argmax(1)
            return (x.clone() if normalised else self.normalisation.invert(x)), y

    @property
    def is_regression(self) -> bool:
        """Whether the labels are quantities, not classes."""
        return self.fit is not None and self.fit.target_scale is not None

    @property
    def schema(self) -> TableSchema:
        """The columns of the table that was distilled."""
        return TableSchema.from_json(self.settings)

    @property
    def privacy(self) -> str:
        """`"guaranteed"`, `"none"`, or `"unverified"` if one example could affect the others."""
        if not self.settings.get("private"):
            return "none"
        return "guaranteed" if self.settings.get("schema") == READ_BY_EXAMPLE else "unverified"

    @property
    def labels(self) -> Tensor | None:
        """The fitted or learnt regression targets (N, outputs), if the set has any."""
        return self.fit.tensors.get("labels") if self.fit else None

    def soft_labels(self) -> Tensor | None:
        """Class probabilities (N, classes), if labels were fitted or learnt."""
        if self.fit is None or self.labels is None or self.is_regression:
            return None
        return (self.labels / self.fit.temperature).softmax(1)

    def predict(self, x: Any) -> "Prediction":
        """The set's own GP or ridge regression at examples `(N, *shape)`, unnormalised."""
        from fredlib.gp.prediction import Prediction, Predictor

        if self.fit is None or self.fit.model is None:
            raise FredlibError("this set holds no kernel model; those of elbo, kip and rfad do")
        x, (points, y) = torch.as_tensor(x), self.decode(normalised=True)
        if x.shape[1:] != self.shape:
            raise FredlibError(f"examples must have shape {self.shape}, not {tuple(x.shape[1:])}")
        labels = centred_one_hot(y, len(self.classes)) if self.labels is None else self.labels
        with reading("the set's kernel model"):  # building it at loading would be slow
            predictor = Predictor(self.fit, points, labels)
            parts = [predictor(self.normalisation(batch.cpu())) for batch in x.split(2048)]
        variances = [part.variance for part in parts if part.variance is not None]
        mean = torch.cat([part.mean for part in parts])
        return Prediction(mean, torch.cat(variances) if variances else None)

    def numbers(self) -> int:
        """The stored values, fitted labels included, without masks or header."""
        fitted = self.fit.tensors.values() if self.fit else []
        return self.parameterization.numbers() + sum(tensor.numel() for tensor in fitted)

    def to_bytes(self) -> bytes:
        """The content of the file. Its length is the set's real size."""
        header = {
            "format": self.parameterization.file_format(),
            **forms.describe(self.parameterization),
            "shape": self.shape,
            "classes": self.classes,
            "mean": self.normalisation.mean.tolist(),
            "std": self.normalisation.std.tolist(),
            "recipe": self.recipe,
            "settings": self.settings,
            "versions": self.versions,
        }
        tensors = dict(self.parameterization.stored)
        if self.normalisation.whitening is not None:
            tensors["whitening"] = self.normalisation.whitening
        if self.fit is not None:
            header["fit"] = self.fit.header()
            tensors |= prefixed("fit", self.fit.tensors)
        return pack_tensors(HEADER_KEY, header, tensors)

    @functools.cached_property
    def checksum(self) -> str:
        """The SHA-256 of the file."""
        return hashlib.sha256(self.to_bytes()).hexdigest()

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the safetensors file, whole or not at all. Only `overwrite` replaces another."""
        with creating(path, overwrite) as temporary:
            temporary.write_bytes(self.to_bytes())

    def export(self, path: PathLike, format: str | None = None, overwrite: bool = False) -> None:
        """Write the decoded set: an `"npz"` or `"csv"` file, or a `"png"` or `"pt"` folder."""
        exports.export(self, Path(path).expanduser(), format, overwrite)

    def as_dataset(self, normalised: bool = False, soft: bool = False) -> "DecodedSet":
        """A torch Dataset of (example, class), or with `soft` of (example, probabilities)."""
        x, y = self.decode(normalised)
        labels = self.soft_labels() if soft else y
        if labels is None:
            raise FredlibError("this set has no soft labels")
        return DecodedSet(x, labels, self.classes)

    def __repr__(self) -> str:
        privacy = "" if self.privacy == "none" else f", privacy {self.privacy}"
        return (
            f"Distilled({len(self.decode(normalised=True)[1]):,} examples of shape {self.shape} "
            f"in {self.numbers():,} numbers, "
            f"{'regression' if self.is_regression else f'{len(self.classes)} classes'}{privacy})"
        )


class _WithinLimit(TorchFunctionMode):
    """Refuses any step of a decoding whose result is too large."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if isinstance(result, Tensor):
            limits.check_decoded(result.numel())
        return result


def load_distilled(path: PathLike) -> Distilled:
    """Read a file written by `Distilled.save`. It needs no data set and runs no code."""
    if not isinstance(path, str | os.PathLike):
        raise FredlibError(
            f"a distilled set is a Distilled or its file's path, not a {type(path).__name__}; to "
            "score your own tensors, write them with torch.save and use import_distilled"
        )
    register_installed()
    header, tensors = read_tensors(path, HEADER_KEY)
    with reading(path):
        if header["format"] > FORMAT_VERSION:
            raise FredlibError(f"{path} was written by a newer fredlib; upgrade to read it")
        classes = tuple(header["classes"])
        mean, std = (torch.tensor(header[name], dtype=torch.float32) for name in ("mean", "std"))
        normalisation = Normalisation(mean, std, tensors.pop("whitening", None))
        layout = Layout(tuple(torch.Size(header["shape"])), len(classes))
        fit = Fit.from_file(header["fit"], under("fit", tensors)) if "fit" in header else None
        tensors = {name: tensor for name, tensor in tensors.items() if not name.startswith("fit/")}
        limits.check_example(layout.shape)
        with _WithinLimit():  # on the meta device, which allocates nothing
            shapes = {n: t.to("meta") if t.is_floating_point() else t for n, t in tensors.items()}
            forms.restore(header, layout, shapes).examples()
        stored = forms.restore(header, layout, tensors)
        recipe, settings, versions = header["recipe"], header["settings"], header["versions"]
        distilled = Distilled(stored, classes, normalisation, recipe, settings, [], versions, fit)
        for fault, is_sound in _conditions(distilled, header):
            if not is_sound:
                raise FredlibError(f"{path} is damaged: {fault}")
    if distilled.privacy == "unverified":
        logger.warning(
            "The privacy guarantee of %s is unverified: one private example may have changed how "
            "the others were read. Distil it again before you share it.",
            path,
        )
    return distilled


def as_distilled(small: Distilled | PathLike) -> Distilled:
    """A set itself, or the one in a file."""
    return small if isinstance(small, Distilled) else load_distilled(small)


def _conditions(small: Distilled, header: Json) -> Iterator[tuple[str, Any]]:
    """Each way in which a file can contradict itself, and whether it is free of that."""
    shape, count, recipe, fit = small.shape, len(small.classes), small.recipe, small.fit
    columns = list(zip(small.schema.columns, small.schema.categories, strict=True))
    names = [*small.classes, *(text for title, known in columns for text in (title, *known))]
    names += small.settings.get("train_sample", [])
    yield "a name is no text", names == list(map(str, names)) and type(header["classes"]) is list
    yield "its checksum is no text", isinstance(small.settings.get("train_checksum", ""), str)
    yield "its size is no number", isinstance(small.settings.get("size") or 0, int)
    fewest = 1 if small.settings.get("classes") else 2
    yield "it has too few classes", count == 1 if small.is_regression else count >= fewest
    mean, std, whitening = vars(small.normalisation).values()
    yield "mean and std do not fit its channels", mean.shape == std.shape in (shape[:1], (1,))
    yield "its std is not above 0", (std > 0).all()
    yield "its whitening matrix is missing", whitening is not None or not small.settings.get("zca")
    (x, y), labels = small.decode(normalised=True), small.labels
    yield "it has no examples of the stated shape", len(x) and x.shape[1:] == shape
    values = [small.normalisation.invert(x), y, *(fit.tensors.values() if fit else [])]
    yield "it holds NaN or infinity", all(tensor.isfinite().all() for tensor in values)
    yield "its examples are not float32", x.itemsize == 4
    if labels is None:
        rows = small.parameterization.stored.get(_BY_CLASS.get(header["form"], ""), small.classes)
        # A loss that chooses its own start keeps all in one row. A cut leaves one class's share.
        in_one_row = len(rows) == 1 and len(x) != small.parameterization.settings.ipc
        yield "its examples do not match its classes", len(rows) == count or in_one_row
        yield "its classes differ in size", len(x) % count == 0 or header["form"] == "merged"
        has_own = small.settings.get("loss") == "elbo" or small.settings.get("learn_labels")
        yield "its labels are missing", not (has_own or small.is_regression)
    elif fit:
        yield "its labels do not match its examples", labels.shape == (len(x), count)
        scales = [fit.temperature, *(fit.target_scale or ())[1:]]
        yield "its labels have no scale", all(0 < scale < math.inf for scale in scales)
    width = sum(len(known) or 1 for _, known in columns)
    yield "its columns do not match its examples", not columns or (width,) == shape
    # These two refuse what they do not know. A user's own network is no part of the file.
    Augmentation.parse(recipe["augment"].strip(), shape)
    Architecture.from_options({} if recipe["network"].startswith("module:") else recipe)
    numbers = [recipe["lr"], recipe.get("width") or 1, recipe.get("depth") or 1]
    yield "its lr, width or depth is out of range", all(0 < number < 2**31 for number in numbers)
    for name in recipe.keys() - {"augment", "lr", *Architecture.names()}:
        yield f"its recipe has {name}={recipe[name]!r}", recipe[name] in _CHOICES.get(name, ())

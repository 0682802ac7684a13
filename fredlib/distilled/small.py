"""A distilled set: its stored numbers, and what can be done with them."""

import functools
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from fredlib.data import Normalisation
from fredlib.data.schema import TableSchema
from fredlib.distilled import exports, forms
from fredlib.gp.fit import Fit, centred_one_hot
from fredlib.parameterizations import Parameterization
from fredlib.runtime.checkpoint import prefixed
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.files import PathLike, creating, pack_tensors
from fredlib.runtime.settings import Json
from fredlib.runtime.version import __version__

if TYPE_CHECKING:
    from fredlib.gp.prediction import Prediction

#: The newest that can be read. A file states the oldest that describes it.
FORMAT_VERSION = 3
HEADER_KEY = "fredlib"
#: The `schema` of a private set in whose source no example could change how another was read.
READ_BY_EXAMPLE = "by-example"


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

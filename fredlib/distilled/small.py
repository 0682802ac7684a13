"""A distilled set: its stored numbers, and what can be done with them."""

import functools
import hashlib
import html
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from fredlib.data import Normalisation
from fredlib.data.schema import TableSchema
from fredlib.distilled import exports, forms, pictures
from fredlib.distilled.decoded import DecodedSet, Transform
from fredlib.gp.fit import Fit, centred_one_hot
from fredlib.header import HEADER_KEY, privacy_of
from fredlib.parameterizations import Parameterization
from fredlib.runtime.checkpoint import prefixed
from fredlib.runtime.container import with_crc
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.files import PathLike, creating, pack_tensors
from fredlib.runtime.settings import Json
from fredlib.runtime.version import __version__

if TYPE_CHECKING:
    import pandas as pd
    from PIL import Image

    from fredlib.gp.prediction import Prediction

PREDICTION_BATCH = 2048


def _versions() -> dict[str, str]:
    return {"fredlib": __version__, "torch": str(torch.__version__)}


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
    #: Whether its file carries a checksum. A file that had none saves to the same bytes again.
    has_crc: bool = True

    @property
    def form(self) -> str:
        """The name of the parameterization that decodes the stored numbers."""
        return forms.name_of(self.parameterization)

    @property
    def shape(self) -> tuple[int, ...]:
        """One example's shape, channels first."""
        return self.parameterization.layout.shape

    def decode(self, normalised: bool = False) -> tuple[Tensor, Tensor]:
        """Examples `(N, C, *sides)`, float32, and their classes (N,).

        Examples are on the source's scale (0-1 for images, unclipped), or with `normalised` in the
        space where they were learnt. Where labels are fitted, the class is the likeliest one; a
        regression gives its targets instead. A table whose values are too large and close for
        float32 gives float64.
        """
        x, y = self.features(normalised)
        if normalised:
            return x, y
        schema = self.schema
        if schema.offsets:
            x = x.double() + torch.from_numpy(schema.offset_row(x.shape[1]))
        if schema.label_offset:
            y = y.double() + schema.label_offset
        return x, y

    def features(self, normalised: bool = False) -> tuple[Tensor, Tensor]:
        """`decode`, with the values as a `Dataset` holds them: float32, less any offsets."""
        exact = None if normalised else self.parameterization.in_source_units()
        if exact is not None:
            return exact
        with torch.no_grad():
            x, y = self.parameterization.decode()
            x = x.clone() if normalised else self.normalisation.invert(x)
            if self.fit is None or self.labels is None:
                return x, y
            if self.is_regression:
                return x, self.fit.in_units(self.labels)
            return x, self.labels.argmax(1)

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
        return privacy_of(self.settings)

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
        """The set's own GP or ridge regression at examples `(N, *shape)` of a `Dataset`."""
        from fredlib.gp.prediction import Prediction, Predictor

        if self.fit is None or self.fit.model is None:
            raise FredlibError("this set holds no kernel model; those of elbo, kip and rfad do")
        x = torch.as_tensor(x)
        if x.shape[1:] != self.shape:
            raise FredlibError(f"examples must have shape {self.shape}, not {tuple(x.shape[1:])}")
        for column, offset in self.schema.offsets:
            values = x[:, column]
            if ((values - offset).abs() < values.abs()).any():
                raise FredlibError(f"subtract {offset} from feature {column}, as load_dataset does")
        points, y = self.decode(normalised=True)
        labels = centred_one_hot(y, len(self.classes)) if self.labels is None else self.labels
        with reading("the set's kernel model"):  # building it at loading would be slow
            predictor = Predictor(self.fit, points, labels)
            batches = x.split(PREDICTION_BATCH)
            parts = [predictor(self.normalisation(batch.cpu())) for batch in batches]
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
        return pack_tensors(HEADER_KEY, with_crc(header) if self.has_crc else header, tensors)

    @functools.cached_property
    def checksum(self) -> str:
        """The SHA-256 of the file."""
        return hashlib.sha256(self.to_bytes()).hexdigest()

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the safetensors file, whole or not at all. Only `overwrite` replaces another."""
        with creating(path, overwrite) as temporary:
            temporary.write_bytes(self.to_bytes())

    def export(self, path: PathLike, format: str | None = None, overwrite: bool = False) -> None:
        """Write the decoded set: an npz, csv or parquet file, or a png or pt folder.

        Without a `format`, the ending decides, and a path without one becomes a png folder.
        """
        exports.export(self, Path(path).expanduser(), format, overwrite)

    def as_dataset(
        self, normalised: bool = False, soft: bool = False, transform: Transform | None = None
    ) -> DecodedSet:
        """A torch Dataset of (example, class), or with `soft` of (example, probabilities).

        As in torchvision, it has `classes`, `class_to_idx` and `targets`. `transform` gets each
        example as a float32 tensor `(C, *sides)`, every time that it is read.
        """
        if transform is not None and not callable(transform):
            raise FredlibError(f"transform must be a function, not a {type(transform).__name__}")
        probabilities = self.soft_labels() if soft else None
        if soft and probabilities is None:
            raise FredlibError("this set has no soft labels")
        x, y = self.decode(normalised)
        return DecodedSet(x, y, self.classes, transform, probabilities)

    def to_frame(self, soft: bool = False) -> "pd.DataFrame":
        """A table's rows, with the source's columns, order and types.

        With `soft`, any class probabilities stand before the label, as `p(class)`.
        """
        if len(self.shape) != 1:
            raise FredlibError(f"only a table has columns; these examples have shape {self.shape}")
        schema = self.schema
        frame = schema.to_frame(*self.features(), self.classes)
        probabilities = self.soft_labels() if soft else None
        if probabilities is not None:
            label_at = schema.types.label_position if schema.types else frame.shape[1] - 1
            for number, name in enumerate(self.classes):
                values = probabilities[:, number].numpy()
                frame.insert(label_at + number, f"p({name})", values, allow_duplicates=True)
        return frame

    def picture(self, rows: int = pictures.ROWS, columns: int = pictures.COLUMNS) -> "Image.Image":
        """A PIL image with a named row for each of the first classes, and their first examples."""
        return pictures.picture(self, rows, columns)

    def __repr__(self) -> str:
        count = len(self.decode(normalised=True)[1])
        task = "regression" if self.is_regression else f"{len(self.classes)} classes"
        privacy = "" if self.privacy == "none" else f", privacy {self.privacy}"
        return (
            f"Distilled({count:,} examples of shape {self.shape} "
            f"in {self.numbers():,} numbers, {task}{privacy})"
        )

    def _repr_mimebundle_(self, **_: object) -> dict[str, str | bytes]:
        """In a notebook, a table shows its first and last rows, and any other set its picture."""
        if len(self.shape) > 1:
            return {"image/png": pictures.png_bytes(self.picture())}
        rows = self.to_frame().to_html(max_rows=10, max_cols=20)
        return {"text/html": f"<p>{html.escape(repr(self))}</p>{rows}"}

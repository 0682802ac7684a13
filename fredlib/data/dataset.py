"""A labelled data set, in memory or mapped from a file."""

import dataclasses
import functools
import hashlib
import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.data.column_types import TableTypes
from fredlib.data.mapped import concatenate
from fredlib.data.normalisation import Normalisation
from fredlib.data.schema import TableSchema, match
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.randomness import stream

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """Examples `x` (N, C, *sides), uint8 or float32, and `y` (N,), classes or float targets."""

    x: Tensor
    y: Tensor

    def __len__(self) -> int:
        return len(self.y)

    def take(self, index: Tensor) -> "Split":
        """The examples at `index`."""
        rows = index.nonzero()[:, 0] if index.dtype == torch.bool else index
        batches = (self.x[part] for part in rows.split(1024))
        return Split(
            concatenate(batches, (len(rows), *self.x.shape[1:]), self.x.dtype), self.y[rows]
        )

    def hold_out(self, fraction: float) -> tuple["Split", "Split"]:
        """(rest, held out): the same share of each class, and the same examples on every call."""
        held = torch.zeros(len(self), dtype=torch.bool)
        groups = held.long() if self.y.is_floating_point() else self.y  # a regression is one group
        labels, counts = (each.tolist() for each in groups.unique(return_counts=True))
        for label, members in zip(labels, groups.argsort(stable=True).split(counts), strict=True):
            order = torch.randperm(len(members), generator=stream("hold-out", label))
            count = min(len(members) - 1, max(1, round(fraction * len(members))))
            held[members[order[:count]]] = True
        return self.take(~held), self.take(held)

    @functools.cached_property
    def checksum(self) -> str:
        """A digest of the examples and labels."""
        digest = hashlib.sha256(repr(tuple(self.x.shape)).encode())
        for part in (*self.x.split(1024), self.y):
            digest.update(part.contiguous().numpy().data)
        return digest.hexdigest()[:16]

    def digests(self, step: int = 1) -> list[str]:
        """A short digest of each example, or of every `step`-th."""
        return [f"{zlib.crc32(example.tobytes()):08x}" for example in self.x.numpy()[::step]]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A training and a test split. Class `i` is called `classes[i]`."""

    name: str
    train: Split
    test: Split
    classes: tuple[str, ...]
    #: The constants that the literature uses for this set, if it has any.
    published_normalisation: Normalisation | None = None
    #: For a table, the column of its labels.
    label_column: str | None = None
    #: For a table with a header, the names of its other columns.
    columns: tuple[str, ...] = ()
    #: For each of those, its categories, which take one feature each; none for numbers.
    categories: tuple[tuple[str, ...], ...] = ()
    #: The source's own validation split, if it has one.
    validation: Split | None = None
    #: If the test split was cut from the source's examples, the checksum of the rest.
    held_out: str | None = None
    #: Whether the classes, scale or split were worked out from examples that may be a user's.
    inferred: bool = False
    #: For a table, the types of its columns.
    types: TableTypes | None = None
    #: (feature, offset) for each feature that is its column's value minus an offset.
    offsets: tuple[tuple[int, float], ...] = ()
    #: Likewise for the target of a regression.
    label_offset: float = 0.0

    @classmethod
    def holding_out(cls, name: str, examples: Split, classes: tuple[str, ...]) -> "Dataset":
        """A set whose source has no test split."""
        train, test = examples.hold_out(1 / 5)
        if len(test) == 0:
            raise FredlibError(f"{name} has one example of each class, so none is left to test on")
        logger.warning("%s has no test split, so a fifth of each class is held out as one.", name)
        return cls(name, train, test, classes, held_out=train.checksum)

    @classmethod
    def test_only(cls, name: str, test: Split, classes: tuple[str, ...]) -> "Dataset":
        """A set to evaluate on. Its training split is empty."""
        return cls(name, Split(test.x[:0], test.y[:0]), test, classes)

    def require_training_split(self) -> None:
        """Refuse a set that is for testing only."""
        if len(self.train) == 0:
            raise FredlibError(f"{self.name} has only a test split; use it with evaluate")

    @property
    def shape(self) -> tuple[int, ...]:
        """One example's shape, channels first."""
        return tuple(self.train.x.shape[1:])

    @property
    def is_regression(self) -> bool:
        """Whether `y` is a quantity. `classes` then holds just its name."""
        return self.train.y.is_floating_point()

    @functools.cached_property
    def normalisation(self) -> Normalisation:
        """The published constants, or else those of the training split."""
        if self.published_normalisation is None:
            self.require_training_split()
        return self.published_normalisation or Normalisation.fit(self.train.x)

    @property
    def checksum(self) -> str:
        """The digests of both splits."""
        return f"{self.train.checksum}-{self.test.checksum}"

    @property
    def schema(self) -> TableSchema:
        """Its columns, if it is a table."""
        return TableSchema(
            self.label_column,
            self.columns,
            self.categories,
            self.types,
            self.offsets,
            self.label_offset,
        )

    def with_classes(self, chosen: Sequence[str]) -> "Dataset":
        """Only these classes, by name or else by number. Their order and the scale are kept."""
        numbers = match(chosen, self.classes)
        by_number = match(chosen, list(map(str, range(len(self.classes)))))
        numbers = [at if at >= 0 else other for at, other in zip(numbers, by_number, strict=True)]
        if self.is_regression or -1 in numbers:
            raise unknown("class", chosen[numbers.index(min(numbers))], self.classes[:50])
        kept = torch.tensor(numbers).unique()

        def part(split: Split) -> Split:
            split = split.take(torch.isin(split.y, kept))
            return Split(split.x, torch.searchsorted(kept, split.y))

        return dataclasses.replace(
            self,
            train=part(self.train),
            test=part(self.test),
            validation=self.validation and part(self.validation),
            classes=tuple(self.classes[number] for number in kept),
            published_normalisation=self.normalisation if len(self.train) else None,
        )

    def for_tuning(self) -> "Dataset":
        """The set without its test split: the validation split takes its place.

        If the source has none, that is a sixth of the training split.
        """
        self.require_training_split()
        if self.validation is not None:
            return dataclasses.replace(self, test=self.validation, validation=None)
        train, validation = self.train.hold_out(1 / 6)
        return dataclasses.replace(self, train=train, test=validation, inferred=True)

    def __repr__(self) -> str:
        return (
            f"Dataset({self.name!r}: {len(self.train):,} training and {len(self.test):,} test "
            f"examples of shape {self.shape}, {len(self.classes)} classes)"
        )

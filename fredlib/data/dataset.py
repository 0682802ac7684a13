"""A labelled data set, in memory or mapped from a file."""

import dataclasses
import functools
import hashlib
import logging
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.data.column_types import TableTypes
from fredlib.data.copies import choose_held_out, find_copies
from fredlib.data.mapped import concatenate
from fredlib.data.matching import match
from fredlib.data.normalisation import Normalisation, source_scale
from fredlib.data.offsets import Offsets
from fredlib.data.schema import TableSchema
from fredlib.runtime.errors import FredlibError, unknown

#: What is held out of a source that has no test split, and of a training split for tuning.
TEST_SHARE = 1 / 5
VALIDATION_SHARE = 1 / 6
#: Examples are copied this many at a time, so that a mapped set never has to fit in memory.
BATCH = 1024

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """Examples `x` (N, C, *sides), uint8 or float32, and `y` (N,), classes or float targets."""

    x: Tensor
    y: Tensor

    def __len__(self) -> int:
        return len(self.y)

    def take(self, index: Tensor) -> "Split":
        """The examples at `index`, which holds positions or is a mask."""
        rows = index.nonzero()[:, 0] if index.dtype == torch.bool else index
        batches = (self.x[part] for part in rows.split(BATCH))
        x = concatenate(batches, (len(rows), *self.x.shape[1:]), self.x.dtype)
        return Split(x, self.y[rows])

    def hold_out(self, fraction: float, firsts: Tensor | None = None) -> tuple["Split", "Split"]:
        """(rest, held out): the same share of each class, and the same examples on every call.

        Copies stay on one side only if `firsts`, from `copies.find_copies`, points them out.
        """
        held = choose_held_out(self.y, fraction, firsts)
        return self.take(~held), self.take(held)

    @functools.cached_property
    def checksum(self) -> str:
        """A digest of the examples and labels."""
        digest = hashlib.sha256(repr(tuple(self.x.shape)).encode())
        for part in (*self.x.split(BATCH), self.y):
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
    #: These three, with `types`, `offsets`, `label_offset` and `divisor`, make up `schema`.
    label_column: str | None = None
    columns: tuple[str, ...] = ()
    categories: tuple[tuple[str, ...], ...] = ()
    #: The source's own validation split, if it has one.
    validation: Split | None = None
    #: If the test split was cut from the source's examples, the checksum of the rest.
    held_out: str | None = None
    #: Whether the classes, scale or split were worked out from examples that may be a user's.
    inferred: bool = False
    types: TableTypes | None = None
    offsets: Offsets = ()
    label_offset: float = 0.0
    divisor: int | None = None
    #: With `held_out`: for each of the source's examples, whether it went to the test split.
    is_held_out: Tensor | None = None
    #: What `held_out` would be had copies been ignored, as they were for older files.
    held_out_ignoring_copies: str | None = None
    #: Whether it is a named set. Records depend on those sets' splits, which ignore copies.
    named: bool = False

    @classmethod
    def holding_out(
        cls, name: str, examples: Split, classes: tuple[str, ...], widths: Sequence[int] = ()
    ) -> "Dataset":
        """A set whose source has no test split. Copies of an example stay on one side.

        Args:
            widths: How many features each of a table's columns takes.
        """
        firsts = find_copies(examples.x, widths)
        held = choose_held_out(examples.y, TEST_SHARE, firsts)
        if not held.any():
            what = "one example" if firsts is None else "only copies of one example"
            raise FredlibError(f"{name} has {what} of each class, so none is left to test on")
        whole = "its rows are" if examples.x.dim() == 2 else "each class is"
        logger.warning("%s has no test split, so a fifth of %s held out as one.", name, whole)

        train = examples.take(~held)
        data = cls(name, train, examples.take(held), classes)
        data = dataclasses.replace(data, held_out=train.checksum, is_held_out=held)
        if firsts is None or examples.x.dim() == 2:  # rows are never resized, so `recognise` copes
            return data
        ignoring_copies = examples.take(~choose_held_out(examples.y, TEST_SHARE))
        return dataclasses.replace(data, held_out_ignoring_copies=ignoring_copies.checksum)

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
        if self.published_normalisation is not None:
            return self.published_normalisation
        self.require_training_split()
        return Normalisation.fit(self.train.x)

    @property
    def checksum(self) -> str:
        """The digests of both splits."""
        return f"{self.train.checksum}-{self.test.checksum}"

    @property
    def schema(self) -> TableSchema:
        """Its columns, if it is a table, and how its values stand to the source's."""
        return TableSchema(**{name: getattr(self, name) for name in _SCHEMA_FIELDS})

    def with_schema(self, schema: TableSchema) -> "Dataset":
        """The same examples, described by `schema`."""
        return dataclasses.replace(self, **{name: getattr(schema, name) for name in _SCHEMA_FIELDS})

    def map_splits(self, change: Callable[[Split], Split]) -> "Dataset":
        """The set with `change` applied to each of its splits."""
        validation = None if self.validation is None else change(self.validation)
        return dataclasses.replace(
            self, train=change(self.train), test=change(self.test), validation=validation
        )

    def all_examples(self) -> Split:
        """The training and test examples; in the source's order if the two were cut from it."""
        if len(self.train) == 0:
            return self.test
        y = torch.cat([self.train.y, self.test.y])
        batches = (*self.train.x.split(BATCH), *self.test.x.split(BATCH))
        joined = Split(concatenate(batches, (len(y), *self.shape), self.test.x.dtype), y)
        if self.is_held_out is None or len(self.is_held_out) != len(joined):
            return joined
        places_in_source = self.is_held_out.argsort(stable=True)
        return joined.take(places_in_source.argsort())

    def in_units_of(self, schema: TableSchema) -> "Dataset":
        """The set with the offsets and the divisor of another source, which `schema` describes."""
        data = self
        if self.divisor and schema.divisor and self.divisor != schema.divisor:
            factor = self.divisor / schema.divisor
            data = data.map_splits(lambda split: Split(source_scale(split.x) * factor, split.y))
            data = dataclasses.replace(data, divisor=schema.divisor)
        if self.offsets != schema.offsets and schema.fits(self.shape):
            width = self.shape[0]
            shift = torch.from_numpy(self.schema.offset_row(width) - schema.offset_row(width))
            data = data.map_splits(lambda split: Split((split.x + shift).float(), split.y))
            data = dataclasses.replace(data, offsets=schema.offsets)
        if self.is_regression and self.label_offset != schema.label_offset:
            step = self.label_offset - schema.label_offset
            data = data.map_splits(lambda split: Split(split.x, (split.y.double() + step).float()))
            data = dataclasses.replace(data, label_offset=schema.label_offset)
        return data

    def with_classes(self, chosen: Sequence[str]) -> "Dataset":
        """Only these classes, by name or else by number. Their order and the scale are kept."""
        by_name = match(chosen, self.classes)
        by_number = match(chosen, [str(number) for number in range(len(self.classes))])
        numbers = []
        for name, named, numbered in zip(chosen, by_name, by_number, strict=True):
            if self.is_regression or (named < 0 and numbered < 0):
                raise unknown("class", name, self.classes[:50])
            numbers.append(named if named >= 0 else numbered)
        kept = torch.tensor(numbers).unique()

        def of_kept_classes(split: Split) -> Split:
            split = split.take(torch.isin(split.y, kept))
            return Split(split.x, torch.searchsorted(kept, split.y))

        return dataclasses.replace(
            self.map_splits(of_kept_classes),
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
        firsts = None if self.named else find_copies(self.train.x, self.schema.widths)
        train, validation = self.train.hold_out(VALIDATION_SHARE, firsts)
        return dataclasses.replace(self, train=train, test=validation, inferred=True)

    def __repr__(self) -> str:
        return (
            f"Dataset({self.name!r}: {len(self.train):,} training and {len(self.test):,} test "
            f"examples of shape {self.shape}, {len(self.classes)} classes)"
        )


_SCHEMA_FIELDS = [field.name for field in dataclasses.fields(TableSchema)]

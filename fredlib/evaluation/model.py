"""What `evaluate` and `compare` ask of a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from fredlib.data import Dataset, Split
from fredlib.distilled import Distilled
from fredlib.evaluation.protocol import Protocol
from fredlib.evaluation.scores import Score
from fredlib.runtime.files import PathLike
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json


@dataclass(frozen=True)
class Model(ABC):
    """A kind of model, of which `protocol.networks` are trained on a set, each with its own seed.

    Real examples arrive unnormalised, with the set's own class numbers.
    """

    distilled: Distilled
    protocol: Protocol
    hardware: Hardware

    @abstractmethod
    def scores(
        self, test: Split, first: int = 0, checkpoint: PathLike | None = None
    ) -> Iterator[Score]:
        """Train each model from number `first` on, and test it.

        A slow model may save and resume the training of number `first` in `checkpoint`.
        """

    @abstractmethod
    def scores_of_all_data(self, data: Dataset, first: int = 0) -> Iterator[Score]:
        """The same for models that train on `data.train` in place of the set."""

    @abstractmethod
    def settings(self) -> Json:
        """What the result says about how it was measured."""

    def name(self) -> str:
        """What a report calls this kind of model."""
        settings = self.settings()
        return str(settings.get("backbone") or settings.get("network") or settings["model"])

    def seconds(self, tested: int, all_data: int = 0) -> float:
        """About how long `scores` takes with `tested` test examples; 0 if it is brief.

        With `all_data`, the number of training examples, it is the time of `scores_of_all_data`.
        """
        return 0.0

    def numbers(self, first: int = 0) -> range:
        """The numbers of the models to train."""
        assert self.protocol.networks
        return range(first, self.protocol.networks)

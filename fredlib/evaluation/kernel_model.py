"""Scoring by the Gaussian process or ridge regression that a kernel method stores in its set."""

from collections.abc import Iterator

from fredlib.data import Dataset, Split
from fredlib.evaluation.model import Model
from fredlib.evaluation.scores import Score
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.settings import Json


class KernelModel(Model):
    """The set's own model. It is not trained, so there is one score."""

    def scores(
        self, test: Split, first: int = 0, checkpoint: PathLike | None = None
    ) -> Iterator[Score]:
        if first == 0:
            yield Score.of(self.distilled.predict(test.x).mean, test.y)

    def scores_of_all_data(self, data: Dataset, first: int = 0) -> Iterator[Score]:
        raise FredlibError("only the set holds a kernel model, so compare it in a network")

    def settings(self) -> Json:
        return {"model": "gp"}

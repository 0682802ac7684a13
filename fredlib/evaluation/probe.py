"""Scoring by a linear probe: a linear classifier on the features of a frozen backbone."""

import functools
import timeit
from collections.abc import Iterator

import torch
from torch import Tensor

from fredlib.augment import Augmentation
from fredlib.data import Dataset, Split
from fredlib.evaluation.model import Model
from fredlib.evaluation.scores import Score
from fredlib.problem.backbone import BATCH, Backbone
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import PathLike
from fredlib.runtime.randomness import derive_seed, stream
from fredlib.runtime.settings import Json

#: Augmented copies of the set that join it, and scikit-learn's C for features of unit spread.
VIEWS, INVERSE_PENALTY = 8, 100.0


class Probes(Model):
    """Linear probes, each on its own augmented views of the set."""

    @functools.cached_property
    def backbone(self) -> Backbone:
        """The protocol's backbone, for this set's examples."""
        small = self.distilled
        assert self.protocol.backbone is not None
        return Backbone(self.protocol.backbone, small.shape[-1], small.normalisation, self.hardware)

    def scores(
        self, test: Split, first: int = 0, checkpoint: PathLike | None = None
    ) -> Iterator[Score]:
        x, y = self.distilled.decode(normalised=True)
        x = x.to(self.backbone.device)
        families = self.protocol.augment or self.distilled.recipe["augment"]
        augment = Augmentation.parse(families, x.shape[1:])
        for number in self.numbers(first):
            seed = derive_seed(self.protocol.seed, "probe", number)
            features = viewed(self.backbone, x, augment, seed)
            yield score_probe(self.backbone, features, y, test, len(self.distilled.classes))

    def scores_of_all_data(self, data: Dataset, first: int = 0) -> Iterator[Score]:
        features = self.backbone.of(data.train)
        score = score_probe(self.backbone, features, data.train.y, data.test, len(data.classes))
        return (score for _ in self.numbers(first))  # without views, nothing is random

    def settings(self) -> Json:
        return self.protocol.as_json() | {"model": "probe"}

    def seconds(self, tested: int, all_data: int = 0) -> float:
        x, _ = self.distilled.decode(normalised=True)
        some = x[:8].to(self.backbone.device)
        times = timeit.repeat(lambda: self.backbone(some).cpu(), number=1, repeat=2)
        examples = all_data + tested if all_data else VIEWS * len(x) * len(self.numbers())
        return min(times) / len(some) * examples


@torch.no_grad()
def viewed(backbone: Backbone, x: Tensor, augment: Augmentation, seed: int) -> Tensor:
    """The features of `x` and then, unless there is no augmentation, of `VIEWS` copies."""
    copies = [augment(x, stream(seed, view)) for view in range(VIEWS * bool(augment.families))]
    return torch.cat([backbone(batch) for batch in torch.cat([x, *copies]).split(BATCH)])


def score_probe(
    backbone: Backbone, features: Tensor, y: Tensor, test: Split, classes: int
) -> Score:
    """Fit logistic regression to centred and scaled `features` of the labels `y`, and test it."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    if y.is_floating_point() or len(y.unique()) < 2:
        raise FredlibError("a linear probe needs a set with examples of at least two classes")
    centre, size = features.mean(0), features.var(0, correction=0).sum().sqrt().clamp(min=1e-12)
    own, theirs = (((each - centre) / size).cpu().numpy() for each in (features, backbone.of(test)))
    model = LogisticRegression(C=INVERSE_PENALTY, max_iter=1000)
    model.fit(own, y.cpu().repeat(len(own) // len(y)).numpy())
    return Score.of(torch.eye(classes)[model.predict(theirs)], test.y)

"""What KIP, RFAD and FRePo share: kernel ridge regression from the set onto real examples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

from fredlib.gp.fit import Fit, centred_one_hot
from fredlib.losses.base import Loss, LossSettings, check_points
from fredlib.losses.learnt import descend
from fredlib.problem import selection
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json, setting


@dataclass(frozen=True, kw_only=True)
class RidgeSettings(LossSettings):
    """Each method has its own defaults for these."""

    points: int | None = setting(None, "examples in all (default: ipc per class)", at_least=1)
    real_batch: int = setting(1024, "real examples per step", at_least=1)
    ridge: float = setting(
        1e-6, "the regression's penalty, as a share of the kernel's mean diagonal", at_least=1e-12
    )
    learn_labels: bool = setting(False, "learn the labels too; they count as stored numbers")
    label_lr: float = setting(0.01, "learning rate of learnt labels", above=0)


def ridge_predictions(support: Tensor, cross: Tensor, labels: Tensor, ridge: float) -> Tensor:
    """K_ts (K_ss + ridge tr(K_ss)/m I)⁻¹ labels in float64, for `support` K_ss and `cross` K_ts."""
    support = support.double()
    identity = torch.eye(len(support), dtype=torch.float64, device=support.device)
    matrix = support + ridge * support.diagonal().mean() * identity
    weights, _ = torch.linalg.solve_ex(matrix, labels.double())  # NaNs count as divergence
    return cross.double() @ weights


S = TypeVar("S", bound=RidgeSettings)


class RidgeLoss(Loss[S]):
    """Owns the labels, which start as one-hot less 1 / classes."""

    real_batch_is_per_class = False

    @classmethod
    def complete(cls, options: Json) -> Json:
        if "points" in options:
            options = {"parameterization": "pixels"} | options
        check_points(options)
        return options

    def starting_examples(self) -> Tensor | None:
        if self.settings.points is None:
            return None
        classes = self.problem.layout.classes
        if self.settings.points % classes:
            raise FredlibError(f"this loss needs points to be a multiple of the {classes} classes")
        per_class = self.settings.points // classes
        return selection.starting_examples(self.problem, per_class, "random").flatten(0, 1)

    def coded(self, y: Tensor) -> Tensor:
        """Classes as regression targets."""
        return centred_one_hot(y, self.problem.layout.classes)

    def labels(self, y: Tensor) -> Tensor:
        """The set's labels (m, classes), as a leaf of the graph if they are learnt."""
        if not self.settings.learn_labels:
            return self.coded(y)
        return self.state.setdefault("labels", self.coded(y)).detach().requires_grad_()

    def real(self, step: int) -> tuple[Tensor, Tensor]:
        """A batch with as many examples of each class as it has room and data for."""
        share = max(1, self.settings.real_batch // self.problem.layout.classes)
        indices = [self.problem.draw(n, share, step) for n in range(self.problem.layout.classes)]
        return self.problem.fetch(torch.cat(indices))

    def support(self, count: int, step: int) -> Tensor | slice:
        """The synthetic examples that take part in this step."""
        return self.subset(count, self.problem.stream("support", step))

    def predict(
        self, features: Callable[[Tensor], Tensor], x: Tensor, labels: Tensor, real: Tensor
    ) -> Tensor:
        """At `real`, the ridge regression on `x` whose kernel is the product of `features`."""
        own = features(x).double()
        support = own @ own.T
        cross = features(real).double() @ own.T
        return ridge_predictions(support, cross, labels, self.settings.ridge)

    def squared_error(self, predictions: Tensor, classes: Tensor) -> Tensor:
        """Half its mean, over examples and outputs."""
        return (predictions - self.coded(classes)).square().mean() / 2

    def descend(
        self, value: Tensor, x: Tensor, labels: Tensor, **others: tuple[Tensor, float]
    ) -> Tensor:
        """Step the labels, if learnt, and `others`; return `value` with its gradient for `x`."""
        if self.settings.learn_labels:
            others["labels"] = labels, self.settings.label_lr
        return descend(value, x, self.state, others)

    def model(self) -> Json | None:
        """The kernel, for `evaluate(..., model="gp")`, if a file can describe it."""
        return None

    def conclude(self, x: Tensor, y: Tensor) -> tuple[Tensor | None, Fit]:
        tensors = {}
        if self.settings.learn_labels:
            tensors["labels"] = self.labels(y).detach().float().cpu()
        model = self.model()
        if model is not None:
            model = model | {"relative_ridge": self.settings.ridge}
        return None, Fit(tensors, model)

    def recipe(self) -> Json:
        """Learnt labels are regression targets, and a network should treat them as such."""
        return {"labels": "means"} if self.settings.learn_labels else {}

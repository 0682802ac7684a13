"""One step of the default for tables: move the GP's points, then try edits of the rows."""

from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.data import Normalisation
from fredlib.gp.fit import Fit
from fredlib.losses.base import Loss, LossSettings
from fredlib.losses.learnt import descend
from fredlib.losses.table import judge, students
from fredlib.losses.table.levels import Levels
from fredlib.losses.table.search import Search
from fredlib.losses.table.teacher import reference_rows
from fredlib.problem import Problem
from fredlib.problem.table import Table
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json, setting

#: The weights of the terms that rank classes, spread the points like real rows, and hold them
#: inside their ranges.
RANKING = 24.0
SPREAD = 8.0
RANGE = 0.1
#: The ranking compares all pairs of this many rows, through a sigmoid of this slope.
RANKED_ROWS = 128
RANKING_SLOPE = 10.0
TARGET_LR = 0.03
#: In the gradient this is added to a feature's variance, which may be zero among the points.
VARIANCE_FLOOR = 0.01
#: A class with fewer training rows cannot be hidden.
SMALLEST_CLASS = 3


@dataclass(frozen=True, kw_only=True)
class TableSettings(LossSettings):
    """The number of rows is a setting of the `rows` that are stored."""

    real_batch: int = setting(384, "real examples per step", at_least=1)
    warm_up: int = setting(250, "steps that only move the GP's points, before edits", at_least=0)
    allow_copies: bool = setting(False, "allow rows that are real ones, or close to one")


class TableLoss(Loss[TableSettings]):
    """Learns inducing points with hard labels, and edits a copy of them for the sake of trees.

    The gradient moves the points so that a GP, a linear model and nearest neighbours, each fitted
    to the points alone, predict as a teacher does that has seen the whole table. Trees have no
    useful gradient. So after `warm_up` steps the points are copied into `state["rows"]`, and each
    further step keeps the edit of those rows that serves four everyday models best, if any does.
    The value is that of the points. All of it runs on the CPU, since its matrices are tiny.
    """

    Settings = TableSettings
    default_steps = 550
    default_step = 0.3
    handles_regression = True
    real_batch_is_per_class = False

    @classmethod
    def complete(cls, options: Json) -> Json:
        options = {"parameterization": "rows", "network": "two-layer", "augment": "none"} | options
        if options["parameterization"] != "rows":
            raise FredlibError("the table loss stores rows, and takes no other parameterization")
        if "synthetic_batch" in options:
            raise FredlibError("the table loss takes no synthetic_batch; loss='dm' does")
        return options

    def __init__(self, settings: TableSettings, problem: Problem, ipc: int) -> None:
        super().__init__(settings, problem, ipc)
        self.table = Table(problem)
        if not settings.allow_copies:
            _refuse_tiny_classes(problem)
        self.levels = Levels(self.table)
        self.reference = reference_rows(self.table)

    def quick_steps(self) -> int:
        return self.settings.warm_up

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        self.state = {name: tensor.cpu() for name, tensor in self.state.items()}
        labels = y.cpu()
        learnt = {}
        if self.table.is_regression:
            labels = self.state.setdefault("targets", labels).clone().requires_grad_()
            learnt["targets"] = (labels, TARGET_LR)
        points = self.table.joined(x.cpu(), labels)
        allowed = self.levels.nearest(points.detach())
        if step >= self.settings.warm_up:
            current = self.state.get("rows", allowed)
            self.state["rows"] = self._search(y, step).edited(current, allowed)

        # The models see the allowed values, and their gradient goes to the points behind those.
        value = self._smooth_error(allowed + (points - points.detach()), labels, step)
        value = value + RANGE * self.levels.excess(points).square().sum() / len(points)
        return descend(value.to(x.device), x, self.state, learnt)

    def conclude(self, x: Tensor, y: Tensor) -> tuple[Tensor, Fit | None]:
        """The final rows, with any target, in the source's units so that they stay exact."""
        points = self.table.joined(x.cpu(), self.state.get("targets", y).cpu())
        rows = self.state.get("rows", self.levels.nearest(points)).cpu()
        if not self.settings.allow_copies:
            rows = self._search(y, "last").without_near_copies(rows)
        rows = self.levels.in_source_units(rows)
        if not self.table.is_regression:
            return rows, None
        scale = self.levels.clipped_scale()
        target_scale = (float(scale.mean[-1]), float(scale.std[-1]))
        return rows, Fit({"labels": scale(rows)[:, -1:].clone()}, target_scale=target_scale)

    def file_normalisation(self) -> Normalisation:
        scale = self.levels.clipped_scale()
        return Normalisation(scale.mean[: self.table.width], scale.std[: self.table.width])

    def recipe(self) -> Json:
        return {"optimizer": "adam", "lr": 1e-3}

    def _search(self, y: Tensor, step: int | str) -> Search:
        return Search(self.levels, self.reference, y.cpu(), self.problem.seed_for("search", step))

    def _smooth_error(self, rows: Tensor, labels: Tensor, step: int) -> Tensor:
        """How far the GP, the linear model and soft neighbours are from the teacher."""
        z, outputs = self.table.split(rows, labels)
        x, wanted = self.reference.batch(
            self.settings.real_batch, self.problem.stream("real", step)
        )
        weights = self.table.weights[: self.table.width]
        unit = weights / weights.norm()  # so that the GP's lengthscale is the table's radius
        scaled_z, scaled_x = students.standardised(z, x, VARIANCE_FLOOR)
        by_gp = students.gp_mean(z * unit, outputs, x * unit)
        by_line = judge.linear_model(scaled_z, outputs, scaled_x, self.table.is_regression)
        by_neighbours = students.soft_neighbours(scaled_z, outputs, scaled_x)
        predictions = torch.stack([by_gp, by_line, by_neighbours])

        variance = outputs.detach().var(0, correction=0).mean().clamp(min=1e-3)
        error = (predictions - wanted).square().mean((1, 2)).sum() / variance
        if not self.table.is_regression:
            error = error + RANKING * _misranked(predictions[:, :RANKED_ROWS], wanted[:RANKED_ROWS])
        share_gaps = self.levels.soft_sides(z).mean(0) - self.levels.sides(x).mean(0)
        return error + SPREAD * share_gaps.square().sum() / max(1, len(share_gaps))


def _misranked(predictions: Tensor, probabilities: Tensor) -> Tensor:
    """A smooth share of the pairs that `predictions` (models, B, C) put in the wrong order."""
    should_lead = (probabilities[:, None] - probabilities[None]).relu()
    leads = predictions[:, :, None] - predictions[:, None]
    return (should_lead * torch.sigmoid(-RANKING_SLOPE * leads)).mean()


def _refuse_tiny_classes(problem: Problem) -> None:
    for number, members in enumerate(problem.members):
        if len(members) < SMALLEST_CLASS:
            raise FredlibError(
                f"class number {number} (from 0) has only {len(members)} of the training rows, "
                "which any row that stands for it would give away; leave it out with classes=, or "
                "accept that with allow_copies=True (--allow-copies)"
            )

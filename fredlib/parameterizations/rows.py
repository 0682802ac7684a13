"""Store a table's rows themselves, each with a hard label. Classes may differ in size."""

from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.data import Normalisation, Split
from fredlib.parameterizations.base import Parameterization, StorageSettings
from fredlib.problem import Layout, Problem
from fredlib.problem.clusters import MOST_ROWS, cluster_centres, share_out
from fredlib.problem.table import Table
from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import setting

#: By default there are this many rows, or this many for each class if that is more,
POINTS = 50
POINTS_PER_CLASS = 10
#: but no more than one for this many training rows.
REAL_ROWS_PER_POINT = 4
#: A starting point stands for at least this many rows.
ROWS_PER_CENTRE = 3


@dataclass(frozen=True, kw_only=True)
class RowsSettings(StorageSettings):
    """Without `points` or `ipc`, the number of rows follows from the table."""

    ipc: int | None = setting(None, "rows per class", at_least=1)  # type: ignore[assignment]
    points: int | None = setting(
        None, "rows in all (default: 50, or 10 per class; at most a quarter)", at_least=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.points and self.ipc:
            raise FredlibError("give points or ipc, not both")
        if self.init != StorageSettings.init:
            raise FredlibError(f"rows start from k-means centres; init={self.init!r} needs pixels")

    def class_counts(self, class_sizes: list[int]) -> list[int]:
        """The rows of each class, which are never more than it has in the training split."""
        if self.ipc:
            return [min(self.ipc, size) for size in class_sizes]
        classes = len(class_sizes)
        usual = max(POINTS, POINTS_PER_CLASS * classes)
        most = max(sum(class_sizes) // REAL_ROWS_PER_POINT, classes, 2)
        return share_out(self.points or min(usual, most), class_sizes)


class Rows(Parameterization[RowsSettings]):
    """`rows` (m, d) are in the source's units, so that they decode to exactly those values.

    `classes` is (m,), and `scale` (2, d) has the mean and deviation that normalise the rows. A
    regression has its `targets` (m,) too.
    """

    Settings = RowsSettings
    equal_classes = False

    @classmethod
    def of(
        cls, settings: RowsSettings, layout: Layout, rows: Split, normalisation: Normalisation
    ) -> "Rows":
        """The set of these rows, which are in the source's units."""
        scale = [
            each.cpu().expand(layout.shape) for each in (normalisation.mean, normalisation.std)
        ]
        stored = {"rows": rows.x.contiguous(), "scale": torch.stack(scale)}
        if rows.y.is_floating_point():
            stored |= {"classes": torch.zeros(len(rows)).int(), "targets": rows.y.contiguous()}
        else:
            stored["classes"] = rows.y.int()
        return Rows(settings, layout, stored)

    @classmethod
    def start(cls, settings: RowsSettings, problem: Problem) -> "Points":  # type: ignore[override]
        """The k-means centres of each class. A regression's target counts as a column."""
        table = Table(problem)
        counts = settings.class_counts([len(members) for members in problem.members])
        limits.check_decoded(sum(counts) * table.width)
        by_class = []
        for label, members in enumerate(table.sample(max(MOST_ROWS, *counts), "start")):
            seed = problem.seed_for("start", label)
            weighted = table.rows(members) * table.weights
            centres = _shared_centres(weighted, counts[label], seed) / table.weights
            if label in problem.given:
                given = problem.given[label][: counts[label]].cpu()
                centres[: len(given), : table.width] = given
            if problem.given_targets is not None:
                targets = problem.given_targets[: counts[label]]
                centres[: len(targets), -1] = (targets - table.mean[-1]) / table.std[-1]
            by_class.append(centres)
        points = torch.cat(by_class).to(problem.device)
        labels = torch.repeat_interleave(torch.tensor(counts, device=problem.device))
        if table.is_regression:
            labels = points[:, -1].clone()
        stored = {"points": points[:, : table.width].clone(), "labels": labels}
        return Points(settings, problem.layout, stored)

    @classmethod
    def count(cls, settings: RowsSettings, layout: Layout) -> int | None:
        return settings.points

    def examples(self) -> Tensor:
        mean, std = self.stored["scale"]
        return (self.stored["rows"] - mean) / std

    def decode(self) -> tuple[Tensor, Tensor]:
        return self.examples(), self.stored["classes"].long()

    def in_source_units(self) -> tuple[Tensor, Tensor]:
        labels = self.stored.get("targets", self.stored["classes"].long())
        return self.stored["rows"].clone(), labels.clone()

    def numbers(self) -> int:
        return self.stored["rows"].numel()

    def step_scales(self) -> dict[str, float]:
        return {}

    def file_format(self) -> int:
        return 3


class Points(Parameterization[RowsSettings]):
    """Rows while they are learnt: free normalised `points` (m, d), and `labels` (m,).

    The labels are classes, or the standardised targets that a regression starts from.
    """

    Settings = RowsSettings

    @classmethod
    def start(cls, settings: RowsSettings, problem: Problem) -> "Points":
        return Rows.start(settings, problem)

    def examples(self) -> Tensor:
        return self.stored["points"]

    def decode(self) -> tuple[Tensor, Tensor]:
        return self.stored["points"], self.stored["labels"]

    def step_scales(self) -> dict[str, float]:
        return {"points": 1.0}

    def as_rows(self, rows: Tensor, normalisation: Normalisation) -> Rows:
        """What the file holds, from the loss's final `rows`, which end with any target."""
        (width,) = self.layout.shape
        labels = rows[:, width] if rows.shape[1] > width else self.stored["labels"].cpu()
        return Rows.of(self.settings, self.layout, Split(rows[:, :width], labels), normalisation)


def _shared_centres(rows: Tensor, count: int, seed: int) -> Tensor:
    """k-means centres. One that stands for too few rows becomes the mean of its nearest ones."""
    centres = cluster_centres(rows, count, seed)
    distances = torch.cdist(centres, rows)
    is_lonely = distances.argmin(0).bincount(minlength=count) < ROWS_PER_CENTRE
    nearest = distances[is_lonely].topk(min(ROWS_PER_CENTRE, len(rows)), largest=False).indices
    centres[is_lonely] = rows[nearest].mean(1)
    return centres

"""A table's training rows as one matrix, in which a regression's target is the last column."""

import torch
from torch import Tensor

from fredlib.data.normalisation import source_scale
from fredlib.problem.clusters import some_of
from fredlib.problem.task import Problem
from fredlib.runtime.errors import FredlibError


class Table:
    """The rows of a `Problem`, standardised and on the CPU.

    A *column* of the source takes one *feature* if it is a number, and one for each category
    otherwise. A regression's target is one more column and feature, after the others.
    """

    def __init__(self, problem: Problem) -> None:
        if len(problem.layout.shape) != 1:
            raise FredlibError("this method is for tables, but these examples are not rows")
        if problem.normalisation.whitening is not None:
            raise FredlibError("zca mixes a table's columns; it needs another loss, such as dm")
        self.problem = problem
        #: The number of features, without a target.
        (self.width,) = problem.layout.shape
        self.is_regression = problem.train.y.is_floating_point()
        columns = problem.schema.feature_columns(self.width)
        #: The features of each column.
        self.columns = [column.features for column in columns]
        #: Those of the columns that hold categories.
        self.categorical = [column.features for column in columns if column.categories]
        self.mean = problem.normalisation.mean.cpu().expand(self.width)
        self.std = problem.normalisation.std.cpu().expand(self.width)
        if self.is_regression:
            targets = problem.train.y.double()
            self.columns.append(slice(self.width, self.width + 1))
            self.mean = torch.cat([self.mean, torch.tensor([float(targets.mean())])])
            self.std = torch.cat([self.std, torch.tensor([float(targets.std(correction=0)) or 1])])
        #: Multiply by these before measuring a distance. They take the features of categories back
        #: to 0 and 1, since a standardised rare category would lie far from everything.
        self.weights = torch.ones_like(self.std)
        for features in self.categorical:
            self.weights[features] = self.std[features]

    def source_rows(self, indices: Tensor) -> Tensor:
        """These training rows in the source's units."""
        train = self.problem.train
        return self.joined(source_scale(train.x[indices]), train.y[indices].float())

    def standardised(self, source_rows: Tensor) -> Tensor:
        """Rows in the source's units, with mean 0 and deviation 1 over the training split."""
        return (source_rows - self.mean) / self.std

    def rows(self, indices: Tensor) -> Tensor:
        """These training rows, standardised."""
        return self.standardised(self.source_rows(indices))

    def split(self, rows: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        """The features (..., m, d) and outputs (..., m, C) of `rows`, which have these classes.

        Outputs are a regression's target, or one-hot. Two classes need only one.
        """
        if self.is_regression:
            return rows[..., :-1], rows[..., -1:]
        count = self.problem.layout.classes
        outputs = torch.nn.functional.one_hot(classes, count).float()
        if count == 2:
            outputs = outputs[:, 1:]
        return rows, outputs.expand(*rows.shape[:-1], -1)

    def joined(self, features: Tensor, targets: Tensor) -> Tensor:
        """Rows from their features (m, d) and `targets` (m,), which only a regression keeps."""
        return torch.cat([features, targets[:, None]], 1) if self.is_regression else features

    def sample(self, per_class: int, purpose: str) -> list[Tensor]:
        """The indices of up to `per_class` different rows of each class. A regression has one."""
        return [
            some_of(members, per_class, self.problem.seed, purpose, label)
            for label, members in enumerate(self.problem.members)
        ]

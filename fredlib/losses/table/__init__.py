"""The default loss for tables: a few rows with hard labels that train everyday models.

    loss         one step: move the GP's points, then try edits of the rows
    teacher      the reference rows, and their labels without noise
    levels       the values that a cell may take
    students     the GP, the linear model and nearest neighbours, as functions of the rows
    trees        the random forest and gradient boosting, for many candidate sets at once
    judge        one score for a candidate set, from all four everyday models
    edits        the candidates
    search       which candidate is kept, and the replacement of near-copies
    near_copies  which rows give a real one away

Notation: the set has m rows of d features, and a batch has B reference rows. Labels have C outputs:
one for two classes or a regression, and otherwise one for each class.
"""

from fredlib.losses.table.loss import TableLoss

__all__ = ["TableLoss"]

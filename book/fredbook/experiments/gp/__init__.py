"""The experiments of the chapters on Gaussian processes."""

from fredbook.experiments.gp.as_printed import (
    PapersAutoencoder,
    PapersCoresets,
    PapersLD,
    PapersLDControls,
)
from fredbook.experiments.gp.divergence import KLTrace, PointsNeeded, SphereKL
from fredbook.experiments.gp.everyday import TableScores
from fredbook.experiments.gp.images import DataShapes, PointSets
from fredbook.experiments.gp.privacy import Neighbours, PrivacyCurve
from fredbook.experiments.gp.speed import Race, Scaling
from fredbook.experiments.gp.tables import Coresets
from fredbook.experiments.records import Experiment

GP_KINDS: list[type[Experiment]] = [
    Coresets,
    DataShapes,
    KLTrace,
    Neighbours,
    PapersAutoencoder,
    PapersCoresets,
    PapersLD,
    PapersLDControls,
    PointSets,
    PointsNeeded,
    PrivacyCurve,
    Race,
    Scaling,
    SphereKL,
    TableScores,
]

"""Settings in, records out. A new kind of experiment is one class and one line in `kinds.py`."""

from fredbook.experiments.controls import EightBitPixels, WebPImages
from fredbook.experiments.gradients import GradientSpectrum
from fredbook.experiments.kinds import KINDS, from_spec
from fredbook.experiments.machine import (
    AgainstRelease,
    Benchmark,
    DecodingCosts,
    Growth,
    Interfaces,
    Operations,
    StepCosts,
    StepTimes,
)
from fredbook.experiments.profiles import Profile
from fredbook.experiments.recorder import Records
from fredbook.experiments.records import Experiment, Record, Workspace
from fredbook.experiments.robustness import Robustness
from fredbook.experiments.seeds import over_seeds, seed_means
from fredbook.experiments.spectra import PrincipalComponents, Spectrum, spectra_of
from fredbook.experiments.stretches import Stretch, StretchTrial
from fredbook.experiments.trials import (
    Distillation,
    FullData,
    Sizes,
    Trial,
    distilled_set,
)
from fredbook.experiments.unkept import UnkeptTrials

__all__ = [
    "KINDS",
    "AgainstRelease",
    "Benchmark",
    "DecodingCosts",
    "Distillation",
    "EightBitPixels",
    "Experiment",
    "FullData",
    "GradientSpectrum",
    "Growth",
    "Interfaces",
    "Operations",
    "PrincipalComponents",
    "Profile",
    "Record",
    "Records",
    "Robustness",
    "Sizes",
    "Spectrum",
    "StepCosts",
    "StepTimes",
    "Stretch",
    "StretchTrial",
    "Trial",
    "UnkeptTrials",
    "WebPImages",
    "Workspace",
    "distilled_set",
    "from_spec",
    "over_seeds",
    "seed_means",
    "spectra_of",
]

"""Every kind of experiment, by the name that a list of experiments gives it."""

from fredbook.experiments.controls import EightBitPixels, WebPImages
from fredbook.experiments.gp import GP_KINDS
from fredbook.experiments.gradients import GradientSpectrum
from fredbook.experiments.machine import (
    AgainstRelease,
    Benchmark,
    CudaTests,
    DecodingCosts,
    Growth,
    Interfaces,
    Operations,
    StepCosts,
    StepTimes,
)
from fredbook.experiments.records import Experiment
from fredbook.experiments.robustness import Robustness
from fredbook.experiments.spectra import PrincipalComponents, Spectrum
from fredbook.experiments.stretches import Stretch, StretchTrial
from fredbook.experiments.trials import (
    Distillation,
    FullData,
    Sizes,
    Trial,
)
from fredbook.experiments.unkept import UnkeptTrials
from fredbook.experiments.uses import USE_KINDS
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.settings import Json

KINDS: list[type[Experiment]] = [
    Distillation,
    Trial,
    FullData,
    Sizes,
    UnkeptTrials,
    Stretch,
    StretchTrial,
    Robustness,
    EightBitPixels,
    WebPImages,
    GradientSpectrum,
    *GP_KINDS,
    *USE_KINDS,
    Spectrum,
    PrincipalComponents,
    Benchmark,
    StepCosts,
    StepTimes,
    DecodingCosts,
    Growth,
    Interfaces,
    AgainstRelease,
    Operations,
    CudaTests,
]


def from_spec(spec: Json) -> Experiment:
    """Build the experiment that `{"kind": ..., **arguments}` describes."""
    kinds = {kind.kind: kind for kind in KINDS}
    if not isinstance(spec, dict) or spec.get("kind") not in kinds:
        raise unknown(
            "kind of experiment", spec.get("kind") if isinstance(spec, dict) else spec, kinds
        )
    try:
        return kinds[spec["kind"]](**{name: spec[name] for name in spec if name != "kind"})
    except TypeError as error:
        raise FredlibError(f"bad arguments for a {spec['kind']}: {error}") from error

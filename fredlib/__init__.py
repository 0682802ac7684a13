"""Dataset distillation: store a data set in a few numbers that still train a network."""

import importlib.util
from typing import TYPE_CHECKING, Any

from fredlib.runtime.errors import FredlibError
from fredlib.runtime.version import __version__

if TYPE_CHECKING:
    from fredlib.data import Dataset, load_dataset
    from fredlib.distillation import Diverged, distill
    from fredlib.distillation.sampler import TableSampler
    from fredlib.distilled import Distilled, load_distilled
    from fredlib.distilled.merging import merge
    from fredlib.evaluation import evaluate
    from fredlib.evaluation.comparison import Comparison, compare
    from fredlib.evaluation.imports import import_distilled
    from fredlib.evaluation.scores import Evaluation
    from fredlib.registry import register

__all__ = [
    "Comparison",
    "Dataset",
    "Distilled",
    "Diverged",
    "Evaluation",
    "FredlibError",
    "TableSampler",
    "__version__",
    "compare",
    "distill",
    "evaluate",
    "import_distilled",
    "load_dataset",
    "load_distilled",
    "merge",
    "register",
]

_HOMES = {
    "data": ("Dataset", "load_dataset"),
    "distillation": ("Diverged", "distill"),
    "distillation.sampler": ("TableSampler",),
    "distilled": ("Distilled", "load_distilled"),
    "distilled.merging": ("merge",),
    "evaluation": ("evaluate",),
    "evaluation.comparison": ("Comparison", "compare"),
    "evaluation.imports": ("import_distilled",),
    "evaluation.scores": ("Evaluation",),
    "registry": ("register",),
}


def __getattr__(name: str) -> Any:
    """Import the engine on first use, so that `fredlib --help` does not wait for PyTorch."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"fredlib.{home}"), name)
    if not name.startswith("_") and importlib.util.find_spec(f"fredlib.{name}"):
        return importlib.import_module(f"fredlib.{name}")
    raise AttributeError(f"module 'fredlib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

"""What a loss has fitted to the final examples: their labels, and the kernel model behind them."""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.runtime.settings import Json


@dataclass(frozen=True)
class Fit:
    """Saved in the set's file. Every value in `tensors` counts as a stored number.

    `tensors` may hold `labels` (m, outputs), the regression targets of the examples; `covariance`
    (m, m), for predictive variances; and, for a kernel that acts on codes, `codes` and `encoder/*`.
    `model` describes the kernel, and is `None` if the file cannot rebuild it.
    """

    tensors: dict[str, Tensor] = field(default_factory=dict)
    model: Json | None = None
    #: Class probabilities are softmax(labels / temperature).
    temperature: float = 0.5
    #: For regression, the mean and standard deviation that `labels` were standardised with.
    target_scale: tuple[float, float] | None = None

    @classmethod
    def from_file(cls, header: Json, tensors: dict[str, Tensor]) -> "Fit":
        """The inverse of `header`."""
        scale = header["target_scale"]
        return cls(tensors, header["model"], header["temperature"], tuple(scale) if scale else None)

    @property
    def is_latent(self) -> bool:
        """Whether the kernel acts on an autoencoder's codes, as in latent distillation."""
        return "codes" in self.tensors

    def header(self) -> Json:
        """All but the tensors."""
        return {
            "model": self.model,
            "temperature": self.temperature,
            "target_scale": self.target_scale,
        }

    def in_units(self, outputs: Tensor) -> Tensor:
        """A regression's standardised outputs (N, 1), as targets (N,) in the source's units."""
        assert self.target_scale is not None
        mean, std = self.target_scale
        return outputs[:, 0] * std + mean


def centred_one_hot(y: Tensor, classes: int) -> Tensor:
    """Classes (N,) as regression targets (N, classes), float64: one-hot less 1 / classes."""
    return F.one_hot(y, classes).to(torch.float64) - 1 / classes


def targets_of(y: Tensor, classes: int) -> tuple[Tensor, tuple[float, float] | None]:
    """Targets (N, outputs) with prior mean zero, and for a regression their `target_scale`."""
    if not y.is_floating_point():
        return centred_one_hot(y, classes), None
    mean = float(y.double().mean())
    std = float(y.double().std(correction=0)) or 1.0  # constant targets stay as they are
    return (y.double()[:, None] - mean) / std, (mean, std)

"""Distillation for a linear probe: the kernel is the features of one frozen, pretrained network."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fredlib.losses.base import Loss, LossSettings
from fredlib.networks.draws import upload
from fredlib.problem import Problem
from fredlib.problem.backbone import Backbone
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json, setting

#: Each view passes through this many draws of the augmentation, and gets noise of this deviation.
DRAWS, NOISE = 3, 0.2
SHARPNESS = 10.0


@dataclass(frozen=True, kw_only=True)
class ProbeSettings(LossSettings):
    """The frozen network. Naming one chooses this loss."""

    backbone: str | nn.Module | None = setting(
        None, "a timm model, such as resnet18.a1_in1k; from Python also your own nn.Module"
    )
    real_batch: int = setting(1000, "real examples per step", at_least=1)


class _RealFeatures(NamedTuple):
    """The mean of the real class means; and less that, every real feature and each class's mean."""

    centre: Tensor
    features: Tensor
    class_means: Tensor


class Probe(Loss[ProbeSettings]):
    """Real examples are classified by the nearest mean of a synthetic class, in frozen features.

    With f the features less the real mean, and m_c the mean f of class c's augmented examples, the
    loss is the cross-entropy of 10 cos(f, m_c) on real examples, plus |m_c - real m_c|² over the
    real variance. The real features are computed once.
    """

    Settings = ProbeSettings
    default_steps = 300
    default_step = 0.1
    real_batch_is_per_class = False

    @classmethod
    def complete(cls, options: Json) -> Json:
        if "backbone" not in options:
            raise FredlibError("the probe loss needs a backbone, such as resnet18.a1_in1k")
        if "synthetic_batch" in options or "network" in options:
            raise FredlibError("with a backbone there is no network or synthetic_batch to choose")
        options = {"parameterization": "packed"} | options
        # Pixels that are asked for by name start as the real images nearest each class's centre.
        return {
            "init": "blends" if options["parameterization"] == "packed" else "herding"
        } | options

    def __init__(self, settings: ProbeSettings, problem: Problem, ipc: int) -> None:
        super().__init__(settings, problem, ipc)
        assert settings.backbone is not None
        side = problem.layout.shape[-1]
        self.backbone = Backbone(settings.backbone, side, problem.normalisation, problem.hardware)
        problem.backbone = self.backbone

    @functools.cached_property
    def _real(self) -> _RealFeatures:
        features = self.backbone.of(self.problem.train)
        means = torch.stack([features[rows].mean(0) for rows in self.problem.members])
        centre = means.mean(0)
        return _RealFeatures(centre, features - centre, means - centre)

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        problem, real = self.problem, self._real
        classes = problem.layout.classes
        generator = problem.stream("views", step)
        for _ in range(DRAWS):
            x = problem.augment(x, generator)
        x = x + NOISE * upload(torch.randn(x.shape, generator=generator), x.device)
        means = (self.backbone(x) - real.centre).unflatten(0, (classes, -1)).mean(1)

        per_class = max(1, self.settings.real_batch // classes)
        rows = torch.cat([problem.draw(label, per_class, step) for label in range(classes)])
        batch = real.features[rows]
        labels = upload(problem.train.y[rows], x.device)
        logits = SHARPNESS * F.normalize(batch) @ F.normalize(means).T
        distance = (means - real.class_means).square().mean() / batch.square().mean()
        return F.cross_entropy(logits, labels) + distance

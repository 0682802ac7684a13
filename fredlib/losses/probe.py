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
from fredlib.problem.clusters import cluster_centres
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json, setting

#: Each view passes through this many draws of the augmentation, and gets noise of this deviation.
DRAWS, NOISE = 3, 0.2
SHARPNESS = 10.0
#: A packed set's size, unless the options give one.
IMAGES, CLASS_BYTES = 4, 3000
#: Blends are far from photographs. These make of them smooth pictures, each typical by itself.
FROM_BLENDS = {"clusters": 3.0, "step_power": 1.0}


@dataclass(frozen=True, kw_only=True)
class ProbeSettings(LossSettings):
    """The frozen network. Naming one chooses this loss."""

    backbone: str | nn.Module | None = setting(
        None, "a timm model, such as resnet18.a1_in1k; from Python also your own nn.Module"
    )
    real_batch: int = setting(1000, "real examples per step", at_least=1)
    clusters: float | None = setting(
        None,
        "weight of each example's likeness to a cluster of its class (default: 3 from blends)",
        at_least=0,
    )


class _RealFeatures(NamedTuple):
    """The mean of the real class means; and less that, every real feature and each class's mean."""

    centre: Tensor
    features: Tensor
    class_means: Tensor


class Probe(Loss[ProbeSettings]):
    """Real examples are classified by the nearest mean of a synthetic class, in frozen features.

    With f the features less the real mean, and m_c the mean f of class c's augmented examples, the
    loss is the cross-entropy of 10 cos(f, m_c) on real examples, plus |m_c - real m_c|² over the
    real variance. `clusters` weighs a third term, the mean 1 - cos(f, k) of each example and its
    own k-means centre k of the class's real features. Those features are computed once.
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
        if options["parameterization"] != "packed":
            return {"init": "herding"} | options  # the real images nearest each class's centre
        defaults: Json = {"init": "blends"}
        if options.get("init", "blends") == "blends":
            defaults |= FROM_BLENDS
        if "rate" not in options:
            defaults["images"] = IMAGES
        if options.keys().isdisjoint({"bytes", "ipc"}):
            defaults["class_bytes"] = CLASS_BYTES
        return defaults | options

    def __init__(self, settings: ProbeSettings, problem: Problem, ipc: int) -> None:
        super().__init__(settings, problem, ipc)
        assert settings.backbone is not None
        side = problem.layout.shape[-1]
        self.backbone = Backbone(settings.backbone, side, problem.normalisation, problem.hardware)
        problem.backbone = self.backbone
        self._clusters: Tensor | None = None

    @functools.cached_property
    def _real(self) -> _RealFeatures:
        features = self.backbone.of(self.problem.train)
        means = torch.stack([features[rows].mean(0) for rows in self.problem.members])
        centre = means.mean(0)
        return _RealFeatures(centre, features - centre, means - centre)

    def _cluster_centres(self, per_class: int) -> Tensor:
        """(classes x per_class, F): for each example, a centre of its class's real directions."""
        if self._clusters is None:
            centres = []
            for label, rows in enumerate(self.problem.members):
                directions = F.normalize(self._real.features[rows])
                seed = self.problem.seed_for("clusters", label)
                found = cluster_centres(directions, min(per_class, len(rows)), seed)
                centres.append(found[torch.arange(per_class) % len(found)])
            self._clusters = torch.cat(centres).to(self._real.features)
        return self._clusters

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        problem, real = self.problem, self._real
        classes = problem.layout.classes
        generator = problem.stream("views", step)
        for _ in range(DRAWS):
            x = problem.augment(x, generator)
        x = x + NOISE * upload(torch.randn(x.shape, generator=generator), x.device)
        features = self.backbone(x) - real.centre
        means = features.unflatten(0, (classes, -1)).mean(1)

        per_class = max(1, self.settings.real_batch // classes)
        rows = torch.cat([problem.draw(label, per_class, step) for label in range(classes)])
        batch = real.features[rows]
        labels = upload(problem.train.y[rows], x.device)
        logits = SHARPNESS * F.normalize(batch) @ F.normalize(means).T
        distance = (means - real.class_means).square().mean() / batch.square().mean()
        value = F.cross_entropy(logits, labels) + distance
        if self.settings.clusters:
            likeness = F.cosine_similarity(features, self._cluster_centres(len(x) // classes))
            value = value + self.settings.clusters * (1 - likeness.mean())
        return value

"""The joined method for accuracy per byte: its kernels lie between random and trained networks.

Blending the two, and asking the trained one to recognise the set, are ideas of DANCE (Zhang et
al., 2024).
"""

import functools
import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.losses.base import Workload
from fredlib.losses.gp import GPSettings, JoinedGP, centre_gap, prefer_packed
from fredlib.losses.learnt import adam_step
from fredlib.networks import Architecture, ConvNet
from fredlib.networks.convnet import usual_width
from fredlib.problem import Layout
from fredlib.runtime import processes, progress
from fredlib.runtime.randomness import sample_indices, seeded
from fredlib.runtime.settings import Json, setting

#: The teacher stops after this many passes over the data, before it knows them by heart.
TEACHER_LR, TEACHER_BATCH, MOST_PASSES = 4e-3, 96, 20
#: What this loss prefers for packed coefficients: more and coarser examples than `portable`.
PACKED = {"rate": 0.4, "thrift": 0.2}


@dataclass(frozen=True, kw_only=True)
class CompactSettings(GPSettings):
    """Those of `gp`, the teacher's training, and the weights of the two added terms."""

    last_width: int = setting(128, "most channels of the kernel's last block", at_least=1)
    teacher_steps: int = setting(
        1500, "most updates of the teacher; with 0, the pool of gp is the kernel", at_least=0
    )
    centres: float = setting(8.0, "weight of each class's mean feature", at_least=0)
    confidence: float = setting(0.0, "weight of the blend's cross-entropy on the set", at_least=0)

    def teacher_updates(self, rows: int) -> int:
        """How many the teacher takes, on this many real examples."""
        return min(self.teacher_steps, math.ceil(MOST_PASSES * rows / TEACHER_BATCH))


class Compact(JoinedGP):
    """`gp`, through weights (1 - λ) fresh + λ teacher, with λ uniform and drawn for each step.

    The teacher is trained once, on the real data. `centres` weighs `centre_gap`, and `confidence`
    the cross-entropy of the blended network's own last layer on the set.
    """

    Settings = CompactSettings
    settings: CompactSettings
    revision = 1
    default_steps = 3000
    default_step = 0.06

    @classmethod
    def complete(cls, options: Json) -> Json:
        options = prefer_packed(options)
        is_packed = options.get("parameterization") == "packed"
        return PACKED | options if is_packed else super().complete(options)

    @classmethod
    def architecture(
        cls, settings: GPSettings, given: Architecture, layout: Layout
    ) -> Architecture:
        assert isinstance(settings, CompactSettings)
        narrow = super().architecture(settings, given, layout)
        if given.network != "convnet":
            return narrow
        last = min(given.width or usual_width(layout.shape), settings.last_width)
        with seeded(0):
            module = ConvNet(layout.shape, layout.classes, narrow.width, narrow.depth, last)
        return Architecture(network=module)

    @classmethod
    def passes(cls, settings: GPSettings, work: Workload) -> float:
        assert isinstance(settings, CompactSettings)
        if not settings.teacher_steps:
            return super().passes(settings, work)
        return settings.real_batch + 2 * work.batch(settings)

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        settings = self.settings
        name = None if settings.teacher_steps else self._pick(step)
        weights = self.state[name] if name else self._blend(step)
        own, theirs, labels, classes, drawn = self._features(weights, x, step)
        extra = settings.centres * centre_gap(own, theirs, labels)
        if name is None and settings.confidence:
            logits = F.linear(own, *self._head(weights))
            extra = extra + settings.confidence * F.cross_entropy(logits, drawn[labels.argmax(1)])
        if name and settings.lifetime > 1:
            self._train(name, x.detach(), y, step)
        return self._fit(x, own, theirs, labels, classes, drawn, "log_scale", extra)

    def _blend(self, step: int) -> Tensor:
        if "teacher" not in self.state:  # a checkpoint brings it along
            self.state["teacher"] = self._teacher
        share = torch.rand((), generator=self.problem.stream("blend", step)).item()
        fresh = self.network.initial_weights(self.problem.seed_for("network", step))
        return fresh.lerp(self.state["teacher"], share)

    def _head(self, flat: Tensor) -> list[Tensor]:
        """The last layer's weight, and any bias."""
        (name, head), learnt = self.network.head(), self.network.split(flat)
        return [learnt.get(key, frozen) for key, frozen in head.named_parameters(name)]

    @functools.cached_property
    def _teacher(self) -> Tensor:
        """Weights after Adam, with cosine decay, on augmented real batches of equal classes."""
        problem, network = self.problem, self.network
        steps = self.settings.teacher_updates(len(problem.train))
        members = [each for each in problem.members if len(each)]
        per_class = math.ceil(steps * TEACHER_BATCH / len(members))
        generator = problem.stream("teacher")
        order = torch.cat([m[sample_indices(len(m), per_class, generator)] for m in members])
        batches = order[torch.randperm(len(order), generator=generator)].split(TEACHER_BATCH)
        state = {"teacher": network.initial_weights(problem.seed_for("teacher"))}
        for step in progress.steps("teacher", steps):
            real, classes = problem.fetch(batches[step])
            real, seed = problem.augment(real, generator), problem.seed_for("teacher", step)
            gradient = network.gradient(state["teacher"], real, classes, seed)
            decay = math.cos(math.pi / 2 * step / steps) ** 2
            adam_step(state, "teacher", gradient, TEACHER_LR * decay)
        processes.copy_first(state["teacher"])
        return state["teacher"]

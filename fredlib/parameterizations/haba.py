"""HaBa (Liu et al.): a few bases per class, each restyled by every one of a few hallucinators."""

import math
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.parameterizations.base import Parameterization, StorageSettings
from fredlib.parameterizations.resampling import require_spatial
from fredlib.problem import Layout, Problem
from fredlib.problem.selection import starting_examples
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import setting

CRITIC_LR = 0.001
CRITIC_MOMENTUM = 0.9
#: The weight of each of the critic's two terms beside its cross-entropy.
CRITIC_WEIGHT = 0.1
#: Of the critic's contrastive term.
TEMPERATURE = 0.07
#: The most bases that the critic sees in a step.
CRITIC_BASES = 128
#: How far a hallucinator's kernels start from the identity.
START_NOISE = 0.3
#: By the number of spatial axes.
CONVOLUTIONS = {1: F.conv1d, 2: F.conv2d, 3: F.conv3d}
TRANSPOSED_CONVOLUTIONS = {1: F.conv_transpose1d, 2: F.conv_transpose2d, 3: F.conv_transpose3d}


@dataclass(frozen=True, kw_only=True)
class HaBaSettings(StorageSettings):
    """One base per class fills ipc 1 by itself, so the default budget is 2."""

    ipc: int = setting(2, "budget: as many numbers as this many images per class", at_least=1)
    hallucinators: int = setting(5, "hallucinators shared by all classes", at_least=1)
    diversity: float = setting(
        0.1, "weight of the penalty on alike hallucinations of one base", at_least=0
    )


def hallucinator_shapes(layout: Layout) -> dict[str, tuple[int, ...]]:
    """The tensors of one hallucinator: 5,568 numbers for 3 x 32 x 32."""
    channels = layout.shape[0]
    kernel = (channels, channels, *[3] * len(layout.sides))
    hidden = (channels, *[side - 2 for side in layout.sides])
    biases = {"encoder_bias": (channels,), "decoder_bias": (channels,)}
    return {"encoder": kernel, "decoder": kernel, "scale": hidden, "shift": hidden, **biases}


def bases_per_class(layout: Layout, ipc: int, hallucinators: int) -> int:
    """The full examples per class that fit beside the hallucinators."""
    require_spatial(layout, "haba")
    if min(layout.sides) < 3:
        raise FredlibError(f"haba needs sides of at least 3; examples have shape {layout.shape}")
    per_hallucinator = sum(math.prod(shape) for shape in hallucinator_shapes(layout).values())
    cost = hallucinators * per_hallucinator
    least = 1 + math.ceil(cost / layout.budget(1))
    if ipc < least:
        raise FredlibError(
            f"hallucinators={hallucinators} ({cost:,} numbers) and one base per class do not fit "
            f"ipc={ipc}; the least that fits is ipc={least}"
        )
    return ipc - least + 1


class HaBa(Parameterization[HaBaSettings]):
    """image = transposed convolution(scale * convolution(base) + shift), for every pair.

    `bases` is (classes, B, C, *sides); the other tensors have one row per hallucinator. A critic
    network, which is not stored, learns to see a base's hallucinations as alike, and the penalty
    pushes them apart in its features.
    """

    Settings = HaBaSettings

    @classmethod
    def start(cls, settings: HaBaSettings, problem: Problem) -> Self:
        layout = problem.layout
        count = settings.hallucinators
        bases = bases_per_class(layout, settings.ipc, count)
        shapes = hallucinator_shapes(layout)
        stored = {name: torch.zeros(count, *shape) for name, shape in shapes.items()}
        stored["scale"] += 1
        for name in ("encoder", "decoder"):  # near the identity, so that the set starts as images
            identity = torch.nn.init.dirac_(torch.empty(shapes[name]))
            noise = torch.randn(stored[name].shape, generator=problem.stream("haba", name))
            stored[name] = identity + START_NOISE * noise / math.sqrt(identity[0].numel())
        stored = {name: tensor.to(problem.device) for name, tensor in stored.items()}
        stored["bases"] = starting_examples(problem, bases, settings.init)
        return cls(settings, layout, stored)

    def examples(self) -> Tensor:
        axes = len(self.layout.sides)
        count = len(self.stored["decoder"])
        # The hallucinators run side by side, as groups of channels.
        joined = {name: tensor.flatten(0, 1) for name, tensor in self.stored.items()}
        encoded = CONVOLUTIONS[axes](joined["bases"], joined["encoder"], joined["encoder_bias"])
        styled = joined["scale"] * encoded + joined["shift"]
        images = TRANSPOSED_CONVOLUTIONS[axes](
            styled, joined["decoder"], joined["decoder_bias"], groups=count
        )
        return images.reshape(-1, *self.layout.shape)

    def step_scales(self) -> dict[str, float]:
        # Neighbouring pixels are alike, so the steps of a kernel's taps add up.
        tap = 1 / self.stored["encoder"][0, 0].numel()
        kernels = dict.fromkeys(("encoder", "decoder", "encoder_bias", "decoder_bias"), tap)
        return {"bases": 1.0, "scale": 1.0, "shift": 1.0, **kernels}

    def penalty(self, x: Tensor, problem: Problem, step: int) -> Tensor:
        """diversity x mean (1 + cos) / 2 over two hallucinations per base. Trains the critic."""
        count = self.settings.hallucinators
        if count == 1 or self.settings.diversity == 0:
            return super().penalty(x, problem, step)
        generator = problem.stream("haba", step)
        by_base = x.unflatten(0, (-1, count))
        pair = torch.randperm(count, generator=generator)[:2].tolist()
        chosen = torch.randperm(len(by_base), generator=generator)[:CRITIC_BASES]
        chosen = chosen.to(x.device, non_blocking=True)
        views = torch.cat([by_base[chosen, hallucinator] for hallucinator in pair])
        bases_in_a_class = self.stored["bases"].shape[1]
        labels = (chosen // bases_in_a_class).repeat(2)
        if not self.state:
            weights = problem.network.initial_weights(problem.seed_for("haba", "critic"))
            self.state = {"critic": weights, "velocity": torch.zeros_like(weights)}
        features = problem.network.features(self.state["critic"], views)
        self._train_critic(views.detach(), labels, problem)
        return self.settings.diversity * _likeness(features)

    def _train_critic(self, views: Tensor, labels: Tensor, problem: Problem) -> None:
        """One step of SGD with momentum, towards classifying the views and seeing them alike."""
        network = problem.network
        critic = self.state["critic"].detach().requires_grad_()
        weights = network.split(critic)
        features = network.run_features(weights, views)
        extra = 1 - _likeness(features) + supervised_contrastive(features, labels)
        loss = F.cross_entropy(network.run_logits(weights, views), labels) + CRITIC_WEIGHT * extra
        (gradient,) = torch.autograd.grad(loss, critic)
        velocity = CRITIC_MOMENTUM * self.state["velocity"] + gradient
        self.state = {"critic": critic.detach() - CRITIC_LR * velocity, "velocity": velocity}


def _likeness(features: Tensor) -> Tensor:
    """Mean (1 + cos) / 2 between the two halves of a batch."""
    first, second = features.chunk(2)
    return (1 + F.cosine_similarity(first, second).mean()) / 2


def supervised_contrastive(features: Tensor, labels: Tensor) -> Tensor:
    """Mean over rows of -log softmax(cos / temperature) at the other rows of the same class."""
    unit = F.normalize(features)
    itself = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
    scores = (unit @ unit.T / TEMPERATURE).masked_fill(itself, -torch.inf).log_softmax(1)
    same = (labels[:, None] == labels) & ~itself
    return -(scores.masked_fill(~same, 0).sum(1) / same.sum(1)).mean()

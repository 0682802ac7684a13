"""The joined method: the set is the inducing points of a GP whose kernel is a network's features.

It builds on KIP (a kernel machine as the inner problem), RFAD (random networks as the kernel, and
a learnt temperature) and FRePo (a pool of networks that train on the set).
"""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.gp.fit import centred_one_hot
from fredlib.losses.base import Loss, LossSettings, Workload
from fredlib.losses.learnt import descend
from fredlib.losses.ridge import ridge_predictions
from fredlib.losses.softmax_fit import FIT_RATE, softmax_logits, softmax_weights  # noqa: F401
from fredlib.networks import Architecture, Network
from fredlib.networks.convnet import usual_width
from fredlib.networks.training import Trainer
from fredlib.problem import Layout
from fredlib.runtime import processes
from fredlib.runtime.randomness import sample_indices
from fredlib.runtime.settings import Json, setting

FIRST_LOG_SCALE, SCALE_LR = 2.0, 0.01
#: The pool's networks take steps like an evaluation's, on this many examples.
POOL_BATCH = 64
#: The default `step_power` of frequencies under this loss.
STEP_POWER = 0.5
#: The fit grows with the square of the classes. Past the first count, a step takes the second.
MOST_CLASSES, CLASS_BATCH = 200, 100
#: Any of these options asks for FreD's masked coefficients, in place of packed ones.
FREQUENCY_ONLY = {"k", "bits", "transform", "mask", "levels", "colour"}


@dataclass(frozen=True, kw_only=True)
class GPSettings(LossSettings):
    """The kernel, the pool of networks behind it, and the fit to the set's labels."""

    real_batch: int = setting(400, "real examples per step", at_least=1)
    fit_steps: int = setting(50, "steps of the softmax fit", at_least=1)
    ridge: float | None = setting(
        None,
        "fit by ridge regression instead, with this share of the kernel's mean diagonal",
        at_least=1e-12,
    )
    kernel_width: int = setting(32, "most channels of a ConvNet that serves as kernel", at_least=1)
    class_batch: int | None = setting(
        None, "classes drawn for each step (default: all of up to 200, else 100)", at_least=2
    )
    pool: int = setting(2, "networks in the pool", at_least=1)
    lifetime: int = setting(300, "updates before a network of the pool is replaced", at_least=1)
    augmented: str = setting(
        "both",
        "what the kernel sees augmented; both get one transform",
        choices=("both", "set", "neither"),
    )


def kernel_architecture(
    architecture: Architecture, settings: GPSettings, shape: Sequence[int]
) -> Architecture:
    """The run's network. A ConvNet is made no wider than `kernel_width`."""
    if architecture.network != "convnet":
        return architecture
    width = min(architecture.width or usual_width(shape), settings.kernel_width)
    return dataclasses.replace(architecture, width=width)


def prefer_packed(options: Json) -> Json:
    """`options`, storing packed coefficients unless they ask for another form."""
    return options if options.keys() & FREQUENCY_ONLY else {"parameterization": "packed"} | options


def centre_gap(own: Tensor, theirs: Tensor, labels: Tensor) -> Tensor:
    """The mean squared distance of each class's mean feature from the real one, over its variance.

    `own` (m, F) has `labels` (m, classes), and `theirs` (N, F) is in equal groups by class.
    """
    classes, count = labels.argmax(1), labels.shape[1]
    members = F.one_hot(classes, count).to(own.dtype)
    apart = members.T @ (own - theirs.unflatten(0, (count, -1)).mean(1)[classes])
    gap = (apart / members.sum(0).clamp(min=1)[:, None]).square().mean()
    return gap / theirs.var(0, correction=0).mean().add(1e-8)


class JoinedGP(Loss[GPSettings]):
    """Cross-entropy on real examples of s K_rs a, where a is fitted to the set's labels Y.

    K is the inner product of a network's features less their mean over the set, and s a learnt
    scale. a is `softmax_weights`, or with `ridge`, (K_ss + ridge tr(K_ss)/m I)⁻¹ Y.
    """

    Settings = GPSettings
    revision = 2
    default_step = 0.05
    splits = True
    real_batch_is_per_class = False
    #: Whether a class counts by its size in the data, or all count alike.
    weighs_classes = False

    @classmethod
    def complete(cls, options: Json) -> Json:
        if options.get("parameterization", "frequency") != "frequency":
            return options
        colour = {"colour": "mixed"} if options.get("transform", "dct") == "dct" else {}
        steps = {"step_power": STEP_POWER} if options.get("optimizer", "adam") == "adam" else {}
        return colour | steps | options

    @classmethod
    def architecture(
        cls, settings: GPSettings, given: Architecture, layout: Layout
    ) -> Architecture:
        return kernel_architecture(given, settings, layout.shape)

    @functools.cached_property
    def network(self) -> Network:
        """The network whose features make the kernel."""
        problem, layout = self.problem, self.problem.layout
        architecture = self.architecture(self.settings, problem.architecture, layout)
        return architecture.build(layout.shape, layout.classes, problem.hardware)

    @classmethod
    def passes(cls, settings: GPSettings, work: Workload) -> float:
        training = 3 * min(work.examples, POOL_BATCH) * (settings.lifetime > 1)
        return settings.real_batch + 2 * work.batch(settings) + training

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        name = self._pick(step)
        value = self._fit(x, *self._features(self.state[name], x, step), "log_scale")
        if self.settings.lifetime > 1:
            self._train(name, x.detach(), y, step)
        return value

    def _features(
        self, weights: Tensor, x: Tensor, step: int
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """The features of the support and of real examples, and then the rest of `_batches`."""
        problem, settings = self.problem, self.settings
        generator = problem.stream("support", step)
        support, labels, real, classes, drawn = self._batches(x, step, generator)
        if settings.augmented == "both":
            support, real = map(problem.augment.draw(generator), (support, real))
        elif settings.augmented == "set":
            support = problem.augment(support, generator)
        features = functools.partial(self.network.features, weights)
        own, theirs = processes.by_rows(features, support), processes.by_rows(features, real)
        return own, theirs, labels, classes, drawn

    def _fit(
        self,
        x: Tensor,
        own: Tensor,
        theirs: Tensor,
        labels: Tensor,
        classes: Tensor,
        drawn: Tensor,
        scale_name: str,
        extra: Tensor | float = 0.0,
    ) -> Tensor:
        """The loss, plus `extra`, from the features of both batches. It also learns the scale."""
        means = self._predict(own - own.mean(0), theirs - own.mean(0), labels)
        scale = self.state.setdefault(scale_name, x.new_full((), FIRST_LOG_SCALE))
        scale = scale.detach().requires_grad_()
        weights = self._class_sizes[drawn].to(means.dtype) if self.weighs_classes else None
        value = F.cross_entropy(scale.exp() * means, classes, weights) + extra
        return descend(value, x, self.state, {scale_name: (scale, SCALE_LR)})

    @functools.cached_property
    def _class_sizes(self) -> Tensor:
        return torch.tensor(list(map(len, self.problem.members)), device=self.problem.device)

    def _batches(self, x: Tensor, step: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """The support and its labels Y, real examples and their classes, and the classes drawn."""
        total = self.problem.layout.classes
        count = self.settings.class_batch or (total if total <= MOST_CLASSES else CLASS_BATCH)
        count, drawn = min(total, count), torch.arange(total)
        if count < total:
            drawn = sample_indices(total, count, self.problem.stream("classes", step))
            x = x.unflatten(0, (total, -1))[drawn.to(x.device, non_blocking=True)].flatten(0, 1)
        per_class = max(1, self.settings.real_batch // count)
        real = self.problem.balanced_batch(per_class, step, drawn.tolist())[0]
        own, theirs = (torch.arange(len(e), device=x.device) * count // len(e) for e in (x, real))
        chosen = self.subset(len(x), generator)
        drawn = drawn.to(x.device, non_blocking=True)
        return x[chosen], centred_one_hot(own[chosen], count), real, theirs, drawn

    def _predict(self, own: Tensor, theirs: Tensor, labels: Tensor) -> Tensor:
        """Logits for the real batch, up to the learnt scale, from both batches' features."""
        if self.settings.ridge is not None:
            return ridge_predictions(own @ own.T, theirs @ own.T, labels, self.settings.ridge)

        def fit(features: Tensor, labels: Tensor) -> Tensor:
            both = features[: len(labels)], features[len(labels) :]
            steps, may_sketch = self.settings.fit_steps, own.is_cpu and engine == "fast"
            return softmax_logits(*both, labels, steps, self.network.half, may_sketch)

        graphs, engine = self.network.graphs, self.problem.hardware.engine
        features = torch.cat([own, theirs])
        logits = (
            graphs.differentiable("fit", fit, features, labels) if graphs else fit(features, labels)
        )
        return logits / math.exp(FIRST_LOG_SCALE)  # so that the scale starts as 1

    def _pick(self, step: int) -> str:
        """The key of this step's weights. The networks take turns, and their ages are staggered."""
        pool, lifetime = self.settings.pool, self.settings.lifetime
        turn, number = divmod(step, pool)
        name = f"network{number}"
        if name not in self.state or (turn + number * lifetime // pool) % lifetime == 0:
            self.state[name] = self.network.initial_weights(self.problem.seed_for("network", step))
            self.state.pop(f"{name}.velocity", None)
        return name

    def _train(self, name: str, x: Tensor, y: Tensor, step: int) -> None:
        problem = self.problem
        trainer = Trainer(self.network, self.state[name], problem.augment, momentum=0.9)
        trainer.velocity = self.state.get(f"{name}.velocity")
        batch = sample_indices(len(x), min(len(x), POOL_BATCH), problem.stream("batch", step))
        batch = batch.to(x.device, non_blocking=True)
        trainer.step(x[batch], y[batch], problem.seed_for("training", step))
        assert trainer.velocity is not None
        processes.copy_first(trainer.weights)
        self.state |= {name: trainer.weights, f"{name}.velocity": trainer.velocity}

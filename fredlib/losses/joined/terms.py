"""The terms of our loss. Each compares how one network sees the set and a real batch."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor

from fredlib.gp.fit import centred_one_hot
from fredlib.losses.joined.softmax_fit import softmax_logits
from fredlib.losses.ridge import ridge_predictions

#: The learnt scale of the fit's logits starts at the exponential of this.
FIRST_LOG_SCALE = 2.0


class View(NamedTuple):
    """How a network sees a batch of N examples."""

    #: (N, F)
    features: Tensor
    #: (N,): each example's class, as a position among the step's classes
    classes: Tensor
    #: The mean and the variance of each channel after each convolution, if the kernel reports them.
    moments: list[tuple[Tensor, Tensor]]


class Views(NamedTuple):
    """All that a term may look at."""

    synthetic: View
    #: Its examples are grouped by class, equally many of each.
    real: View
    #: The classes of this step, by their numbers in the data.
    labels: Tensor
    #: Features -> the logits of the network's own last layer.
    head: Callable[[Tensor], Tensor]
    log_scale: Tensor


Term = Callable[[Views], Tensor]


@dataclass(frozen=True)
class Fit:
    """Cross-entropy on real examples of s K_rs a, where a is fitted to the set's labels Y.

    K is the inner product of the features less their mean over the set, and s the learnt scale.
    a comes from `steps` of a softmax fit, or with `ridge` is (K_ss + ridge tr(K_ss)/m I)⁻¹ Y.
    """

    steps: int
    ridge: float | None
    #: Whether a large fit may multiply in bfloat16.
    half: bool
    #: If given, each class of the data counts by this weight.
    class_weights: Tensor | None = None

    def __call__(self, views: Views) -> Tensor:
        centre = views.synthetic.features.mean(0)
        own = views.synthetic.features - centre
        real = views.real.features - centre
        targets = centred_one_hot(views.synthetic.classes, len(views.labels))
        if self.ridge is None:
            logits = softmax_logits(own, real, targets, self.steps, self.half)
            logits = logits / math.exp(FIRST_LOG_SCALE)  # so that the scale starts as 1
        else:
            logits = ridge_predictions(own @ own.T, real @ own.T, targets, self.ridge)
        weights = None
        if self.class_weights is not None:
            weights = self.class_weights.index_select(0, views.labels).to(logits.dtype)
        return F.cross_entropy(views.log_scale.exp() * logits, views.real.classes, weights)


def centres(views: Views) -> Tensor:
    """The mean squared distance of each class's mean feature from the real one, over its variance.

    A class that has no synthetic example in this step counts zero.
    """
    own, real = views.synthetic, views.real
    count = len(views.labels)
    real_means = real.features.unflatten(0, (count, -1)).mean(1)
    members = F.one_hot(own.classes, count).to(own.features.dtype)  # (m, classes)
    sizes = members.sum(0)[:, None]
    gaps = (members.T @ own.features - sizes * real_means) / sizes.clamp(min=1)
    real_variance = _variance(real.features, 0).mean()
    return gaps.square().mean() / (real_variance + 1e-8)


def spreads(views: Views) -> Tensor:
    """The mean squared gap of each feature's deviation within a class, over the real variance.

    Matching means alone would let all examples of a class become its mean. Both batches must be
    grouped by class, equally many of each.
    """
    real_variance = _variance(views.real.features, 0).mean() + 1e-8

    def deviations(view: View) -> Tensor:
        by_class = view.features.unflatten(0, (len(views.labels), -1))
        count = by_class.shape[1]
        unbiased = _variance(by_class, 1) * count / max(1, count - 1)
        # The square root would have no derivative at a feature that is constant.
        return (unbiased + 1e-4 * real_variance).sqrt()

    return (deviations(views.synthetic) - deviations(views.real)).square().mean() / real_variance


def statistics(views: Views) -> Tensor:
    """The mean, over convolutions and their channels, of (m - m_real)² / s_real² + log²(s/s_real).

    m is a channel's mean and s its deviation. If they match, then the running statistics that
    BatchNorm learns on the set fit real examples.
    """
    total = views.log_scale.new_zeros(())
    layers = zip(views.synthetic.moments, views.real.moments, strict=True)
    for (mean, variance), (real_mean, real_variance) in layers:
        mean_gap = (mean - real_mean).square() / real_variance
        spread_gap = ((variance / real_variance).log() / 2).square()
        total = total + (mean_gap + spread_gap).mean()
    return total / max(1, len(views.real.moments))


def confidence(views: Views) -> Tensor:
    """The cross-entropy of the network's own last layer on the set."""
    labels = views.labels.index_select(0, views.synthetic.classes)
    return F.cross_entropy(views.head(views.synthetic.features), labels)


def _variance(x: Tensor, axis: int) -> Tensor:
    """`x.var(axis, correction=0)`, which takes a CPU several times as long on an outer axis."""
    return (x - x.mean(axis, keepdim=True)).square().mean(axis)

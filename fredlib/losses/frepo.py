"""Feature regression with a pool of networks (Zhou, Nezhadarya and Ba)."""

import functools
import math
from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.losses.base import Workload
from fredlib.losses.learnt import adam_step
from fredlib.losses.ridge import RidgeLoss, RidgeSettings
from fredlib.runtime.settings import setting

NETWORK_LR = 3e-4


@dataclass(frozen=True, kw_only=True)
class FRePoSettings(RidgeSettings):
    """The official code takes 1,024 real images a step."""

    real_batch: int = setting(256, "real examples per step", at_least=1)
    learn_labels: bool = setting(True, "learn the labels too; they count as stored numbers")
    pool: int = setting(10, "networks in the pool", at_least=1)
    lifetime: int = setting(100, "updates before a network of the pool is replaced", at_least=1)


class FRePo(RidgeLoss[FRePoSettings]):
    """Ridge regression on the last features of a network that is being trained on the set.

    Each step picks a network from the pool, scores the set through it, then trains it for one
    step. Unlike the official code it uses the run's own network, Adam, and no mirrored copies.
    """

    Settings = FRePoSettings
    default_step = 0.03

    def coded(self, y: Tensor) -> Tensor:
        return super().coded(y) / math.sqrt(self.problem.layout.classes / 10)

    @classmethod
    def passes(cls, settings: FRePoSettings, work: Workload) -> float:
        return settings.real_batch + 5 * work.batch(settings)

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        labels = self.labels(y)
        chosen = self.support(len(x), step)
        real, classes = self.real(step)
        name = self._pick(step)
        features = functools.partial(self.problem.network.features, self.state[name])
        predictions = self.predict(features, x[chosen], labels[chosen], real)
        value = (predictions - self.coded(classes)).square().sum(1).mean() / 2
        if self.settings.learn_labels:  # keep each label's largest entry clear of its second
            first, second = labels.topk(2).values.T
            value = value - (first - second).clamp(max=1 / labels.shape[1]).mean()
        value = self.descend(value, x, labels)
        self._train(name, x[chosen].detach(), labels[chosen].detach())
        return value

    def _train(self, name: str, x: Tensor, labels: Tensor) -> None:
        """One step of this network on the set's squared error."""
        network = self.problem.network
        weights = self.state[name].detach().requires_grad_()
        outputs = network.run_logits(network.split(weights), x)
        error = (outputs - labels).square().sum(1).mean() / 2
        (gradient,) = torch.autograd.grad(error, weights)
        adam_step(self.state, name, gradient, NETWORK_LR)

    def _pick(self, step: int) -> str:
        """The key of this step's network, which is replaced first if it is too old."""
        pool = self.settings.pool
        lifetime = self.settings.lifetime
        number = int(torch.randint(pool, (), generator=self.problem.stream("pool", step)))
        name = f"network{number}"
        first_age = number * lifetime // pool  # staggered, so that they are not replaced together
        age = int(self.state.get(f"{name}.age", first_age))
        if name not in self.state or age >= lifetime:
            # Its optimiser's memory goes too, which is kept under keys such as network3.mean.
            self.state = {
                key: kept for key, kept in self.state.items() if key.split(".")[0] != name
            }
            seed = self.problem.seed_for("network", step)
            self.state[name] = self.problem.network.initial_weights(seed)
            age %= lifetime
        self.state[f"{name}.age"] = torch.tensor(age + 1)
        return name

"""Feature regression with a pool of networks (Zhou, Nezhadarya and Ba)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.losses.base import Workload
from fredlib.losses.learnt import adam_step
from fredlib.losses.ridge import RidgeLoss, RidgeSettings, ridge_predictions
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
        labels, chosen = self.labels(y), self.support(len(x), step)
        real, classes = self.real(step)
        network, name = self.problem.network, self._pick(step)
        own = network.features(self.state[name], x[chosen]).double()
        support, cross = own @ own.T, network.features(self.state[name], real).double() @ own.T
        predictions = ridge_predictions(support, cross, labels[chosen], self.settings.ridge)
        value = (predictions - self.coded(classes)).square().sum(1).mean() / 2
        if self.settings.learn_labels:  # keep each label's largest entry clear of its second
            first, second = labels.topk(2).values.T
            value = value - (first - second).clamp(max=1 / labels.shape[1]).mean()
        value = self.descend(value, x, labels)

        weights = self.state[name].detach().requires_grad_()
        outputs = network.run_logits(network.split(weights), x[chosen].detach())
        error = (outputs - labels[chosen].detach()).square().sum(1).mean() / 2
        adam_step(self.state, name, torch.autograd.grad(error, weights)[0], NETWORK_LR)
        return value

    def _pick(self, step: int) -> str:
        """The key of this step's network, replaced first if it is too old. Ages are staggered."""
        pool, lifetime = self.settings.pool, self.settings.lifetime
        number = int(torch.randint(pool, (), generator=self.problem.stream("pool", step)))
        name = f"network{number}"
        age = int(self.state.get(f"{name}.age", number * lifetime // pool))
        if name not in self.state or age >= lifetime:
            self.state = {k: v for k, v in self.state.items() if k.split(".")[0] != name}
            seed = self.problem.seed_for("network", step)
            self.state[name], age = self.problem.network.initial_weights(seed), age % lifetime
        self.state[f"{name}.age"] = torch.tensor(age + 1)
        return name

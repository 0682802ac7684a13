"""Trajectory matching (Cazenavette et al.), the paper's default loss."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from fredlib.losses.base import Workload
from fredlib.losses.experts import Expert, load_experts
from fredlib.losses.stepped import Outcome
from fredlib.losses.unrolled import InnerBatch, UnrolledLoss, UnrolledSettings
from fredlib.networks.updates import State, sgd_step
from fredlib.problem import Problem
from fredlib.runtime.settings import Json, setting

SMALLEST_STEP_SIZE = 1e-3
# The official rates move the step size far less than this, so the limit only stops a runaway.
LARGEST_CHANGE = 1.1


@dataclass(frozen=True, kw_only=True)
class TMSettings(UnrolledSettings):
    """The defaults suit a laptop; the paper's are in its presets."""

    experts: int | str = setting(2, "how many experts to train, or a folder of them", at_least=1)
    expert_epochs: int = setting(1, "epochs of an expert that the unroll should match", at_least=1)
    max_start: int = setting(2, "an unroll starts at an expert's epoch below this", at_least=1)
    step_size_lr: float = setting(1e-6, "learning rate of the learnt step size", at_least=0)


class TMDraws(NamedTuple):
    """An expert's weights at two epochs, and the batches that should lead from one to the other."""

    start: Tensor
    target: Tensor
    batches: list[InnerBatch]


class TrajectoryMatching(UnrolledLoss[TMSettings, TMDraws]):
    """|θ' - θ_(t+M)|² / |θ_t - θ_(t+M)|²: 1 means no progress.

    θ_t and θ_(t+M) are an expert's weights M epochs apart; θ' is θ_t after `unroll` steps on the
    synthetic set. Their step size is learnt, by SGD with momentum 0.5, and goes into the recipe.
    """

    Settings = TMSettings
    default_step = 0.1

    def __init__(self, settings: TMSettings, problem: Problem, ipc: int) -> None:
        super().__init__(settings, problem, ipc)
        step_size = torch.tensor(settings.step_size, device=problem.device)
        self.state = {"step_size": step_size, "velocity": torch.zeros_like(step_size)}

    @functools.cached_property
    def experts(self) -> list[Expert]:
        """Found or trained when the first step needs them, so that `steps=0` costs nothing."""
        last_epoch = self.settings.max_start - 1 + self.settings.expert_epochs
        return load_experts(self.problem, self.settings.experts, last_epoch)

    @classmethod
    def passes(cls, settings: TMSettings, work: Workload) -> float:
        return 9 * settings.unroll * work.batch(settings)

    def draw(self, step: int, count: int) -> TMDraws:
        generator = self.problem.stream("expert", step)
        expert = self.experts[int(torch.randint(len(self.experts), (), generator=generator))]
        epoch = int(torch.randint(self.settings.max_start, (), generator=generator))
        start = expert.snapshot(epoch)
        target = expert.snapshot(epoch + self.settings.expert_epochs)
        return TMDraws(start, target, self.draw_batches(step, count))

    def step(self, state: State, x: Tensor, y: Tensor, draws: TMDraws) -> Outcome:
        start, target = draws.start.to(x), draws.target.to(x)
        step_size = state["step_size"].detach().requires_grad_()
        reached = self.train(start, x, y, step_size, momentum=0.0, batches=draws.batches)
        value = (reached - target).square().sum() / (start - target).square().sum()
        for_x, for_step_size = torch.autograd.grad(value, [x, step_size])
        return Outcome(value.detach(), for_x, self._with_next_step_size(state, for_step_size))

    def recipe(self) -> Json:
        return {"lr": float(self.state["step_size"])}

    def _with_next_step_size(self, state: State, gradient: Tensor) -> State:
        old = state["step_size"]
        lr = self.settings.step_size_lr
        new, velocity = sgd_step(old, state["velocity"], gradient, lr, momentum=0.5)
        new = new.clamp(old / LARGEST_CHANGE, old * LARGEST_CHANGE)
        floor = min(SMALLEST_STEP_SIZE, self.settings.step_size)
        return {"step_size": new.clamp(min=floor), "velocity": velocity}

"""Trajectory matching (Cazenavette et al.), the paper's default loss."""

import functools
from dataclasses import dataclass

import torch
from torch import Tensor

from fredlib.losses.base import Workload
from fredlib.losses.experts import Expert, load_experts
from fredlib.losses.unrolled import UnrolledLoss, UnrolledSettings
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


class TrajectoryMatching(UnrolledLoss[TMSettings]):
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

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        generator = self.problem.stream("expert", step)
        expert = self.experts[int(torch.randint(len(self.experts), (), generator=generator))]
        epoch = int(torch.randint(self.settings.max_start, (), generator=generator))
        start = expert.snapshot(epoch).to(x, non_blocking=True)
        target = expert.snapshot(epoch + self.settings.expert_epochs).to(x, non_blocking=True)
        step_size = self.state["step_size"].detach().requires_grad_()
        step_size.register_post_accumulate_grad_hook(self._learn_step_size)
        reached = self.train(start, x, y, step_size, 0.0, step)
        return (reached - target).square().sum() / (start - target).square().sum()

    def recipe(self) -> Json:
        return {"lr": float(self.state["step_size"])}

    def _learn_step_size(self, used: Tensor) -> None:
        assert used.grad is not None
        old, velocity = used.detach(), 0.5 * self.state["velocity"] + used.grad
        new = old - self.settings.step_size_lr * velocity
        new = new.clamp(old / LARGEST_CHANGE, old * LARGEST_CHANGE)
        floor = min(SMALLEST_STEP_SIZE, self.settings.step_size)
        self.state = {"step_size": new.clamp(min=floor), "velocity": velocity}

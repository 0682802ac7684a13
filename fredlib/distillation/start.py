"""From a plan and the data to the loop before its first step."""

from fredlib.augment import Augmentation
from fredlib.data import Dataset
from fredlib.distillation.loop import Loop
from fredlib.distillation.plan import Plan
from fredlib.losses import LOSSES, Loss
from fredlib.parameterizations import PARAMETERIZATIONS, Parameterization
from fredlib.parameterizations.pixels import Pixels
from fredlib.problem import Problem
from fredlib.runtime.hardware import Hardware


def pose_problem(plan: Plan, data: Dataset, hardware: Hardware) -> Problem:
    """The part of `data` and `plan` that methods are allowed to see."""
    data.require_training_split()
    normalisation = data.normalisation
    if plan.run.zca:
        normalisation = normalisation.with_zca(data.train.x)
    return Problem(
        train=data.train,
        classes=len(data.classes),
        normalisation=normalisation,
        architecture=plan.architecture,
        augment=Augmentation.parse(plan.run.augment, data.shape),
        hardware=hardware,
        seed=plan.run.seed,
        schema=data.schema,
    )


def start_loop(plan: Plan, problem: Problem, start: Parameterization | None = None) -> Loop:
    """The loop before its first step, which is from `start` if that is given."""
    loss = LOSSES[plan.run.loss](plan.loss, problem, plan.storage.ipc)
    stored = start or _untrained_set(plan, problem, loss)
    loss.begin(stored.examples().detach())
    return Loop(stored, loss, plan.run)


def _untrained_set(plan: Plan, problem: Problem, loss: Loss) -> Parameterization:
    kind = PARAMETERIZATIONS[plan.run.parameterization]
    if kind is Pixels and plan.storage.init == "random":
        chosen_by_loss = loss.starting_examples()
        if chosen_by_loss is not None:
            return Pixels(plan.storage, problem.layout, {"pixels": chosen_by_loss[None]})
    return kind.start(plan.storage, problem)

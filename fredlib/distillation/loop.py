"""The one loop that joins any parameterization to any loss.

For each step the host makes the draws, and `Loop._update` turns the state and the draws into the
next state. The state is one flat dict of tensors, in these groups:

    learnt/NAME     the stored numbers that learn, and as NAME.mean and so on, their optimiser's
    loss/NAME       the loss's own state
    penalty/NAME    the parameterization's own state
    report          the step's value, and the largest magnitude in the set after it
"""

import functools
import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fredlib.distillation.plan import RunSettings
from fredlib.losses import Loss
from fredlib.losses.stepped import Steps, as_steps
from fredlib.networks.fast.replay import CHECKED_AT, Replayer, Runner
from fredlib.networks.updates import SGD, Adam, Rule, State
from fredlib.parameterizations import Parameterization
from fredlib.runtime import processes
from fredlib.runtime.checkpoint import prefixed, under

#: Under instance norm a runaway set keeps a finite loss, so its size is watched as well.
LARGEST_VALUE = 1e6
RULES: dict[str, Rule] = {
    "adam": Adam(eps=1e-12),  # some losses have tiny gradients
    "constant-adam": Adam(eps=1e-12),
    "sgd": SGD(momentum=0.5),
}
#: These forms decode and regularise by arithmetic alone, so a CUDA graph can hold them.
REPLAYABLE_FORMS = {"pixels", "frequency", "packed", "pca", "idc", "addressing", "downsampled"}
#: What a checkpoint calls the parts of an optimiser's memory.
SAVED_AS = {
    "count": "step",
    "mean": "exp_avg",
    "square": "exp_avg_sq",
    "velocity": "momentum_buffer",
}


class StepDraws(NamedTuple):
    """All that the host decides about one step."""

    for_loss: Any
    #: The learning rate of each learnt tensor.
    rates: Tensor
    #: The step's number, for a penalty that draws by itself. A graph's penalty does not.
    number: int


class Loop:
    """Updates the stored numbers one step at a time. No step waits for the device."""

    def __init__(self, parameterization: Parameterization, loss: Loss, run: RunSettings) -> None:
        self.parameterization = parameterization
        self.loss = loss
        self.run = run
        scales = parameterization.step_scales()
        self.learnt = {name: parameterization.stored[name].requires_grad_() for name in scales}
        main_scale = next(iter(scales.values()))
        #: The main tensor's learning rate. The others keep their ratio to it.
        self.lr = run.lr or loss.first_step() * main_scale
        self._ratios = [scale / main_scale for scale in scales.values()]
        #: The loss at each step up to the last check, without the parameterization's penalty.
        self.losses: list[float] = []
        self._steps: Steps = as_steps(loss)
        self._optimizer_memory: State = {}
        self._unchecked: list[Tensor] = []
        self._last_sound = self._snapshot()

    @property
    def done(self) -> int:
        """The number of steps taken."""
        return len(self.losses) + len(self._unchecked)

    @functools.cached_property
    def runner(self) -> Runner[StepDraws]:
        """What runs `_update`: a GPU replays it if every part allows that."""
        problem = self.loss.problem
        if (
            problem.is_on_device
            and processes.count() == 1
            and self.run.parameterization in REPLAYABLE_FORMS
            and self._steps.is_replayable()
        ):
            return Replayer(self._update, problem.device, problem.layout.sides)
        return Runner(self._update, problem.device)

    def warm_up_steps(self) -> int:
        """After this many steps, all is built and recorded, and a step takes its usual time."""
        rounds = CHECKED_AT if isinstance(self.runner, Replayer) else 1
        return rounds * self._steps.steps_per_round()

    def step(self, steps: int) -> None:
        """Take the next step of a schedule that is `steps` long."""
        number = self.done
        self.loss.state = self.loss.state | self._steps.fresh_state(number)
        draws = StepDraws(
            for_loss=self._steps.draw(number, self._count),
            rates=self._rates(number, steps),
            number=0 if isinstance(self.runner, Replayer) else number,
        )
        state = self.runner(self._gather(), draws)
        self._scatter(state)
        self._unchecked.append(state["report"].clone())

    def check(self) -> bool:
        """Whether the steps since the last check were sound. If not, the set goes back to then."""
        reports = torch.stack(self._unchecked).tolist() if self._unchecked else []
        self._unchecked.clear()
        if all(math.isfinite(value) and largest < LARGEST_VALUE for value, largest in reports):
            self.losses += [value for value, _ in reports]
            self._last_sound = self._snapshot()
            return True
        self._restore(self._last_sound)
        return False

    def state(self) -> State:
        """All that `load_state` needs to continue from the last check."""
        tensors = {"losses": torch.tensor(self.losses), **self._last_sound}
        for key, tensor in self._optimizer_memory.items():
            name, _, part = key.rpartition(".")
            tensors[f"optimizer/{name}/{SAVED_AS[part]}"] = tensor.clone()
        return tensors

    def load_state(self, tensors: State) -> None:
        """Continue from a `state`."""
        self._restore(tensors)
        self._optimizer_memory = {}
        for name, learnt in self.learnt.items():
            saved = under(f"optimizer/{name}", tensors)
            for part, saved_as in SAVED_AS.items():
                if saved_as in saved:
                    tensor = saved[saved_as].to(learnt.device, copy=True)
                    self._optimizer_memory[f"{name}.{part}"] = tensor
        self.losses = tensors["losses"].tolist()
        self._last_sound = self._snapshot()
        vars(self).pop("runner", None)  # a graph would go on from the tensors that it holds

    @torch.enable_grad()
    def _update(self, state: State, draws: StepDraws) -> State:
        """One step: decode, score, pass the gradient back to the stored numbers, and move them."""
        stored, problem = self.parameterization, self.loss.problem
        stored.state = under("penalty", state)
        x, y = stored.decode()
        leaf = x.detach().requires_grad_()
        value, for_x, loss_state = self._steps.step(under("loss", state), leaf, y, draws.for_loss)
        penalty, penalty_state = stored.regularise(x, problem, draws.number)
        gradients = self._gradients(x, for_x, penalty)
        value = self._pooled(value, gradients)

        with torch.no_grad():
            learnt = under("learnt", state)
            for (name, tensor), rate in zip(self.learnt.items(), draws.rates, strict=True):
                if name in gradients:
                    moved = RULES[self.run.optimizer](learnt, name, gradients[name], rate)
                    tensor.copy_(moved.pop(name))  # the parameterization holds this very tensor
                    learnt |= moved
            report = torch.stack([value.float(), stored.largest().float()])
        return _joined(learnt, loss_state, penalty_state) | {"report": report}

    def _gradients(self, x: Tensor, for_x: Tensor, penalty: Tensor) -> State:
        """Those of the learnt tensors, from the loss's gradient for `x` and from the penalty."""
        outputs, cotangents = [x], [for_x]
        if penalty.requires_grad and processes.is_first():
            outputs.append(penalty)
            cotangents.append(torch.ones_like(penalty))
        torch.autograd.backward(outputs, cotangents)
        gradients = {}
        for name, tensor in self.learnt.items():
            if tensor.grad is not None:
                gradients[name] = tensor.grad
            elif processes.count() > 1:  # every process must add up the same tensors
                gradients[name] = torch.zeros_like(tensor)
            tensor.grad = None
        return gradients

    def _pooled(self, value: Tensor, gradients: State) -> Tensor:
        """Give every process the same gradients and value, so that their sets cannot drift."""
        if processes.count() == 1:
            return value
        if processes.is_first():
            value = value.clone()
        else:
            value = torch.zeros_like(value)
            if not self.loss.splits:
                for gradient in gradients.values():
                    gradient.zero_()
        processes.add_up([*gradients.values(), value])
        return value

    def _rates(self, number: int, steps: int) -> Tensor:
        lr = self.lr
        if self.run.optimizer == "adam":
            lr *= math.cos(math.pi / 2 * number / steps) ** 2
        return torch.tensor([lr * ratio for ratio in self._ratios])

    @functools.cached_property
    def _count(self) -> int:
        """How many examples the set decodes to."""
        with torch.no_grad():
            return len(self.parameterization.examples())

    def _gather(self) -> State:
        learnt = self.learnt | self._optimizer_memory
        return _joined(learnt, self.loss.state, self.parameterization.state)

    def _scatter(self, state: State) -> None:
        learnt = under("learnt", state)
        self._optimizer_memory = {key: learnt[key] for key in learnt if key not in self.learnt}
        self.loss.state = under("loss", state)
        self.parameterization.state = under("penalty", state)

    def _snapshot(self) -> State:
        state = _joined(self.learnt, self.loss.state, self.parameterization.state)
        return {name: tensor.detach().clone() for name, tensor in state.items()}

    def _restore(self, snapshot: State) -> None:
        device = self.loss.problem.device
        state = {name: tensor.to(device, copy=True) for name, tensor in snapshot.items()}
        for name, saved in under("learnt", state).items():
            self.learnt[name].detach().copy_(saved)
        self.loss.state = under("loss", state)
        self.parameterization.state = under("penalty", state)


def _joined(learnt: State, loss: State, penalty: State) -> State:
    return prefixed("learnt", learnt) | prefixed("loss", loss) | prefixed("penalty", penalty)

"""The one loop that joins any parameterization to any loss."""

import math

import torch
from torch import Tensor

from fredlib.distillation.plan import RunSettings
from fredlib.losses import Loss
from fredlib.parameterizations import Parameterization
from fredlib.runtime import processes
from fredlib.runtime.checkpoint import prefixed, under

# Under instance norm a runaway set keeps a finite loss, so its size is watched as well.
LARGEST_VALUE = 1e6


class Loop:
    """Updates the stored numbers one step at a time. No step waits for the device."""

    def __init__(self, parameterization: Parameterization, loss: Loss, run: RunSettings) -> None:
        self.parameterization, self.loss, self.run = parameterization, loss, run
        scales = parameterization.step_scales()
        self.learnt = {name: parameterization.stored[name].requires_grad_() for name in scales}
        main = next(iter(scales.values()))
        #: The main tensor's learning rate; the others keep their ratio to it.
        self.lr = run.lr or loss.first_step() * main
        groups = [{"params": [self.learnt[name]], "ratio": s / main} for name, s in scales.items()]
        self.optimizer: torch.optim.Optimizer = (
            torch.optim.SGD(groups, self.lr, momentum=0.5)
            if run.optimizer == "sgd"
            else torch.optim.Adam(groups, self.lr, eps=1e-12)  # some losses have tiny gradients
        )
        #: The loss at each step, without the parameterization's penalty.
        self.losses: list[float] = []
        self._unchecked: list[Tensor] = []  # (loss, largest value) of the latest steps
        self._last_sound = self._snapshot()

    @property
    def done(self) -> int:
        """The number of steps taken."""
        return len(self.losses) + len(self._unchecked)

    def step(self, steps: int) -> None:
        """Take the next step of a schedule that is `steps` long."""
        cosine = math.cos(math.pi / 2 * self.done / steps) ** 2
        decay = cosine if self.run.optimizer == "adam" else 1.0
        for group in self.optimizer.param_groups:
            group["lr"] = self.lr * group["ratio"] * decay
        self.optimizer.zero_grad()
        with torch.enable_grad():
            x, y = self.parameterization.decode()
            value = self.loss(x, y, self.done)
            penalty = self.parameterization.penalty(x, self.loss.problem, self.done)
            (value + penalty * processes.is_first()).backward()
        if processes.count() > 1:
            value = self._pool_gradients(value)
        self.optimizer.step()
        with torch.no_grad():
            largest = self.parameterization.largest()
            self._unchecked.append(torch.stack([value.float(), largest.float()]))

    def check(self) -> bool:
        """Whether the steps since the last check were sound. If not, the set goes back to then."""
        rows = torch.stack(self._unchecked).tolist() if self._unchecked else []
        self._unchecked.clear()
        if all(math.isfinite(value) and largest < LARGEST_VALUE for value, largest in rows):
            self.losses += [value for value, _ in rows]
            self._last_sound = self._snapshot()
            return True
        self._restore(self._last_sound)
        return False

    def state(self) -> dict[str, Tensor]:
        """All that `load_state` needs to continue from the last check."""
        tensors = {"losses": torch.tensor(self.losses), **self._last_sound}
        for name, tensor in self.learnt.items():
            tensors |= prefixed(f"optimizer/{name}", self.optimizer.state[tensor])
        return tensors

    def load_state(self, tensors: dict[str, Tensor]) -> None:
        """Continue from a `state`."""
        self._restore(tensors)
        moments = {i: under(f"optimizer/{name}", tensors) for i, name in enumerate(self.learnt)}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.losses = tensors["losses"].tolist()
        self._last_sound = self._snapshot()

    def _pool_gradients(self, value: Tensor) -> Tensor:
        """Give every process the same gradient and value, so that their sets cannot drift apart."""
        value = value.detach() * processes.is_first()
        gradients = [tensor.grad for tensor in self.learnt.values() if tensor.grad is not None]
        if not (self.loss.splits or processes.is_first()):
            for gradient in gradients:
                gradient.zero_()
        processes.add_up([*gradients, value])
        return value

    def _snapshot(self) -> dict[str, Tensor]:
        tensors = prefixed("learnt", self.learnt) | prefixed("loss", self.loss.state)
        tensors |= prefixed("penalty", self.parameterization.state)
        return {name: tensor.detach().clone() for name, tensor in tensors.items()}

    def _restore(self, tensors: dict[str, Tensor]) -> None:
        for name, saved in under("learnt", tensors).items():
            self.learnt[name].detach().copy_(saved)
        device = self.loss.problem.device
        self.loss.state = {name: saved.to(device) for name, saved in under("loss", tensors).items()}
        penalty = under("penalty", tensors)
        self.parameterization.state = {name: saved.to(device) for name, saved in penalty.items()}

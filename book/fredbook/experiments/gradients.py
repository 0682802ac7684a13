"""A loss's gradient for the synthetic images: where it lies, and how precisely it is computed."""

import torch

from fredbook.experiments.records import Experiment, Workspace
from fredbook.experiments.spectra import HEADER_KEY
from fredbook.experiments.trials import OfDistillation, distilled_set
from fredbook.variance import top_k_share
from fredlib.distillation import pose_problem, start_loop
from fredlib.losses import LOSSES
from fredlib.runtime.files import pack_tensors
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json
from fredlib.transforms import DCT

#: An `EngineGap` compares the gradients of this many steps.
COMPARED_STEPS = 4


class GradientSpectrum(OfDistillation):
    """One gradient for each of a `Distillation`'s steps, all taken at its starting images.

    A gradient's *energy* is its square, summed over the channels and images of a class. For each
    step, `pixels` and `dct` give the share of it in the class's top sixteenth of the positions,
    averaged over classes. `spectra_of` reads the mean energies, `(*sides)`, under the same names.
    """

    kind = "gradient-spectrum"

    def settings(self) -> Json:
        return {"distillation": self.distillation.settings(), "revision": 1}

    def label(self) -> str:
        return self.distillation.label()

    def run(self, workspace: Workspace) -> Json:
        plan, data = self.distillation.plan, self.distillation.dataset(workspace)
        loop = start_loop(plan, pose_problem(plan, data, Hardware.of(workspace.records.device)))
        x, y = loop.parameterization.decode()
        x = x.detach().requires_grad_()
        steps = range(plan.run.steps or 1)
        gradients = torch.stack([torch.autograd.grad(loop.loss(x, y, t), x)[0] for t in steps])
        by_class = gradients.cpu().double().unflatten(1, (len(data.classes), -1))
        shares, maps = {}, {}
        for name, values in {"pixels": by_class, "dct": DCT(x.shape[2:]).forward(by_class)}.items():
            energy = values.square().sum((2, 3))
            curves = top_k_share(energy.flatten(2))
            shares[name] = curves[..., max(1, x.shape[2:].numel() // 16)].mean(1).tolist()
            maps[name] = (energy.mean((0, 1)) / energy.mean((0, 1)).sum()).float()
        workspace.attach(".safetensors", pack_tensors(HEADER_KEY, {}, maps))
        return shares


class EngineGap(OfDistillation):
    """How far the default engine's gradient g is from the `float32` engine's, on a finished set.

    `gaps` holds |g - g_float32| / |g_float32| for the networks and batches of a run's first steps.
    Both engines start each step from the same state of the loss.
    """

    kind = "engine-gap"
    on_cpu = True

    def settings(self) -> Json:
        return {"distillation": self.distillation.settings(), "revision": 1}

    def label(self) -> str:
        return self.distillation.label()

    def needs(self) -> list[Experiment]:
        return [self.distillation]

    def run(self, workspace: Workspace) -> Json:
        plan, data = self.distillation.plan, self.distillation.dataset(workspace)
        problems = (pose_problem(plan, data, Hardware.of("cpu", e)) for e in ("fast", "float32"))
        fast, exact = (LOSSES[plan.run.loss](plan.loss, p, plan.storage.ipc) for p in problems)
        x, y = distilled_set(workspace.records(self.distillation)).decode()
        x = exact.problem.normalisation(x).requires_grad_()
        exact.begin(x.detach())
        exact(x.detach(), y, 0)  # sets up its state, so that only one teacher is trained
        gaps = []
        for step in range(1, 1 + COMPARED_STEPS):
            fast.state = {name: tensor.clone() for name, tensor in exact.state.items()}
            ours, theirs = (torch.autograd.grad(loss(x, y, step), x)[0] for loss in (fast, exact))
            gaps.append(float((ours - theirs).norm() / theirs.norm()))
        return {"gaps": gaps}

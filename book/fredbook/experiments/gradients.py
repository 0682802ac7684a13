"""Where in an image, and at which frequencies, a loss's gradient lies."""

import dataclasses

import torch

from fredbook.experiments.records import Workspace
from fredbook.experiments.spectra import HEADER_KEY
from fredbook.experiments.trials import OfDistillation
from fredbook.variance import top_k_share
from fredlib.distillation import pose_problem, start_loop
from fredlib.losses.tm import TMSettings
from fredlib.runtime.files import pack_tensors
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json
from fredlib.transforms import DCT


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
        if isinstance(plan.loss, TMSettings):  # its step size stays at the start too
            plan = dataclasses.replace(plan, loss=dataclasses.replace(plan.loss, step_size_lr=0))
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

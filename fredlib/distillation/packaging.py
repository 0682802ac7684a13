"""A run's set as it stands, with all that its file says about it."""

import torch

from fredlib.data import Dataset, is_named, overlap
from fredlib.distillation import hiding
from fredlib.distillation.loop import Loop
from fredlib.distillation.plan import Plan
from fredlib.distilled import Distilled
from fredlib.distilled.merging import training_marks
from fredlib.networks.training import LR
from fredlib.parameterizations.base import Parameterization
from fredlib.parameterizations.pixels import Pixels
from fredlib.parameterizations.rows import Points
from fredlib.runtime.settings import Json


def package(
    plan: Plan, data: Dataset, loop: Loop, notes: Json | None = None, is_draft: bool = False
) -> Distilled:
    """The set as it stands, with `notes` among its settings. The loop can go on afterwards.

    A draft only shows the size of the file, so it is not searched for near-copies.
    """
    stored, problem = loop.parameterization, loop.loss.problem
    with torch.no_grad():
        if hiding.hides(stored) and not is_draft:
            final = hiding.finished_without_near_copies(stored, problem)
        else:
            final = stored.finish()
        examples, fit = loop.loss.conclude(*final.decode())
    normalisation = loop.loss.file_normalisation().to(torch.device("cpu"))
    if isinstance(final, Points):
        assert examples is not None
        final = final.as_rows(examples, normalisation)
    elif examples is not None:
        final = Pixels(final.settings, final.layout, {"pixels": examples[None]})
    recipe = plan.architecture.as_json() | {"augment": str(problem.augment), "lr": LR}
    return Distilled(
        parameterization=_on_host(final),
        classes=data.classes,
        normalisation=normalisation,
        recipe=recipe | loop.loss.recipe(),
        settings=_settings(plan, data, loop, notes or {}),
        losses=list(loop.losses),
        fit=fit,
    )


def _on_host(stored: Parameterization) -> Parameterization:
    """A copy on the CPU, which later steps do not change."""
    tensors = {name: tensor.detach().cpu().clone() for name, tensor in stored.stored.items()}
    return type(stored)(stored.settings, stored.layout, tensors)


def _settings(plan: Plan, data: Dataset, loop: Loop, notes: Json) -> Json:
    """The plan, with what the run has worked out."""
    settings = {"data": data.name} | plan.as_json() | loop.parameterization.settings.as_json()
    settings |= data.schema.as_json()
    if data.held_out:  # by this, `evaluate` knows the source again, and finds its held-out part
        settings["train_checksum"] = data.held_out
    if data.held_out or (data.inferred and not is_named(data.name)):  # and notices a changed copy
        settings["train_signature"] = overlap.signature(data.train)
    settings |= notes | training_marks([settings, notes])
    return settings | {"steps": loop.done, "lr": loop.lr}

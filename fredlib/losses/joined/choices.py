"""What the presets of our loss choose alike: their storage, networks and batches."""

import dataclasses
import math

from fredlib.losses.joined.loss import JoinedLoss
from fredlib.networks import Architecture, ConvNet, Network
from fredlib.networks.convnet import usual_width
from fredlib.problem import Layout, Problem
from fredlib.runtime.randomness import seeded
from fredlib.runtime.settings import Json

#: The default `step_power` of FreD's frequencies under this loss.
STEP_POWER = 0.5
#: Batches shrink for examples with more positions than this.
USUAL_POSITIONS = 32 * 32


def with_storage(options: Json, **for_packed: object) -> Json:
    """`options`, with packed storage unless they name another, and the defaults that suit it."""
    options = {"parameterization": "packed"} | options
    if options["parameterization"] == "packed":
        return for_packed | options
    defaults: Json = {}
    if options["parameterization"] == "frequency":
        if options.get("transform", "dct") == "dct":
            defaults["colour"] = "mixed"
        if options.get("optimizer", "adam") == "adam":
            defaults["step_power"] = STEP_POWER
    return defaults | options


def with_brief_teacher(options: Json, usual: int, per_step: int, per_minute: int) -> Json:
    """`options`, with fewer `teacher_steps` than usual if they would take most of a short run."""
    steps, minutes = options.get("steps", 0), options.get("minutes", 0)
    updates = per_step * steps or math.ceil(per_minute * minutes)
    return {"teacher_steps": updates} | options if 0 < updates < usual else options


def shrinkage(layout: Layout) -> float:
    """The factor that keeps a batch of large examples as cheap as one of usual ones."""
    return min(1, USUAL_POSITIONS / math.prod(layout.sides))


def narrowed(
    given: Architecture, layout: Layout, width: int, last_width: int | None = None
) -> Architecture:
    """The run's network. A ConvNet is made no wider than `width`, or `last_width` at its end."""
    if given.network != "convnet":
        return given
    full = given.width or usual_width(layout.shape)
    if last_width is None:
        return dataclasses.replace(given, width=min(full, width))
    with seeded(0):
        module = ConvNet(
            layout.shape, layout.classes, min(full, width), given.depth, min(full, last_width)
        )
    return Architecture(network=module)


def kernel_network(loss: JoinedLoss) -> Network:
    problem, layout = loss.problem, loss.problem.layout
    architecture = loss.architecture(loss.settings, problem.architecture, layout)
    return architecture.build(layout.shape, layout.classes, problem.hardware)


def everyday_network(problem: Problem, name: str) -> Network:
    """A table has nothing to convolve, so there each of them is the `mlp`."""
    layout = problem.layout
    architecture = Architecture(network=name if layout.sides else "mlp")
    return architecture.build(layout.shape, layout.classes, problem.hardware, batch_norm=True)

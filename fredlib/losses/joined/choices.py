"""What the presets of our loss choose alike: their storage, and their networks."""

import dataclasses

from fredlib.losses.joined.loss import JoinedLoss
from fredlib.networks import Architecture, ConvNet, Network
from fredlib.networks.convnet import usual_width
from fredlib.problem import Layout, Problem
from fredlib.runtime.randomness import seeded
from fredlib.runtime.settings import Json

#: The default `step_power` of FreD's frequencies under this loss.
STEP_POWER = 0.5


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

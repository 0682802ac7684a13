"""Where the inducing points live: among the examples, or among an autoencoder's codes."""

import math

from torch import Tensor

from fredlib.gp.autoencoder import Autoencoder, encode_all
from fredlib.problem import Problem
from fredlib.runtime.checkpoint import prefixed
from fredlib.runtime.settings import Json


class ExampleSpace:
    """GP distillation: a point is a normalised example."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        #: The values in one point.
        self.size = math.prod(problem.layout.shape)

    def points(self, indices: Tensor) -> Tensor:
        """These training examples, as points."""
        return self.problem.fetch(indices)[0]

    def of_examples(self, x: Tensor) -> Tensor:
        """Any normalised examples, as points."""
        return x

    def finish(self, z: Tensor) -> tuple[Tensor | None, dict[str, Tensor], Json]:
        """For the final points: examples to store in their place, and what `predict` will need."""
        return None, {}, {}


class LatentSpace(ExampleSpace):
    """Latent distillation: a point is a code, and the file holds what it decodes to."""

    def __init__(self, problem: Problem, autoencoder: Autoencoder) -> None:
        self.problem = problem
        self.size = autoencoder.latent_size
        self.autoencoder = autoencoder
        self.codes = encode_all(autoencoder.encoder, problem)

    def points(self, indices: Tensor) -> Tensor:
        return self.codes[indices.to(self.codes.device)]

    def of_examples(self, x: Tensor) -> Tensor:
        return self.autoencoder.encoder(x).detach()

    def finish(self, z: Tensor) -> tuple[Tensor, dict[str, Tensor], Json]:
        tensors = {"codes": z} | prefixed("encoder", self.autoencoder.encoder.state_dict())
        return self.autoencoder.decode(z), tensors, {"encoder": self.autoencoder.form}

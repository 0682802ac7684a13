"""The dense autoencoder of latent distillation."""

import itertools
import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fredlib.problem import Problem
from fredlib.runtime import progress
from fredlib.runtime.randomness import seeded

HIDDEN = (256, 128)
BATCH = 256
LR = 1e-3
#: relu: a ReLU after every layer, as in the paper. linear: none after the code or the output.
FORMS = ("linear", "relu")


def dense(sizes: Sequence[int], last_relu: bool) -> nn.Sequential:
    """Linear layers with ReLUs between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    if not last_relu:
        layers.pop()
    return nn.Sequential(*layers)


class Encoder(nn.Module):
    """Normalised examples to codes with mean zero and a mean variance of one."""

    centre: Tensor
    spread: Tensor

    def __init__(self, values: int, latent_size: int, form: str) -> None:
        super().__init__()
        self.layers = dense([values, *HIDDEN, latent_size], form == "relu")
        self.register_buffer("centre", torch.zeros(latent_size))
        self.register_buffer("spread", torch.ones(()))

    def forward(self, x: Tensor) -> Tensor:
        return (self.layers(x.flatten(1)) - self.centre) / self.spread


class Autoencoder(nn.Module):
    """values-256-128-`latent_size` and its mirror image, on normalised examples."""

    lowest: Tensor

    def __init__(self, shape: Sequence[int], latent_size: int, form: str = "linear") -> None:
        super().__init__()
        self.shape = tuple(shape)
        self.latent_size = latent_size
        self.form = form
        self.encoder = Encoder(math.prod(shape), latent_size, form)
        self.decoder = dense([latent_size, *HIDDEN[::-1], math.prod(shape)], form == "relu")
        # A final ReLU cannot go below zero, which must therefore stand for the lowest value.
        self.register_buffer("lowest", torch.zeros(math.prod(shape)))

    def decode(self, codes: Tensor) -> Tensor:
        """Codes (N, latent_size) to normalised examples (N, *shape)."""
        raw = codes * self.encoder.spread + self.encoder.centre
        return (self.decoder(raw) + self.lowest).view(-1, *self.shape)

    def forward(self, x: Tensor) -> Tensor:
        return self.decode(self.encoder(x))


@torch.no_grad()
def encode_all(encoder: nn.Module, problem: Problem) -> Tensor:
    """The codes of the whole training split."""
    everything = torch.arange(len(problem.train)).split(2048)
    return torch.cat([encoder(problem.fetch(indices)[0]) for indices in everything])


def train_autoencoder(
    problem: Problem, latent_size: int, epochs: int, form: str = "linear"
) -> Autoencoder:
    """Adam on the squared error of the training split."""
    with seeded(problem.seed_for("autoencoder")):
        model = Autoencoder(problem.layout.shape, latent_size, form).to(problem.device)
    rows = len(problem.train)
    if form == "relu":
        batches = (problem.fetch(part)[0] for part in torch.arange(rows).split(2048))
        model.lowest = torch.stack([x.flatten(1).amin(0) for x in batches]).amin(0)
    optimizer = torch.optim.Adam(model.parameters(), LR, fused=True)
    with torch.enable_grad():
        for epoch in progress.steps("autoencoder", epochs):
            order = torch.randperm(rows, generator=problem.stream("autoencoder", epoch))
            for indices in order.split(BATCH):
                x = problem.fetch(indices)[0]
                optimizer.zero_grad()
                F.mse_loss(model(x), x).backward()
                optimizer.step()
    codes = encode_all(model.encoder, problem)
    model.encoder.centre = codes.mean(0)
    model.encoder.spread = codes.var(0, correction=0).mean().sqrt().clamp(min=1e-12)
    return model.requires_grad_(False)

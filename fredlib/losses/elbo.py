"""GP distillation: the examples are the inducing points of a sparse variational GP."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fredlib.gp import KERNELS, STARTS, entk
from fredlib.gp.autoencoder import FORMS, Autoencoder, train_autoencoder
from fredlib.gp.fit import Fit, targets_of
from fredlib.gp.spaces import ExampleSpace, LatentSpace
from fredlib.losses.base import Loss, LossSettings, check_points
from fredlib.losses.learnt import descend
from fredlib.problem import Problem
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json, setting

#: Up to this many rows the default start is an exact DPP, and everything is float64.
SMALL = 2000
LATENT_SIZE, AUTOENCODER_EPOCHS = 32, 15
AUTOENCODER_OPTIONS = ("latent_size", "autoencoder_epochs", "autoencoder")
SMALLEST_NOISE = 1e-6
REGRESSION_POINTS = 50
ENTK_STEPS, ENTK_BATCH, ENTK_LR = 500, 256, 3e-3


@dataclass(frozen=True, kw_only=True)
class ElboSettings(LossSettings):
    """With a `latent_size` the GP acts on an autoencoder's codes: latent distillation."""

    points: int | None = setting(
        None, "examples in all (default: ipc per class; 50 for a regression)", at_least=1
    )
    kernel: str = setting("rbf", "entk is the NTK of a trained network", choices=KERNELS)
    start: str | None = setting(
        None, "the rows to start from (default: dpp up to 2,000 rows, else random)", choices=STARTS
    )
    inference: str = setting(
        "collapsed",
        "collapsed: solve for the labels; svgp: learn them by gradient steps, as in the paper",
        choices=("collapsed", "svgp"),
    )
    real_batch: int = setting(1024, "real examples per step", at_least=1)
    lengthscale: float | None = setting(
        None, "the kernel's first lengthscale (default: scaled to the data)", above=0
    )
    noise: float = setting(0.1, "first noise variance, as a share of the targets'", at_least=1e-4)
    learn_kernel: bool = setting(True, "learn the lengthscale, the prior variance and the noise")
    move_points: bool = setting(True, "learn the examples; without it only labels are fitted")
    model_lr: float = setting(0.03, "learning rate of the kernel, and of an SVGP's labels", above=0)
    temperature: float = setting(0.5, "soft labels are softmax(GP mean / this)", above=0)
    variance: bool = setting(False, "also store the m x m covariance, for predictive variances")
    latent_size: int | None = setting(None, "size of the autoencoder's code (32)", at_least=1)
    autoencoder_epochs: int | None = setting(None, "its training epochs (15)", at_least=1)
    autoencoder: str | nn.Module | None = setting(
        None, "relu also rectifies the code and the output, as in the paper (linear)", choices=FORMS
    )

    @property
    def is_latent(self) -> bool:
        """Whether the points are an autoencoder's codes."""
        return self.autoencoder is not None


class Elbo(Loss[ElboSettings]):
    """-ELBO per row and output. At a fixed kernel this is KL(sparse posterior || exact one) + c."""

    Settings = ElboSettings
    default_steps = 800
    default_step = 0.1
    handles_regression = True
    real_batch_is_per_class = False

    @classmethod
    def complete(cls, options: Json) -> Json:
        options = {
            "parameterization": "pixels",
            "network": "two-layer",
            "augment": "none",
        } | options
        latent = options.keys() & AUTOENCODER_OPTIONS
        if options["parameterization"] == "latent" and "generator" not in options:
            # The file holds the decoded examples, so what is stored is pixels.
            options["parameterization"], latent = "pixels", {"parameterization"}
        if latent:
            if options["parameterization"] != "pixels" or options.get("init", "random") != "random":
                raise FredlibError(
                    "latent distillation trains its own autoencoder and starts from real codes; "
                    "it takes no generator, init or other parameterization"
                )
            if not isinstance(options.get("autoencoder"), nn.Module):
                defaults = {"latent_size": LATENT_SIZE, "autoencoder_epochs": AUTOENCODER_EPOCHS}
                options = defaults | {"autoencoder": "linear"} | options
            elif len(latent - {"parameterization"}) > 1:
                raise FredlibError("a trained autoencoder takes no latent_size or epochs")
        if "synthetic_batch" in options:
            raise FredlibError("elbo uses all points in every step, so it takes no synthetic_batch")
        check_points(options, "start")
        return options

    def __init__(self, settings: ElboSettings, problem: Problem, ipc: int) -> None:
        from fredlib.gp.model import SparseGP  # GPyTorch is slow to import

        super().__init__(settings, problem, ipc)
        self.rows = len(problem.train)
        self.points = settings.points or ipc * problem.layout.classes
        if problem.train.y.is_floating_point() and settings.points is None and ipc == 1:
            self.points = min(REGRESSION_POINTS, self.rows)  # one point can only give a constant
        if self.points > self.rows:
            raise FredlibError(
                f"{self.points} points are more than the {self.rows} training examples"
            )
        self.y, self.target_scale = targets_of(
            problem.train.y.to(problem.device), problem.layout.classes
        )
        self.space = (
            LatentSpace(problem, self._autoencoder())
            if settings.is_latent
            else ExampleSpace(problem)
        )
        # In few dimensions K_zz is nearly singular, and magnifies float32's rounding of K_zx.
        self.dtype = torch.float32 if self.rows > SMALL and self.space.size >= 16 else torch.float64

        variance = float(self.y.square().mean()) or 1.0
        network = self._trained_network() if settings.kernel == "entk" else None
        sample, noise = self.inputs(self._batch(SMALL, "scale")), settings.noise * variance
        self.model = SparseGP(
            settings.kernel,
            sample,
            variance,
            settings.lengthscale,
            network,
            (noise, SMALLEST_NOISE),
        ).requires_grad_(settings.learn_kernel)
        self.kernel, self.likelihood = self.model.kernel, self.model.likelihood
        self._keep_in_state()

    def inputs(self, indices: Tensor) -> Tensor:
        """The rows (N, d) that the kernel sees: normalised examples, or their codes."""
        return self.space.points(indices).flatten(1).to(self.dtype)

    def starting_examples(self) -> Tensor:
        """The points of a set that the run starts from, if any, and then training examples."""
        chosen = self.space.points(self.starting_rows())
        if not self.problem.given:
            return chosen
        by_class = list(self.problem.given.values())
        # The classes take turns, so that all keep points if there is not room for every one.
        turns = torch.cat([torch.arange(len(examples)) for examples in by_class])
        given = torch.cat(by_class)[turns.argsort(stable=True)]
        return torch.cat([self.space.of_examples(given), chosen])[: self.points]

    def starting_rows(self) -> Tensor:
        """The indices of the training examples that the points start from."""
        start = self.settings.start or ("dpp" if self.rows <= SMALL else "random")
        generator = self.problem.stream("start")
        order = torch.randperm(self.rows, generator=generator)
        if start == "random":
            return order[: self.points]
        if start == "sampled-dpp":  # an exact DPP among as many random rows as it can afford
            order = order[: max(SMALL, self.points)]
        x = torch.cat([self.inputs(indices) for indices in order.split(2048)])
        return order[self.model.choose(start, x, self.points, generator)]

    def begin(self, x: Tensor) -> None:
        if self.settings.inference == "svgp":
            self.model.learn_posterior(len(x), self.y.shape[1])
            self._keep_in_state()

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        rates = {name: (each, self.settings.model_lr) for name, each in self._load_state().items()}
        z = x.flatten(1) if self.settings.move_points else x.detach().flatten(1)
        (batch,) = self._rows([self._batch(self.settings.real_batch, step)])
        plain = self.problem.hardware.engine == "plain"
        value = -self.model.elbo(z, *batch, self.rows, plain) / self.y.numel()
        return descend(value if value.requires_grad else value + 0 * x.sum(), x, self.state, rates)

    def conclude(self, x: Tensor, y: Tensor) -> tuple[Tensor | None, Fit]:
        """Label each point with the GP's mean there, from all the data; decode codes."""
        self._load_state()
        z, everything = x.flatten(1), self._rows(torch.arange(self.rows).split(2048))
        tensors, described = self.model.fitted(z, everything, self.settings.variance)
        decoded, more_tensors, more_described = self.space.finish(z)
        tensors = {n: t.detach().float().cpu().clone() for n, t in (tensors | more_tensors).items()}
        temperature = self.settings.temperature
        return decoded, Fit(tensors, described | more_described, temperature, self.target_scale)

    def recipe(self) -> Json:
        return {"optimizer": "adam", "lr": 1e-3}

    def _batch(self, size: int, name: int | str) -> Tensor:
        if size >= self.rows:
            return torch.arange(self.rows)
        return torch.randperm(self.rows, generator=self.problem.stream("real", name))[:size]

    def _rows(self, batches: Iterable[Tensor]) -> Iterator[tuple[Tensor, Tensor]]:
        for indices in batches:
            yield self.inputs(indices), self.y[indices.to(self.y.device)]

    def _learnt(self) -> dict[str, Tensor]:
        return {name: p for name, p in self.model.named_parameters() if p.requires_grad}

    def _keep_in_state(self) -> None:
        self.state = {name: tensor.detach().clone() for name, tensor in self._learnt().items()}

    def _load_state(self) -> dict[str, Tensor]:
        learnt = self._learnt()
        for name, tensor in learnt.items():
            tensor.detach().copy_(self.state[name])
        return learnt

    def _autoencoder(self) -> Autoencoder:
        given, shape = self.settings.autoencoder, self.problem.layout.shape
        if isinstance(given, str):
            size, epochs = self.settings.latent_size, self.settings.autoencoder_epochs
            return train_autoencoder(
                self.problem, size or LATENT_SIZE, epochs or AUTOENCODER_EPOCHS, given
            )
        if not (isinstance(given, Autoencoder) and given.shape == shape):
            raise FredlibError(
                f"autoencoder must come from fredlib.gp.autoencoder, for examples of shape {shape}"
            )
        return copy.deepcopy(given).to(self.problem.device)

    def _trained_network(self) -> dict[str, Tensor]:
        batches = self._rows(self._batch(ENTK_BATCH, f"entk {n}") for n in range(ENTK_STEPS))
        seed = self.problem.seed_for("entk")
        return entk.trained_network(batches, self.space.size, self.y, ENTK_LR, seed)

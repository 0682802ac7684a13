"""GP distillation: the examples are the inducing points of a sparse variational GP."""

import copy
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
LATENT_SIZE = 32
AUTOENCODER_EPOCHS = 15
AUTOENCODER_OPTIONS = ("latent_size", "autoencoder_epochs", "autoencoder")
#: Rows in one pass over the whole training split.
CHUNK = 2048
REGRESSION_POINTS = 50
#: How the network of the empirical NTK is trained.
ENTK_STEPS = 500
ENTK_BATCH = 256
ENTK_LR = 3e-3


@dataclass(frozen=True, kw_only=True)
class ElboSettings(LossSettings):
    """With a `latent_size` the GP acts on an autoencoder's codes: latent distillation."""

    points: int | None = setting(
        None, "examples in all (default: ipc per class; 50 for a regression)", at_least=1
    )
    kernel: str = setting(
        "rbf", "the GP's kernel; entk is the NTK of a trained network", choices=KERNELS
    )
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
    autoencoder_epochs: int | None = setting(
        None, "epochs of the autoencoder's training (15)", at_least=1
    )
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
        defaults = {"parameterization": "pixels", "network": "two-layer", "augment": "none"}
        options = defaults | options
        asks_for_codes = options["parameterization"] == "latent" and "generator" not in options
        if asks_for_codes:  # the file holds the decoded examples, so what is stored is pixels
            options["parameterization"] = "pixels"
        if asks_for_codes or options.keys() & AUTOENCODER_OPTIONS:
            options = _with_autoencoder(options)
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
        labels = problem.train.y.to(problem.device)
        self.y, self.target_scale = targets_of(labels, problem.layout.classes)
        self.space = ExampleSpace(problem)
        if settings.is_latent:
            self.space = LatentSpace(problem, self._autoencoder())
        # In few dimensions K_zz is nearly singular, and magnifies float32's rounding of K_zx.
        self.dtype = torch.float32 if self.rows > SMALL and self.space.size >= 16 else torch.float64

        variance = float(self.y.square().mean()) or 1.0
        network = self._trained_network() if settings.kernel == "entk" else None
        sample = self.inputs(self._batch(SMALL, "scale"))
        self.model = SparseGP(
            settings.kernel,
            sample,
            variance,
            settings.lengthscale,
            network,
            first_noise=settings.noise * variance,
        ).requires_grad_(settings.learn_kernel)
        self.kernel = self.model.kernel
        self.likelihood = self.model.likelihood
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
        x = torch.cat([self.inputs(indices) for indices in order.split(CHUNK)])
        return order[self.model.choose(start, x, self.points, generator)]

    def begin(self, x: Tensor) -> None:
        if self.settings.inference == "svgp":
            self.model.learn_posterior(len(x), self.y.shape[1])
            self._keep_in_state()

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        self._load_state()
        z = x.flatten(1) if self.settings.move_points else x.detach().flatten(1)
        inputs, targets = self._labelled(self._batch(self.settings.real_batch, step))
        plain = self.problem.hardware.engine == "plain"
        value = -self.model.elbo(z, inputs, targets, self.rows, plain) / self.y.numel()
        if not value.requires_grad:  # nothing is learnt, but the loop expects a gradient
            value = value + 0 * x.sum()
        rates = {name: (tensor, self.settings.model_lr) for name, tensor in self._learnt().items()}
        return descend(value, x, self.state, rates)

    def conclude(self, x: Tensor, y: Tensor) -> tuple[Tensor | None, Fit]:
        """Label each point with the GP's mean there, from all the data; decode codes."""
        self._load_state()
        z = x.flatten(1)
        everything = map(self._labelled, torch.arange(self.rows).split(CHUNK))
        tensors, described = self.model.fitted(z, everything, self.settings.variance)
        decoded, more_tensors, more_described = self.space.finish(z)
        tensors = {n: t.detach().float().cpu().clone() for n, t in (tensors | more_tensors).items()}
        temperature = self.settings.temperature
        return decoded, Fit(tensors, described | more_described, temperature, self.target_scale)

    def recipe(self) -> Json:
        return {"optimizer": "adam", "lr": 1e-3}

    def _batch(self, size: int, name: int | str) -> Tensor:
        """The indices of `size` different rows, from the random stream of this name."""
        if size >= self.rows:
            return torch.arange(self.rows)
        return torch.randperm(self.rows, generator=self.problem.stream("real", name))[:size]

    def _labelled(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        return self.inputs(indices), self.y[indices.to(self.y.device)]

    def _learnt(self) -> dict[str, Tensor]:
        return {name: p for name, p in self.model.named_parameters() if p.requires_grad}

    def _keep_in_state(self) -> None:
        self.state = {name: tensor.detach().clone() for name, tensor in self._learnt().items()}

    def _load_state(self) -> None:
        """The model's parameters live in `state`, where checkpoints save and restore them."""
        for name, tensor in self._learnt().items():
            tensor.detach().copy_(self.state[name])

    def _autoencoder(self) -> Autoencoder:
        given = self.settings.autoencoder
        shape = self.problem.layout.shape
        if isinstance(given, str):
            size = self.settings.latent_size or LATENT_SIZE
            epochs = self.settings.autoencoder_epochs or AUTOENCODER_EPOCHS
            return train_autoencoder(self.problem, size, epochs, given)
        if not (isinstance(given, Autoencoder) and given.shape == shape):
            raise FredlibError(
                f"autoencoder must come from fredlib.gp.autoencoder, for examples of shape {shape}"
            )
        return copy.deepcopy(given).to(self.problem.device)

    def _trained_network(self) -> dict[str, Tensor]:
        batches = (self._labelled(self._batch(ENTK_BATCH, f"entk {n}")) for n in range(ENTK_STEPS))
        seed = self.problem.seed_for("entk")
        return entk.trained_network(batches, self.space.size, self.y, ENTK_LR, seed)


def _with_autoencoder(options: Json) -> Json:
    """The options of a latent distillation, with the autoencoder's defaults."""
    if options["parameterization"] != "pixels" or options.get("init", "random") != "random":
        raise FredlibError(
            "latent distillation trains its own autoencoder and starts from real codes; "
            "it takes no generator, init or other parameterization"
        )
    training = {"latent_size": LATENT_SIZE, "autoencoder_epochs": AUTOENCODER_EPOCHS}
    if not isinstance(options.get("autoencoder"), nn.Module):
        return training | {"autoencoder": "linear"} | options
    if options.keys() & training.keys():
        raise FredlibError("a trained autoencoder takes no latent_size or epochs")
    return options

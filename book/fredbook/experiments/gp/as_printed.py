"""The GP paper's Tables 1 and 2, by the recipe and at the length of its section 6.2."""

import dataclasses
import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F

from fredbook.experiments.gp.images import network_accuracy
from fredbook.experiments.gp.study import Study, accuracy, by_name, rounded
from fredbook.experiments.gp.tables import Coresets, untrained_sets
from fredbook.experiments.records import Experiment, Workspace
from fredlib.data import Dataset
from fredlib.distillation import distill, pose_problem
from fredlib.distillation.plan import Plan
from fredlib.distilled import Distilled
from fredlib.gp.autoencoder import Autoencoder, train_autoencoder
from fredlib.runtime.files import pack_tensors, read_tensors
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

#: Section 6.1 trains on this many images of every data set.
TRAINING_IMAGES = 50_000
#: Adam at one constant rate, for the points, their labels, the kernel and the noise.
SVGP: Json = {"loss": "elbo", "inference": "svgp", "optimizer": "constant-adam"}
SVGP |= {"lr": 0.03, "model_lr": 0.03}
#: The forms of label that `PapersLD` trains a network on. The paper's is the first.
LABELS = ("soft", "hard", "means")


def papers_split(data: Dataset) -> Dataset:
    """`data` with its own test split, and the first `TRAINING_IMAGES` of its training split."""
    first = torch.arange(len(data.train))[:TRAINING_IMAGES]
    return dataclasses.replace(data, train=data.train.take(first))


@dataclass(frozen=True)
class PapersAutoencoder(Study):
    """The autoencoder with every ReLU. Its weights are kept beside the record.

    `live_units` counts the values of the code that vary. A ReLU can hold the others at zero.
    """

    kind = "autoencoder"
    large_file = ".safetensors"

    data: str
    latent_size: int = 32
    epochs: int = 750

    def runs(self) -> list[Json]:
        return [{"loss": "elbo", "latent_size": self.latent_size, "autoencoder": "relu"}]

    def run(self, workspace: Workspace) -> Json:
        data = papers_split(workspace.load(self.data))
        hardware = workspace.records.device
        problem = pose_problem(Plan.from_options(self.runs()[0]), data, Hardware.of(hardware))
        model = train_autoencoder(problem, self.latent_size, self.epochs, "relu").cpu()
        workspace.attach(".safetensors", pack_tensors("autoencoder", {}, model.state_dict()))
        x = data.normalisation(data.test.x)
        return {
            "training_images": len(data.train),
            "test_error": rounded(F.mse_loss(model(x), x), 4),
            "live_units": int(torch.count_nonzero(model.encoder(x).std(0) > 1e-4)),
        }


@dataclass(frozen=True)
class PapersLD(Study):
    """Latent distillation, with one value of each result for each seed. A seed is a part.

    `gp` is the GP's accuracy, and each of `LABELS` that of a network. The seeds share one
    autoencoder. The paper gives no batch size, and `batch` is one that makes an epoch cheap.
    """

    kind = "papers-ld"

    data: str
    points: int
    latent_size: int = 32
    seeds: int = 3
    autoencoder_epochs: int = 750
    gp_epochs: int = 2000
    network_epochs: int = 500
    batch: int = 5000

    def runs(self) -> list[Json]:
        steps = self.gp_epochs * math.ceil(TRAINING_IMAGES / self.batch)
        own = {"points": self.points, "steps": steps, "real_batch": self.batch}
        return [SVGP | own | {"start": "sampled-dpp"}]

    def needs(self) -> list[Experiment]:
        return [PapersAutoencoder(self.data, self.latent_size, self.autoencoder_epochs)]

    def part_count(self) -> int:
        return self.seeds

    def autoencoder(self, workspace: Workspace, data: Dataset) -> Autoencoder:
        """The trained one, from its record."""
        model = Autoencoder(data.shape, self.latent_size, "relu").requires_grad_(False)
        weights = workspace.records(self.needs()[0]).file(".safetensors")
        model.load_state_dict(read_tensors(weights, "autoencoder")[1])
        return model

    def run_part(self, workspace: Workspace, number: int) -> Json:
        data = papers_split(workspace.load(self.data))
        model = self.autoencoder(workspace, data)
        options: Json = self.runs()[0] | {"autoencoder": model}
        small = distill(data, seed=number, device=workspace.records.device, **options)
        networks = {
            form: network_accuracy(small, data, form, self.network_epochs, number)
            for form in LABELS
        }
        assert small.fit is not None
        return {"gp": accuracy(small, data, model="gp"), **networks, "model": small.fit.model}

    def run(self, workspace: Workspace) -> Json:
        workspace.load(self.data)  # for its checksum, if other processes ran every part
        return by_name(workspace.parts(self))


@dataclass(frozen=True)
class PapersLDControls(PapersLD):
    """A short `PapersLD` beside changes to it. Each result is the network's accuracy, by seed.

    It distils the first five sixths of the training split and scores on the rest. Of 60,000 images,
    those are the ones that `papers_split` leaves out.
    """

    kind = "papers-ld-controls"

    gp_epochs: int = 100
    temperatures: tuple[float, ...] = (0.1, 1.0)
    #: Of the autoencoder that has no ReLU on its code or its output.
    linear_epochs: int = 15

    def runs(self) -> list[Json]:
        (recipe,) = super().runs()
        linear = {"autoencoder": "linear", "latent_size": self.latent_size}
        linear |= {"autoencoder_epochs": self.linear_epochs}
        unmoved: Json = {"loss": "elbo", "steps": 0, "start": "random"}
        return [recipe, recipe | linear, *(unmoved | {"points": n * self.points} for n in (1, 10))]

    def run_part(self, workspace: Workspace, number: int) -> Json:
        data = workspace.load(self.data)
        rows = torch.arange(len(data.train)).tensor_split([5 * len(data.train) // 6])
        train, validation = map(data.train.take, rows)
        data = dataclasses.replace(data, train=train, test=validation)
        shared: Json = {"autoencoder": self.autoencoder(workspace, data), "seed": number}
        names = "recipe", "linear", "unmoved", "tenfold"
        sets = {
            name: distill(data, device=workspace.records.device, **shared | options)
            for name, options in zip(names, self.runs(), strict=True)
        }
        recipe = sets["recipe"]
        assert recipe.fit is not None
        for temperature in self.temperatures:
            fit = dataclasses.replace(recipe.fit, temperature=temperature)
            sets[f"temperature {temperature:g}"] = dataclasses.replace(recipe, fit=fit)
        return {
            name: network_accuracy(small, data, "soft", self.network_epochs, number)
            for name, small in sets.items()
        }


@dataclass(frozen=True)
class PapersCoresets(Coresets):
    """The two coresets and GP distillation alone. A step is an epoch of a small table."""

    kind = "papers-coresets"

    steps: int = 2000
    epochs: int = 500

    def runs(self) -> list[Json]:
        return [SVGP | {"points": self.points, "steps": self.steps}]

    def _sets(self, data: Dataset, options: Json) -> dict[str, Distilled]:
        sets = untrained_sets(data, options)
        del sets["start"]  # an SVGP starts with no labels
        return sets | {kernel: distill(data, kernel=kernel, **options) for kernel in self.kernels}

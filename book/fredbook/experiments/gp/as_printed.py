"""The GP paper's Tables 1 and 2, by the recipe and at the length of its section 6.2."""

import dataclasses
from dataclasses import dataclass

import torch
import torch.nn.functional as F

from fredbook.experiments.gp.study import Study, rounded
from fredbook.experiments.records import Workspace
from fredlib.data import Dataset
from fredlib.distillation import pose_problem
from fredlib.distillation.plan import Plan
from fredlib.gp.autoencoder import train_autoencoder
from fredlib.runtime.files import pack_tensors
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

#: Section 6.1 trains on this many images of every data set.
TRAINING_IMAGES = 50_000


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

    data: str
    latent_size: int = 32
    epochs: int = 750

    def runs(self) -> list[Json]:
        return [{"loss": "elbo", "latent_size": self.latent_size, "autoencoder": "relu"}]

    def run(self, workspace: Workspace) -> Json:
        data, hardware = papers_split(workspace.load(self.data)), workspace.records.device
        problem = pose_problem(Plan.from_options(self.runs()[0]), data, Hardware.of(hardware))
        model = train_autoencoder(problem, self.latent_size, self.epochs, "relu").cpu()
        workspace.attach(".safetensors", pack_tensors("autoencoder", {}, model.state_dict()))
        x = data.normalisation(data.test.x)
        return {
            "training_images": len(data.train),
            "test_error": rounded(F.mse_loss(model(x), x), 4),
            "live_units": int(torch.count_nonzero(model.encoder(x).std(0) > 1e-4)),
        }

"""Kernel methods on image sets, scored by their own model and by a network."""

import dataclasses
import io
import time
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from fredbook.experiments.gp.study import Study, accuracy, rounded
from fredbook.experiments.records import Workspace, runs_folder
from fredlib.data import Dataset
from fredlib.data.normalisation import source_scale
from fredlib.distillation import distill, pose_problem
from fredlib.distillation.plan import Plan
from fredlib.distilled import Distilled
from fredlib.gp.autoencoder import Autoencoder, train_autoencoder
from fredlib.losses.elbo import AUTOENCODER_OPTIONS, Elbo
from fredlib.runtime.files import pack_tensors, read_tensors, write_bytes
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json, fingerprint

MAP_ROWS = 600


def with_shared_autoencoder(data: Dataset, options: Json, device: str | None) -> tuple[Json, float]:
    """`options` with a trained autoencoder in place of its settings, and the CPU seconds it took.

    It is trained once, with seed 0, and kept in the runs folder for other experiments.
    """
    plan = Plan.from_options(options | {"seed": 0})
    size, epochs, form = (plan.loss.as_json().get(name) for name in AUTOENCODER_OPTIONS)
    if size is None or epochs is None or form is None:
        return options, 0.0
    key = fingerprint({"for": [data.train.checksum, size, epochs, form, Elbo.revision]})
    path = runs_folder() / "autoencoders" / f"{key}.safetensors"
    if not path.exists():
        began = time.process_time()
        model = train_autoencoder(pose_problem(plan, data, Hardware.of(device)), size, epochs, form)
        header = {"seconds": time.process_time() - began}
        write_bytes(path, pack_tensors("autoencoder", header, model.state_dict()))
    header, weights = read_tensors(path, "autoencoder")
    model = Autoencoder(data.shape, size, form).requires_grad_(False)
    model.load_state_dict(weights)
    rest = {name: value for name, value in options.items() if name not in AUTOENCODER_OPTIONS}
    return rest | {"autoencoder": model}, header["seconds"]


@dataclass(frozen=True)
class PointSets(Study):
    """`distill(data, **options)` for each seed. The results hold one value per seed.

    `gp` is the accuracy of the set's own model. Each of `labels` is that of the paper's network
    (500 epochs of Adam) on one form of label: `soft`, `hard`, `means`, or `relabelled`, which asks
    the GP about the decoded images. With `look`, the points are also compared with real images.
    """

    kind = "point-sets"

    data: str
    options: Json
    seeds: int = 3
    labels: list[str] = field(default_factory=lambda: ["soft"])
    epochs: int = 500
    look: bool = False
    tuning: bool = False

    def runs(self) -> list[Json]:
        return [self.options]

    def run(self, workspace: Workspace) -> Json:
        data = workspace.load(self.data)
        device = workspace.records.device
        data = data.for_tuning() if self.tuning else data
        options, seconds = with_shared_autoencoder(data, self.options, device)
        options = options | ({"variance": True} if self.look else {})
        per_seed = defaultdict(list)
        once = {"autoencoder_seconds": round(seconds, 1)}
        for seed in range(self.seeds):
            began = time.process_time()
            small = distill(data, device=device, seed=seed, **options)
            found: Json = {"seconds": round(time.process_time() - began, 2)}
            found["gp"] = accuracy(small, data, model="gp")
            for form in self.labels:
                found[form] = network_accuracy(small, data, form, self.epochs, seed)
            if self.look:
                found |= _compared_with_real(small, data)
            if self.look and seed == 0:
                workspace.attach(".npz", _pictures(small, data, options.get("autoencoder")))
            for name, value in found.items():
                per_seed[name].append(value)
        assert small.fit is not None
        covariance = small.fit.tensors.get("covariance", torch.empty(0)).numel()
        return {
            **per_seed,
            **once,
            "numbers": small.numbers() - covariance,
            "model": small.fit.model,
        }


def network_accuracy(small: Distilled, data: Dataset, form: str, epochs: int, seed: int) -> float:
    """The score of the paper's network, trained on one of `PointSets`' forms of label."""
    if form == "relabelled":
        assert small.fit is not None
        tensors = {"labels": small.predict(small.decode()[0]).mean.float()}
        fit = dataclasses.replace(small.fit, tensors=tensors)
        small = dataclasses.replace(small, fit=fit)
        form = "soft"
    paper = {"network": "two-layer", "optimizer": "adam", "lr": 1e-3, "augment": "none"}
    return accuracy(small, data, networks=1, epochs=epochs, labels=form, seed=seed, **paper)


def _compared_with_real(small: Distilled, data: Dataset) -> Json:
    def distance_to_training(x: Tensor) -> float:
        parts = (source_scale(part).flatten(1) for part in data.train.x.split(4096))
        nearest = torch.stack([torch.cdist(x.flatten(1), part).amin(1) for part in parts]).amin(0)
        return rounded(nearest.median(), 4)

    x, y = small.decode()
    prediction = small.predict(data.test.x)
    assert prediction.variance is not None
    wrong = prediction.mean.argmax(1) != data.test.y
    first, second = prediction.mean.topk(2).values.T
    return {
        "distance": distance_to_training(x),
        "real_distance": distance_to_training(source_scale(data.test.x[:200])),
        "per_class": torch.bincount(y, minlength=len(data.classes)).tolist(),
        "variance_auc": _auc(prediction.variance, wrong),
        "margin_auc": _auc(second - first, wrong),
    }


def _auc(score: Tensor, wrong: Tensor) -> float:
    """The chance that an error has a higher `score` than a correct answer."""
    from sklearn.metrics import roc_auc_score

    return rounded(roc_auc_score(wrong.numpy(), score.numpy()), 4)


def _pictures(small: Distilled, data: Dataset, autoencoder: Autoencoder | None) -> bytes:
    """Three images per class and, for codes, a t-SNE map of the points among real examples."""
    from sklearn.manifold import TSNE

    assert small.fit is not None
    x, y = small.decode()
    shown = torch.cat([(y == label).nonzero()[:3, 0] for label in range(len(data.classes))])
    arrays = {"images": (255 * x[shown].clamp(0, 1)).round().byte(), "image_classes": y[shown]}
    if autoencoder is not None:
        from fredlib.gp.collapsed import prior_factor
        from fredlib.gp.kernels import make_kernel

        assert small.fit.model is not None
        z = small.fit.tensors["codes"]
        real = data.train.take(torch.arange(len(data.train))[:MAP_ROWS])
        codes = torch.cat([z, autoencoder.encoder(small.normalisation(real.x))])
        flat = TSNE(random_state=0, max_iter=400).fit_transform(codes.numpy())
        factor = prior_factor(make_kernel(**small.fit.model["kernel"]), z)[0].detach().float()
        variance = (factor @ small.fit.tensors["covariance"] @ factor.T).diagonal()
        arrays |= {"map": flat, "map_classes": torch.cat([y, real.y]), "variance": variance}
    file = io.BytesIO()
    contents: Json = {name: np.asarray(array) for name, array in arrays.items()}
    np.savez_compressed(file, **contents)
    return file.getvalue()


@dataclass(frozen=True)
class DataShapes(Study):
    """Each set's number of training and test examples, and their shape."""

    kind = "data-shapes"

    names: list[str]

    def run(self, workspace: Workspace) -> Json:
        return {
            name: {"train": len(data.train), "test": len(data.test), "shape": data.shape}
            for name, data in zip(self.names, map(workspace.load, self.names), strict=True)
        }

"""Sets for pretrained networks, scored by linear probes and by tuning a last block."""

import dataclasses
from dataclasses import dataclass

import torch
from torch import nn

from fredbook.experiments.gp.study import Study, by_name
from fredbook.experiments.records import Workspace
from fredlib import Dataset, Distilled, distill, evaluate
from fredlib.data import Split
from fredlib.evaluation.codec import codec_set
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.settings import Json

#: A set is kept beside its record if it is no larger than this many bytes.
LARGEST_KEPT = 100_000


def _backbone(name: str | None) -> str | nn.Module | None:
    """A timm model's name, or for `mean-N`, a stand-in that averages N x N pixels."""
    return nn.AvgPool2d(int(name[5:])) if name and name.startswith("mean-") else name


@dataclass(frozen=True)
class Probes(Study):
    """`distill(data, **options)` for each seed. The results hold, by backbone, a score per seed.

    A run for a backbone starts by herding, unless the options name another `init`.
    """

    kind = "probes"

    data: str
    size: int
    options: Json
    backbones: list[str]
    seeds: int = 1

    def runs(self) -> list[Json]:
        start = {"init": "herding"} if "backbone" in self.options else {}
        return [start | self.options]

    def run(self, workspace: Workspace) -> Json:
        data, device = workspace.load(self.data, self.size), workspace.records.device
        options: Json = self.runs()[0] | {"backbone": _backbone(self.options.get("backbone"))}
        sets = [distill(data, device=device, seed=n, **options) for n in range(self.seeds)]
        if len(content := sets[0].to_bytes()) <= LARGEST_KEPT:
            workspace.attach(".safetensors", content)
        accuracies = {
            name: [
                evaluate(
                    small, data, backbone=_backbone(name), networks=1, seed=n, device=device
                ).mean
                for n, small in enumerate(sets)
            ]
            for name in self.backbones
        }
        return {
            "accuracies": accuracies,
            "bytes": len(content),
            "examples": len(sets[0].decode()[1]),
        }


@dataclass(frozen=True)
class InPretrained(Study):
    """For each seed, a set in probes on the `backbones`, and in the timm ResNet that is `tuned`.

    The set is `distill(data, **options)`. With `codec_bytes` it is an AVIF file of that size, which
    holds the examples of that set, or without `options`, `per_class` random ones. The results have
    a list over the seeds for each backbone, and for `tuned`, `bytes` and `examples`.
    """

    kind = "in-pretrained"

    data: str
    size: int
    backbones: list[str]
    tuned: str | None
    options: Json | None = None
    codec_bytes: int | None = None
    per_class: int | None = None
    seeds: int = 1
    updates: int = 100
    tuning: bool = False

    def runs(self) -> list[Json]:
        return [self.options] if self.options else []

    def run(self, workspace: Workspace) -> Json:
        data, device = workspace.load(self.data, self.size), workspace.records.device
        data = data.for_tuning() if self.tuning else data
        block = None
        if self.tuned:
            from fredbook.last_block import LastBlock  # timm is an extra

            block = LastBlock(self.tuned, data, Hardware.of(device))

        rows = []
        for seed in range(self.seeds):
            small, file_bytes = self._made(data, seed, device)
            holds_no_photo = small.settings.get("init") == "blends"
            if seed == 0 and holds_no_photo and file_bytes <= LARGEST_KEPT:
                workspace.attach(".safetensors", small.to_bytes())
            row: Json = {"bytes": file_bytes, "examples": len(small.decode()[1])}
            scoring: Json = {"networks": 1, "seed": seed, "device": device}
            for name in self.backbones:
                row[name] = evaluate(small, data, backbone=_backbone(name), **scoring).mean
            if block:
                row["tuned"] = block.accuracy(small, self.updates, seed)
            rows.append(row)
        return by_name(rows)

    def _made(self, data: Dataset, seed: int, device: str | None) -> tuple[Distilled, int]:
        """The set, and the bytes of its file."""
        per_class = self.per_class
        if self.options:
            options: Json = self.options | {"backbone": _backbone(self.options.get("backbone"))}
            small = distill(data, device=device, seed=seed, **options)
            if self.codec_bytes is None:
                return small, len(small.to_bytes())
            x, y = small.decode()
            chosen = Split((255 * x).round().clamp(0, 255).to(torch.uint8), y)
            data, per_class = dataclasses.replace(data, train=chosen), len(y) // len(data.classes)
        assert self.codec_bytes and per_class
        small = codec_set(data, self.codec_bytes, per_class, seed)
        return small, small.settings["bytes"]

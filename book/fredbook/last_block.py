"""A common way to train on photos: a pretrained ResNet, of which only the last block learns."""

import copy
import math
from typing import Any

import timm
import torch
import torch.nn.functional as F
from torch import nn

from fredlib import Dataset, Distilled
from fredlib.augment import Augmentation
from fredlib.evaluation.probe import viewed
from fredlib.evaluation.scores import Score
from fredlib.problem.backbone import Backbone
from fredlib.runtime.hardware import Hardware
from fredlib.runtime.randomness import derive_seed, seeded, stream

BATCH = 32
BLOCK_LR, HEAD_LR = 3e-4, 3e-3


class LastBlock:
    """Scores sets of one data set in a timm ResNet whose `layer4` and classifier are tuned.

    The earlier layers and all of BatchNorm's statistics stay as they are. So their output is
    computed once, for the test split and for the same augmented views that a probe gets.
    """

    def __init__(self, name: str, data: Dataset, hardware: Hardware) -> None:
        model: Any = timm.create_model(name, pretrained=True, num_classes=0, global_pool="")
        self.block = model.layer4.eval()
        self.inputs = self.block[0].conv1.in_channels
        self.features = model.num_features
        model.layer4 = nn.Identity()
        self.trunk = Backbone(model, data.shape[-1], data.normalisation, hardware)
        self.data = data

    def accuracy(self, small: Distilled, updates: int, seed: int) -> float:
        """The test accuracy after `updates` of AdamW, with a rate that falls as a cosine."""
        trunk, device = self.trunk, self.trunk.device
        x, y = small.decode()
        augment = Augmentation.parse(small.recipe["augment"], x.shape[1:])
        x = trunk.normalisation(x.to(device))
        maps = self._as_maps(viewed(trunk, x, augment, derive_seed(seed, "views")))
        labels = y.to(device).repeat(len(maps) // len(y))

        block = copy.deepcopy(self.block)
        with seeded(derive_seed(seed, "head")):
            head = nn.Linear(self.features, len(small.classes))
        model = nn.Sequential(block, nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
        model.to(device).to(memory_format=torch.channels_last)
        groups = [
            {"params": block.parameters(), "lr": BLOCK_LR},
            {"params": head.parameters(), "lr": HEAD_LR},
        ]
        optimizer = torch.optim.AdamW(groups, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, updates)
        generator = stream(seed, "batches")
        for _ in range(updates):
            rows = torch.randperm(len(maps), generator=generator)[:BATCH]
            optimizer.zero_grad()
            F.cross_entropy(model(maps[rows]), labels[rows]).backward()
            optimizer.step()
            schedule.step()

        with torch.no_grad():
            batches = self._as_maps(trunk.of(self.data.test)).split(BATCH)
            logits = torch.cat([model(batch) for batch in batches])
        return Score.of(logits.cpu(), self.data.test.y).overall

    def _as_maps(self, flat: torch.Tensor) -> torch.Tensor:
        """(N, C H W) as (N, C, H, W), for square images."""
        side = math.isqrt(flat.shape[1] // self.inputs)
        return flat.view(-1, self.inputs, side, side)

"""A frozen, pretrained network, which turns images into features for a linear probe."""

import copy
import functools
import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fredlib.data.dataset import Split
from fredlib.data.normalisation import Normalisation
from fredlib.runtime import progress
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.hardware import Hardware

#: Smaller images are enlarged to this side for a timm model, which has seen none so small.
SMALLEST_SIDE = 112
BATCH = 32
#: What a model raises when its input does not suit it.
_REFUSALS = (RuntimeError, AssertionError, AttributeError, TypeError, ValueError)

#: The features of whole splits, by the split's checksum and the hardware.
Known = dict[tuple[str, Hardware], Tensor]


class Backbone:
    """Features (N, F) of normalised examples, differentiable in them.

    A timm model gets colour images under its own normalisation, and its classifier is left out.
    Any other module gets the examples as they are, and its output is the features.
    """

    def __init__(
        self, model: str | nn.Module, side: int, normalisation: Normalisation, hardware: Hardware
    ) -> None:
        self.device = hardware.torch_device()
        self.normalisation = normalisation.to(self.device)
        self.hardware = hardware
        self.half = isinstance(model, str) and hardware.uses_bfloat16()
        self._known: Known = {}
        if isinstance(model, str):  # a named model's features serve later calls too
            model, self._known = _from_timm(model, max(side, SMALLEST_SIDE))
        self.model: Any = copy.deepcopy(model).to(self.device).eval().requires_grad_(False)
        #: For the sides of an image, those at which a timm model is given it.
        self._input_sides: dict[tuple[int, ...], tuple[int, ...]] = {}

    def __call__(self, x: Tensor) -> Tensor:
        is_timm = hasattr(self.model, "pretrained_cfg")
        try:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.half):
                features = self._timm_features(self._as_photos(x)) if is_timm else self.model(x)
                return features.flatten(1).float()
        except _REFUSALS as error:
            raise FredlibError(
                f"the backbone must map examples of shape {tuple(x.shape[1:])} to one tensor of "
                f"features, but it failed: {_first_line(error)}"
            ) from error

    @torch.no_grad()
    def of(self, split: Split) -> Tensor:
        """The features of every example of a split. They are computed once."""
        key = split.checksum, self.hardware
        if key not in self._known:
            batches = split.x.split(BATCH)
            numbers = progress.steps("features", len(batches))
            found = [self(self.normalisation(batches[n].to(self.device))) for n in numbers]
            self._known[key] = torch.cat(found)
        return self._known[key]

    def _as_photos(self, x: Tensor) -> Tensor:
        """Normalised examples in colour, and at the size and scale that the timm model expects."""
        sides = tuple(x.shape[2:])
        if sides not in self._input_sides:
            self._input_sides[sides] = self._choose_sides(sides)
        black, white = self.normalisation.display_range()
        x = (self.normalisation.invert(x) - black) / (white - black)
        x = F.interpolate(x, self._input_sides[sides], mode="bilinear")
        config = self.model.pretrained_cfg
        own = Normalisation(x.new_tensor(config["mean"]), x.new_tensor(config["std"]))
        return own(x.expand(-1, 3, -1, -1))

    @torch.no_grad()
    def _choose_sides(self, sides: tuple[int, ...]) -> tuple[int, ...]:
        """The first size that the model takes: the images', or else the one it was made for.

        timm does not state every limit on a model's input, so each size is tried on one image.
        """
        config = self.model.pretrained_cfg
        smallest = max(SMALLEST_SIDE, *(config.get("min_input_size") or (0,)))
        enlarged = tuple(round(side * max(1, smallest / min(sides))) for side in sides)
        built_for = getattr(getattr(self.model, "patch_embed", None), "img_size", None)
        trained_on = tuple(config["input_size"][1:])
        if isinstance(built_for, tuple):
            first_choice = built_for
        else:
            first_choice = trained_on if config.get("fixed_input_size") else enlarged
        try:
            self._timm_features(torch.zeros(1, 3, *first_choice, device=self.device))
        except _REFUSALS:
            return trained_on
        return first_choice

    def _timm_features(self, photos: Tensor) -> Tensor:
        """The input of the model's classifier."""
        photos = photos.contiguous(memory_format=torch.channels_last)
        return self.model.forward_head(self.model.forward_features(photos), pre_logits=True)


@functools.lru_cache(2)
def _from_timm(name: str, side: int) -> tuple[nn.Module, Known]:
    """A pretrained model, and a place for its features. A plain ViT is fitted to this side."""
    try:
        import timm
    except ImportError as error:
        raise FredlibError("a named backbone needs timm; pip install 'fredlib[timm]'") from error
    try:
        model: Any = timm.create_model(name, pretrained=True, num_classes=0)
    except Exception as error:  # the hub's client has errors of its own
        raise FredlibError(f"timm cannot load {name!r}: {_first_line(error)}") from error
    is_transformer = isinstance(model, timm.models.VisionTransformer | timm.models.Eva)
    if is_transformer and type(model.patch_embed) is timm.layers.PatchEmbed:
        patch = model.patch_embed.patch_size[0]
        whole_patches = patch * math.ceil(side / patch)
        model.set_input_size(img_size=(whole_patches, whole_patches))
    return model, {}


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__

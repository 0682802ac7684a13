"""Refuses stored tensors that their form cannot have, before any memory goes into decoding them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from fredlib.distilled import forms
from fredlib.header import count_examples
from fredlib.masks import unpack_masks
from fredlib.parameterizations.frequency import planes
from fredlib.parameterizations.haba import hallucinator_shapes
from fredlib.problem import Layout
from fredlib.runtime import limits
from fredlib.runtime.checkpoint import under
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

#: In an expected shape, an axis of any length above zero.
ANY = None


def require(holds: Any, fault: str) -> None:
    """Refuse the file that is being read, for this fault, unless the condition holds."""
    if not holds:
        raise FredlibError(f"it is damaged: {fault}")


def check_tensors(described: Json, layout: Layout, tensors: dict[str, Tensor]) -> None:
    """`described` is a header, or its entry for one part of a merged set."""
    kind = forms.named(described["form"])
    if described["form"] not in _CHECKS:
        _decode_without_memory(described, layout, tensors)
        return
    settings = kind.Settings.from_options(described["form_settings"])
    _CHECKS[described["form"]](_Stored(settings, layout, tensors))
    count = count_examples(described, {name: tensor.shape for name, tensor in tensors.items()})
    limits.check_decoded((count or 0) * math.prod(layout.shape))


@dataclass(frozen=True)
class _Stored:
    settings: Any
    layout: Layout
    tensors: dict[str, Tensor]

    def expect(self, name: str, *shape: int | None, dtype: torch.dtype = torch.float32) -> Tensor:
        """The tensor of this name, which must have this shape and type, and be finite."""
        require(name in self.tensors, f"its tensor {name!r} is missing")
        tensor = self.tensors[name]
        fits = tensor.dim() == len(shape) and all(
            wanted in (ANY, found) for wanted, found in zip(shape, tensor.shape, strict=True)
        )
        require(
            fits and tensor.numel() > 0,
            f"its {name}, of shape {tuple(tensor.shape)}, do not match its classes or examples",
        )
        require(tensor.dtype == dtype, f"its {name} are not {dtype}")
        require(tensor.isfinite().all(), f"its {name} hold NaN or infinity")
        return tensor

    def expect_masks(self, name: str, *rows: int, positions: int, kept: int) -> None:
        """Packed masks over this many positions, each of which keeps this many."""
        packed = self.expect(name, *rows, math.ceil(positions / 8), dtype=torch.uint8)
        counts = unpack_masks(packed, positions).sum(-1)
        require((counts == kept).all(), f"a mask does not keep {kept} frequencies")


def _pixels(stored: _Stored) -> None:
    stored.expect("pixels", ANY, ANY, *stored.layout.shape)  # all classes may share one row


def _frequency(stored: _Stored) -> None:
    classes = stored.layout.classes
    channels, *sides = planes(stored.settings, stored.layout)
    complex_axis = [2] if stored.settings.transform == "dft-complex" else []
    one_image = (channels, ANY, *complex_axis)
    if "codes" in stored.tensors:
        require(stored.settings.bits, "its codes have no bits")
        stored.expect("codes", classes, ANY, ANY, dtype=torch.uint8)
        lows, steps = stored.expect("ranges", 2, classes, 1, *one_image, dtype=torch.float16)
        require((steps >= 0).all(), "a step of its codes is below 0")
        kept = lows.shape[3]
    else:
        kept = stored.expect("coefficients", classes, ANY, *one_image).shape[3]
    stored.expect_masks("masks", classes, positions=math.prod(sides), kept=kept)


def _packed(stored: _Stored) -> None:
    require(stored.expect("step") > 0, "its step is not above 0")
    if "bounds" in stored.tensors:
        low, high = stored.expect("bounds", 2, stored.layout.shape[0])
        require((low <= high).all(), "a lower bound is above its upper bound")


def _pca(stored: _Stored) -> None:
    values = math.prod(stored.layout.shape)
    components = len(stored.expect("basis", ANY, values))
    stored.expect("mean", values)
    stored.expect("coordinates", stored.layout.classes, ANY, components)


def _idc(stored: _Stored) -> None:
    layout = stored.layout
    stored.expect("tiles", layout.classes, ANY, layout.shape[0], *[ANY] * len(layout.sides))


def _haba(stored: _Stored) -> None:
    stored.expect("bases", stored.layout.classes, ANY, *stored.layout.shape)
    for name, shape in hallucinator_shapes(stored.layout).items():
        stored.expect(name, stored.settings.hallucinators, *shape)


def _addressing(stored: _Stored) -> None:
    layout = stored.layout
    if stored.settings.domain == "frequency":
        bases = stored.expect("bases", ANY, layout.shape[0], ANY)
        stored.expect_masks("mask", positions=math.prod(layout.sides), kept=bases.shape[2])
    else:
        bases = stored.expect("bases", ANY, layout.shape[0], *[ANY] * len(layout.sides))
    stored.expect("addresses", layout.classes, ANY, len(bases))
    limits.check_decoded(len(bases) * math.prod(layout.shape))  # the bases are enlarged too


def _rows(stored: _Stored) -> None:
    layout = stored.layout
    count = len(stored.expect("rows", ANY, *layout.shape))
    classes = stored.expect("classes", count, dtype=torch.int32)
    require(classes.min() >= 0 and classes.max() < layout.classes, "a row has an unknown class")
    require((stored.expect("scale", 2, *layout.shape)[1] > 0).all(), "its scale is not above 0")
    if "targets" in stored.tensors:
        require(layout.classes == 1, "it has both classes and targets")
        stored.expect("targets", count)


def _merged(stored: _Stored) -> None:
    layout = stored.layout
    parts = stored.settings.parts
    scales = stored.expect("affine", len(parts), 2, layout.shape[0])[:, 0]
    require((scales > 0).all(), "the scale of a part is not above 0")
    named = {label for part in parts for label in part["classes"]}
    require(named == set(range(layout.classes)), "its parts do not match its classes")
    for number, part in enumerate(parts):
        part_layout = Layout(layout.shape, len(part["classes"]))
        check_tensors(part, part_layout, under(str(number), stored.tensors))


_CHECKS: dict[str, Callable[[_Stored], None]] = {
    "pixels": _pixels,
    "frequency": _frequency,
    "packed": _packed,
    "pca": _pca,
    "idc": _idc,
    "haba": _haba,
    "addressing": _addressing,
    "rows": _rows,
    "merged": _merged,
}


class _WithinLimit(TorchFunctionMode):
    """Refuses any step of a decoding whose result is too large."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if isinstance(result, Tensor):
            limits.check_decoded(result.numel())
        return result


def _decode_without_memory(described: Json, layout: Layout, tensors: dict[str, Tensor]) -> None:
    """A plug-in's shapes are unknown here, so it decodes once on the meta device.

    That allocates nothing, but costs a second of imports, which the built-in forms are spared.
    """
    hollow = {
        name: tensor.to("meta") if tensor.is_floating_point() else tensor
        for name, tensor in tensors.items()
    }
    with _WithinLimit():
        forms.restore(described, layout, hollow).examples()

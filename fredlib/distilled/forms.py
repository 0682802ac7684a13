"""How a header names what is stored, and the form that holds several sets in one file."""

from collections import ChainMap
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from fredlib.parameterizations import PARAMETERIZATIONS, Parameterization
from fredlib.parameterizations.base import StorageSettings
from fredlib.problem import Layout, Problem
from fredlib.runtime.checkpoint import under
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.settings import Json, setting


@dataclass(frozen=True, kw_only=True)
class MergedSettings(StorageSettings):
    """What a merged file says of its parts."""

    parts: list | None = setting(None, "each part's form, its settings, and its classes' numbers")


class Merged(Parameterization[MergedSettings]):
    """Part n has its tensors under `n/`. `affine[n]` takes it to the file's normalisation."""

    Settings = MergedSettings
    equal_classes = False

    def __init__(self, settings: MergedSettings, layout: Layout, stored: dict[str, Tensor]) -> None:
        super().__init__(settings, layout, stored)
        self.parts: list[Parameterization] = []
        #: For each part, the numbers that its classes have in the whole.
        self.labels: list[Tensor] = []
        for number, described in enumerate(settings.parts or []):
            part_layout = Layout(layout.shape, len(described["classes"]))
            self.parts.append(restore(described, part_layout, under(str(number), stored)))
            self.labels.append(torch.tensor(described["classes"], dtype=torch.int64))

    @classmethod
    def start(cls, settings: MergedSettings, problem: Problem) -> Self:
        raise NotImplementedError("only merge makes these")

    def examples(self) -> Tensor:
        return self.decode()[0]

    def decode(self) -> tuple[Tensor, Tensor]:
        over_sides = [1] * len(self.layout.sides)
        affine = self.stored["affine"].reshape(len(self.parts), 2, -1, *over_sides)
        examples = []
        classes = []
        for part, labels, (scale, shift) in zip(self.parts, self.labels, affine, strict=True):
            x, y = part.decode()
            examples.append(x * scale + shift)
            classes.append(labels.to(y.device)[y])
        y, order = torch.cat(classes).sort(stable=True)
        return torch.cat(examples)[order], y

    def in_source_units(self) -> tuple[Tensor, Tensor] | None:
        exact = [found for part in self.parts if (found := part.in_source_units()) is not None]
        if len(exact) < len(self.parts):
            return None
        classes = [labels[y] for labels, (_, y) in zip(self.labels, exact, strict=True)]
        y, order = torch.cat(classes).sort(stable=True)
        return torch.cat([x for x, _ in exact])[order], y

    def step_scales(self) -> dict[str, float]:
        return {}

    def numbers(self) -> int:
        return sum(part.numbers() for part in self.parts)

    def file_format(self) -> int:
        return 3


#: What a file can hold. It follows the methods that are registered later.
FORMS = ChainMap[str, type[Parameterization]](PARAMETERIZATIONS, {"merged": Merged})


def name_of(stored: Parameterization) -> str:
    """The name under which its class is registered."""
    return next(name for name, kind in FORMS.items() if type(stored) is kind)


def named(form: str) -> type[Parameterization]:
    """The class that decodes a file's `form`."""
    if form not in FORMS:
        refusal = unknown("parameterization", form, PARAMETERIZATIONS)
        raise FredlibError(f"it has an {refusal}, or register the plug-in that provides it")
    return FORMS[form]


def describe(stored: Parameterization) -> Json:
    """The `form` and `form_settings` of a header."""
    return {"form": name_of(stored), "form_settings": stored.settings.as_json()}


def restore(header: Json, layout: Layout, tensors: dict[str, Tensor]) -> Parameterization:
    """Undo `describe`."""
    kind = named(header["form"])
    return kind(kind.Settings.from_options(header["form_settings"]), layout, tensors)

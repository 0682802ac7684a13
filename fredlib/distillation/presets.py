"""The paper's own settings: each row of FreD's Table 9 as options of `distill`.

A preset is shorthand. It is expanded before anything else sees the options, so a run has the same
record whether its settings came from a preset or were typed out.
"""

import functools
from dataclasses import dataclass

from fredlib.data import Dataset
from fredlib.data.named.imagenet import SUBSETS
from fredlib.distillation.table9 import Row, load_table9
from fredlib.losses.dc import DCSettings
from fredlib.parameterizations.base import StorageSettings
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.settings import Json, Settings, setting

EXPERTS, REAL_BATCH = 100, 256


@dataclass(frozen=True, kw_only=True)
class PresetChoice(Settings):
    """The option that names a preset."""

    preset: str | None = setting(
        None,
        "a row of the paper's Table 9, such as cifar10-tm-1; paper finds it from the data, loss "
        "and ipc. Other options override it",
    )


@dataclass(frozen=True)
class Preset:
    """One row, with what the table leaves out taken from the official scripts."""

    #: The row as printed.
    printed: Row

    @property
    def name(self) -> str:
        """`<data>-<loss>-<ipc>`."""
        return f"{self.printed.data}-{self.printed.loss}-{self.printed.ipc}"

    @property
    def note(self) -> str:
        """What is wrong with the printed row, if anything. The options are the corrected ones."""
        return self.printed.note

    @property
    def sources(self) -> tuple[str, ...]:
        """The named data sets that the row is for."""
        if self._is_imagenet:
            return tuple(SUBSETS)
        several = {"lsun": ("lsun-10k", "lsun-25k"), "mnist-3d": ("mnist-3d", "mnist-3d-stand-in")}
        return several.get(self.printed.data, (self.printed.data,))

    @property
    def size(self) -> int | None:
        """The side to load images at, if it is not their data set's own."""
        return 256 if self.printed.shape[1] == 256 else None

    @property
    def iterations(self) -> int:
        """The official scripts' count. The appendix says 15,000 for all, which is TM's."""
        if self.printed.loss == "tm":
            return 15_000
        brief = self.printed.loss == "dc" or self._is_imagenet or self.printed.data == "mnist-3d"
        return 1_000 if brief else 20_000

    @property
    def evaluation(self) -> Json:
        """Options of `evaluate`. The official code trains for fewer epochs without augmentation."""
        if self.printed.data == "mnist-3d":
            return {"epochs": 500}
        return {"epochs": 300} if self._is_plain_dc else {}

    def options(self, **given: object) -> Json:
        """The row's options under the `given` ones, without those that the latter make void."""
        row = self.printed.corrected()
        given = {name: value for name, value in given.items() if value is not None}
        options: Json = {"parameterization": "frequency", "loss": row.loss, "ipc": row.ipc}
        if self.size:
            options["size"] = self.size

        def keeps(name: str, value: str) -> bool:
            return given.get(name, value) == value

        if keeps("parameterization", "frequency"):
            options |= {"k": row.k, "transform": "dct-unnormalised", "mask": "variance-few"}
        if keeps("loss", row.loss):
            options |= self._loss_options()
            if "minutes" not in given:
                options["steps"] = self.iterations * self._steps_per_iteration(given)
        # The printed rate is for SGD on unnormalised coefficients under this loss, and suits
        # nothing else. Without it the run uses Adam's default, unless the caller gives a rate.
        scaled_alike = keeps("parameterization", "frequency") and keeps("loss", row.loss)
        if scaled_alike and keeps("transform", "dct-unnormalised") and keeps("optimizer", "sgd"):
            options["lr"] = row.lr_frequency
        if "lr" in options or "lr" in given:
            options["optimizer"] = "sgd"
        return options | given

    @property
    def _is_imagenet(self) -> bool:
        return self.printed.data.startswith("imagenet-subset")

    @property
    def _is_plain_dc(self) -> bool:
        return self.printed.loss == "dc" and not self._is_imagenet  # that script turns DSA on

    def _loss_options(self) -> Json:
        row = self.printed
        options: Json = {"synthetic_batch": row.synthetic_batch} if row.synthetic_batch else {}
        if row.loss != "tm":
            plain = {"augment": "none"} if self._is_plain_dc else {}
            return options | plain | {"real_batch": REAL_BATCH}
        return options | {
            "experts": EXPERTS,
            "unroll": row.synthetic_steps,
            "expert_epochs": row.expert_epochs,
            "max_start": row.max_start_epoch,
            "step_size": row.lr_teacher,
            "step_size_lr": row.lr_step_size,
        }

    def _steps_per_iteration(self, given: Json) -> int:
        """An official iteration of DC is one network, which serves several of our steps."""
        if self.printed.loss != "dc":
            return 1
        ipc = StorageSettings.from_options({"ipc": self.printed.ipc} | given).ipc
        return DCSettings.from_options(given).loops(ipc)[0]


@functools.cache
def presets() -> dict[str, Preset]:
    """All 36, by name, in the table's order."""
    return {preset.name: preset for preset in map(Preset, load_table9())}


def find_preset(data: str, loss: str = "tm", ipc: int = 1, size: int | None = None) -> Preset:
    """The row for a named data set. `size` tells the two resolutions of ImageNet apart."""
    rows = [preset for preset in presets().values() if data in preset.sources]
    for preset in rows:
        side = preset.printed.shape[1]
        if (preset.printed.loss, preset.printed.ipc, side) == (loss, ipc, size or min(side, 128)):
            return preset
    at_size = f" at size={size}" if size else ""
    raise FredlibError(
        f"Table 9 has no row for {data} with loss={loss} and ipc={ipc}{at_size}; name one as the "
        f"preset and override it: {', '.join(row.name for row in rows or presets().values())}"
    )


def chosen_preset(options: Json, data: object = None) -> Preset | None:
    """The row that `options` name. `paper` looks up `data`, a name or a `Dataset`."""
    name = PresetChoice.from_options(options).preset
    if name is None:
        return None
    if name in presets():
        return presets()[name]
    if name != "paper":
        raise unknown("preset", name, ["paper", *presets()])
    if not isinstance(data, str | Dataset):
        raise FredlibError("preset='paper' needs a named data set; else name a row of Table 9")
    cell = {key: options[key] for key in ("loss", "ipc", "size") if options.get(key) is not None}
    if isinstance(data, Dataset) and data.name in SUBSETS:
        cell.setdefault("size", data.shape[1])
    return find_preset(data if isinstance(data, str) else data.name, **cell)


def expand_preset(options: Json, data: object = None) -> Json:
    """`options` with their `preset` written out."""
    preset = chosen_preset(options, data)
    given = {key: value for key, value in options.items() if key != "preset"}
    return given if preset is None else given | preset.options(**given)

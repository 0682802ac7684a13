"""Sorts the flat options of `distill` into each part's settings."""

import csv
import dataclasses
from dataclasses import dataclass

from fredlib.distillation.presets import PresetChoice, expand_preset
from fredlib.losses import LOSSES
from fredlib.losses.base import LossSettings
from fredlib.networks import Architecture
from fredlib.parameterizations import PARAMETERIZATIONS
from fredlib.parameterizations.base import StorageSettings
from fredlib.registry import register_installed
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.settings import Json, Settings, setting

TABLE_DEFAULTS = {"loss": "table"}
#: For a table under any other loss, or under options that the default has no use for. Its rows
#: have no frequencies, and nothing to convolve.
TABLE_AS_PIXELS = {"parameterization": "pixels", "network": "two-layer", "loss": "dm"}
#: Options that choose their own method.
IMPLIES = {
    "bytes": {"parameterization": "packed"},
    "class_bytes": {"parameterization": "packed"},
    "backbone": {"loss": "probe"},
    **{
        name: {"parameterization": "frequency"}
        for name in ("k", "bits", "transform", "mask", "levels", "colour")
    },
}


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """The settings of the loop itself."""

    parameterization: str = setting("frequency", "what is stored", choices=PARAMETERIZATIONS)
    loss: str = setting("everyday", "what is matched", choices=LOSSES)
    steps: int | None = setting(None, "updates; 0 returns the start", at_least=0)
    minutes: float | None = setting(None, "choose the steps to fill this time", above=0)
    seed: int = setting(0, "seed of every random draw", at_least=0)
    optimizer: str = setting(
        "adam",
        "adam: cosine decay to zero; constant-adam: no decay; sgd: no decay, momentum 0.5, as FreD",
        choices=("adam", "constant-adam", "sgd"),
    )
    lr: float | None = setting(None, "learning rate (default: scaled to the method)", above=0)
    augment: str | None = setting(
        None,
        "random changes of the images: dsa, none, or some of colour,crop,cutout,flip,scale,rotate "
        "(default: dsa for 2-D images)",
    )
    zca: bool = setting(False, "whiten the data; the matrix is stored in the file")
    size: int | None = setting(
        None,
        "resize images to this side (default: 32 for large or unequal photos, or 112 with a "
        "backbone; 128 for the ImageNet and LSUN sets)",
        at_least=1,
    )
    classes: str | list | tuple | range | None = setting(
        None, "distil only these: names or numbers, joined by commas or in a list (default: all)"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        names = self.classes
        if names is None:
            return
        if isinstance(names, str):
            names = next(csv.reader([names], skipinitialspace=True))
        if not names:
            raise FredlibError("classes must name at least one class")
        object.__setattr__(self, "classes", list(map(str, names)))


def option_owners() -> dict[str, type[Settings]]:
    """Every settings class that `distill` draws on, by the name of what it configures."""
    register_installed()
    owners: dict[str, type[Settings]] = {
        "preset": PresetChoice,
        "run": RunSettings,
        "network": Architecture,
    }
    owners |= {name: kind.Settings for name, kind in PARAMETERIZATIONS.items()}
    owners |= {name: kind.Settings for name, kind in LOSSES.items()}
    return owners


@dataclass(frozen=True)
class Plan:
    """Everything that decides the result of a run, apart from the data."""

    run: RunSettings
    architecture: Architecture
    storage: StorageSettings
    loss: LossSettings

    @classmethod
    def from_options(cls, options: Json, data: object = None, table: bool = False) -> "Plan":
        """`check_options`, and then `resolve`."""
        check_options(options)
        return cls.resolve(options, data, table)

    @classmethod
    def resolve(cls, options: Json, data: object = None, table: bool = False) -> "Plan":
        """Fill in every default of options that are checked. The first of these to set one wins:

        1. the caller's `options`, where `None` sets nothing;
        2. `TABLE_DEFAULTS`, if the data are a `table`;
        3. the `preset`, whose row `data` (a name or a `Dataset`) picks if it is `"paper"`, and
           then the method that an option `IMPLIES`;
        4. what the loss prefers for the other parts (`Loss.complete`, `Loss.default_steps`);
        5. the default in the option's own settings class.
        """
        options = _given(options)
        if table:
            options = _table_defaults(options) | options
        options = _given(expand_preset(options, data))
        for name, implied in IMPLIES.items():
            if name in options:
                options = implied | options
        options = LOSSES[options.get("loss", RunSettings.loss)].complete(options)
        run = RunSettings.from_options(options)
        _refuse_strays(options, run)
        if run.parameterization == "rows" and run.loss != "table":
            raise FredlibError(f"only the table loss learns rows; {run.loss} needs pixels")
        if run.steps is not None and run.minutes is not None:
            raise FredlibError("give steps or minutes, not both")
        if run.optimizer == "sgd" and run.lr is None:
            raise FredlibError("optimizer='sgd' needs an lr; the default, adam, finds its own")
        if run.steps is None and run.minutes is None:
            run = dataclasses.replace(run, steps=LOSSES[run.loss].default_steps)
        storage = PARAMETERIZATIONS[run.parameterization].Settings.from_options(options)
        loss = LOSSES[run.loss].Settings.from_options(options)
        return cls(run, Architecture.from_options(options), storage, loss)

    def as_json(self) -> Json:
        """The settings, flat. `Plan.from_options` reads them back."""
        parts = (self.run, self.architecture, self.storage, self.loss)
        return {name: value for part in parts for name, value in part.as_json().items()}

    def revisions(self) -> dict[str, int]:
        """The revision of each method that takes part."""
        storage = self.run.parameterization
        loss = self.run.loss
        return {storage: PARAMETERIZATIONS[storage].revision, loss: LOSSES[loss].revision}


def check_options(options: Json) -> None:
    """Refuse an unknown option or an impossible value. This needs no data, so it comes first."""
    owners = option_owners()
    run = RunSettings.from_options(options)
    in_run = _owners_in(run)
    for name, value in options.items():
        takers = _takers(name, owners)
        if not takers:
            raise unknown("option", name, {n for owner in in_run for n in owners[owner].names()})
        for owner in in_run.intersection(takers):
            owners[owner].from_options({name: value})
        # A default may yet choose a method that takes the option, unless that part is named.
        for part, methods in (("parameterization", PARAMETERIZATIONS), ("loss", LOSSES)):
            if value is not None and options.get(part) and methods.keys() >= set(takers):
                _refuse_strays({name: value}, run)


def _table_defaults(options: Json) -> Json:
    if "loss" in options:
        return {} if options["loss"] == "table" else TABLE_AS_PIXELS
    stores_rows = options.get("parameterization", "rows") == "rows"
    asks_for_real_start = "init" in options or "preset" in options
    return TABLE_DEFAULTS if stores_rows and not asks_for_real_start else TABLE_AS_PIXELS


def _given(options: Json) -> Json:
    return {name: value for name, value in options.items() if value is not None}


def _owners_in(run: RunSettings) -> set[str]:
    return {"preset", "run", "network", run.parameterization, run.loss}


def _takers(option: str, owners: dict[str, type[Settings]]) -> list[str]:
    return [owner for owner, settings in owners.items() if option in settings.names()]


def _refuse_strays(options: Json, run: RunSettings) -> None:
    owners = option_owners()
    for name in options:
        takers = _takers(name, owners)
        if _owners_in(run).isdisjoint(takers):
            raise FredlibError(
                f"{name} is a setting of {' and '.join(takers)}, but this run uses "
                f"{run.parameterization} with {run.loss}"
            )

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

#: The rows of a table have no frequencies, and nothing to convolve.
TABLE_DEFAULTS = {"parameterization": "pixels", "network": "two-layer", "loss": "dm"}
#: Options that choose their own method.
IMPLIES = {"bytes": {"parameterization": "packed"}, "backbone": {"loss": "probe"}}


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """The settings of the loop itself."""

    parameterization: str = setting(
        "frequency",
        "what is stored; packed, if portable or compact gets no option of frequency's",
        choices=PARAMETERIZATIONS,
    )
    loss: str = setting("portable", "what is matched; dm for a table", choices=LOSSES)
    steps: int | None = setting(None, "updates; 0 returns the start (default: by loss)", at_least=0)
    minutes: float | None = setting(None, "choose the steps to fill this time", above=0)
    seed: int = setting(0, "seed of every random draw", at_least=0)
    optimizer: str = setting(
        "adam",
        "adam: cosine decay to zero; constant-adam: no decay; sgd: no decay, momentum 0.5, as FreD",
        choices=("adam", "constant-adam", "sgd"),
    )
    lr: float | None = setting(None, "learning rate (default: scaled to the method)", above=0)
    augment: str | None = setting(
        None, "dsa, none, or families such as crop,scale (default: dsa for 2-D images)"
    )
    zca: bool = setting(False, "whiten the data; the matrix is stored in the file")
    size: int | None = setting(None, "resize images to this side (ImageNet, LSUN: 128)", at_least=1)
    classes: str | list | tuple | range | None = setting(
        None, "distil only these: names or numbers, joined by commas or in a list (default: all)"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (chosen := self.classes) is not None:
            names = (
                next(csv.reader([chosen], skipinitialspace=True)) if type(chosen) is str else chosen
            )
            if not names:
                raise FredlibError("classes must name at least one class")
            object.__setattr__(self, "classes", list(map(str, names)))


def option_owners() -> dict[str, type[Settings]]:
    """Every settings class that `distill` draws on, by the name of what it configures."""
    register_installed()
    own: dict[str, type[Settings]] = {n: kind.Settings for n, kind in PARAMETERIZATIONS.items()}
    own |= {name: kind.Settings for name, kind in LOSSES.items()}
    return {"preset": PresetChoice, "run": RunSettings, "network": Architecture, **own}


@dataclass(frozen=True)
class Plan:
    """Everything that decides the result of a run, apart from the data."""

    run: RunSettings
    architecture: Architecture
    storage: StorageSettings
    loss: LossSettings

    @classmethod
    def from_options(cls, options: Json, data: object = None, table: bool = False) -> "Plan":
        """Validate the options and fill in every default. The first of these to set one wins:

        1. the caller's `options`, where `None` sets nothing;
        2. `TABLE_DEFAULTS`, if the data are a `table`, and the method that an option `IMPLIES`;
        3. the `preset`, whose row `data` (a name or a `Dataset`) picks if it is `"paper"`;
        4. what the loss prefers for the other parts (`Loss.complete`, `Loss.default_steps`);
        5. the default in the option's own settings class.
        """
        check_options(options)
        options = _given(expand_preset(with_table_defaults(options) if table else options, data))
        for name in options.keys() & IMPLIES:
            options = IMPLIES[name] | options
        options = LOSSES[options.get("loss", RunSettings.loss)].complete(options)
        run = RunSettings.from_options(options)
        _refuse_strays(options, run)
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
        storage, loss = self.run.parameterization, self.run.loss
        return {storage: PARAMETERIZATIONS[storage].revision, loss: LOSSES[loss].revision}


def check_options(options: Json) -> None:
    """Refuse an unknown option or an impossible value. This needs no data, so it comes first."""
    owners = option_owners()
    run = RunSettings.from_options(options)
    for name, value in options.items():
        takers = [owner for owner, settings in owners.items() if name in settings.names()]
        if not takers:
            raise unknown("option", name, {n for o in _owners_in(run) for n in owners[o].names()})
        for owner in _owners_in(run).intersection(takers):
            owners[owner].from_options({name: value})
        for part, methods in (("parameterization", PARAMETERIZATIONS), ("loss", LOSSES)):
            if value is not None and options.get(part) and methods.keys() >= set(takers):
                _refuse_strays({name: value}, run)  # no default can change a part that is named


def with_table_defaults(options: Json) -> Json:
    """`options`, with `TABLE_DEFAULTS` for those that it leaves unset."""
    return options | TABLE_DEFAULTS | _given(options)


def _given(options: Json) -> Json:
    return {name: value for name, value in options.items() if value is not None}


def _owners_in(run: RunSettings) -> set[str]:
    return {"preset", "run", "network", run.parameterization, run.loss}


def _refuse_strays(options: Json, run: RunSettings) -> None:
    owners = option_owners()
    for name in options:
        takers = [owner for owner, settings in owners.items() if name in settings.names()]
        if _owners_in(run).isdisjoint(takers):
            raise FredlibError(
                f"{name} is a setting of {' and '.join(takers)}, but this run uses "
                f"{run.parameterization} with {run.loss}"
            )

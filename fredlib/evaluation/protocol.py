"""The settings of an evaluation: which model is trained on a set, how, and how many times."""

import dataclasses
import typing
from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

from fredlib.distilled import Distilled
from fredlib.networks import NETWORKS
from fredlib.networks.updates import ADAPTIVE
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.settings import Json, Settings, setting

#: Raise this when results change, so that records made by the old code stop matching.
REVISION = 1
#: name -> (networks, epochs)
PROTOCOLS = {"standard": (5, 1000), "short": (3, 300), "quick": (2, 20)}
#: The everyday models of a table, which `estimators.named_estimator` builds.
ESTIMATORS = ("linear", "neighbours", "forest", "boosting")


@typing.runtime_checkable
class Estimator(typing.Protocol):
    """What marks an object as one of scikit-learn's kind, without importing that library."""

    def fit(self, X: typing.Any, y: typing.Any) -> typing.Any: ...

    def get_params(self) -> Json: ...


ADAPTIVE_LR = 1e-3


@dataclass(frozen=True, kw_only=True)
class Protocol(Settings):
    """How a set is scored. What is left at `None` comes from the protocol's name or the file."""

    protocol: str = setting(
        "standard",
        "standard: 5 networks, 1,000 epochs; short: 3 and 300; quick: 2 and 20",
        choices=PROTOCOLS,
    )
    networks: int | None = setting(None, "how many networks to train", at_least=1)
    epochs: int | None = setting(None, "epochs for each network", at_least=1)
    network: str | nn.Module | Callable | None = setting(
        None,
        "the network to train; from Python also your own nn.Module, or a function that builds one",
        choices=NETWORKS,
    )
    width: int | None = setting(None, "the network's channels per layer", at_least=1)
    depth: int | None = setting(None, "the network's blocks", at_least=1)
    lr: float | None = setting(None, "the network's learning rate", above=0)
    augment: str | None = setting(
        None, "random changes of the images: dsa, dc, none, or families such as crop,scale"
    )
    seed: int = setting(0, "seed of the networks and their batches", at_least=0)
    model: str | Estimator | None = setting(
        None,
        "gp scores the set's own kernel model; the rest are scikit-learn's, and from Python any of "
        "its estimators will do (default: network)",
        choices=("network", "gp", *ESTIMATORS),
    )
    optimizer: str | None = setting(
        None,
        "sgd: the papers' schedule; the others keep a constant rate, by default 0.001",
        choices=("sgd", *ADAPTIVE),
    )
    batch: int | None = setting(None, "examples per update (default: 256)", at_least=2)
    keep_weights: bool | None = setting(
        None, "train your own module from the weights it has (the default), or draw new ones"
    )
    backbone: str | nn.Module | None = setting(
        None, "fit a linear probe on this frozen timm model; from Python also your own nn.Module"
    )
    recipe: str | None = setting(
        None,
        "for an imported set: train as its own code does (the default, if it was imported with "
        "one), or by the standard protocol on hard labels",
        choices=("own", "standard"),
    )
    labels: str | None = setting(
        None,
        "for fitted labels: cross-entropy on soft (the default) or hard ones, or squared error on "
        "the means",
        choices=("soft", "hard", "means"),
    )

    @classmethod
    def resolve(cls, options: Json) -> "Protocol":
        """Validate `options`, and fill in the counts that the protocol's name implies."""
        for name in options:
            if name not in cls.names():
                raise unknown("option", name, cls.names())
        given = cls.from_options(options)
        if given.backbone is not None and given.network is not None:
            raise FredlibError("give network or backbone, not both")
        if given.names_estimator:
            for name in sorted(options.keys() - {"protocol", "networks", "seed", "model"}):
                if options[name] is not None:
                    raise FredlibError(f"{name} applies to networks, not to scikit-learn's models")
        if given.keep_weights is None and callable(given.network):
            given = dataclasses.replace(given, keep_weights=True)
        networks, epochs = PROTOCOLS[given.protocol]
        return dataclasses.replace(
            given, networks=given.networks or networks, epochs=given.epochs or epochs
        )

    @property
    def names_estimator(self) -> bool:
        """Whether `model` is one of scikit-learn's, or the name of one."""
        return self.model not in (None, "network", "gp")

    @property
    def builds_networks(self) -> bool:
        """Whether `network` is a function that returns a new module on each call."""
        return callable(self.network) and not isinstance(self.network, nn.Module)

    def as_json(self) -> Json:
        """The fields that are not `None`. A module is described, and a function is named."""
        fields = super().as_json()
        if self.builds_networks:
            name = getattr(self.network, "__name__", type(self.network).__name__)
            fields["network"] = f"function:{name}"
        if isinstance(self.model, Estimator):
            fields["model"] = str(self.model)
        return fields

    def recipe_for(self, distilled: Distilled) -> Json:
        """The file's recipe under these overrides. Another network starts from its own sizes."""
        recipe = dict(distilled.recipe)
        if self.network is not None:
            recipe.update(width=None, depth=None)
        elif recipe["network"].startswith("module:"):
            raise FredlibError(
                f"this set was distilled with your own network ({recipe['network']}), which a file "
                "cannot hold; pass it again as network=..., or name one such as convnet"
            )
        if self.optimizer in ADAPTIVE and recipe.get("optimizer") not in ADAPTIVE:
            recipe["lr"] = ADAPTIVE_LR  # the file's own rate is one for SGD
        names = ("network", "width", "depth", "lr", "augment", "optimizer", "labels")
        given = {name: getattr(self, name) for name in names}
        return recipe | {name: value for name, value in given.items() if value is not None}

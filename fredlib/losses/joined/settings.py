"""The settings of our loss, and each preset's defaults for them."""

from dataclasses import dataclass

from fredlib.losses.base import LossSettings
from fredlib.runtime.settings import setting


@dataclass(frozen=True, kw_only=True)
class JoinedSettings(LossSettings):
    """The batches, and how the last layer is fitted to the set's labels."""

    real_batch: int = setting(400, "real examples per step", at_least=1)
    fit_steps: int = setting(50, "steps of the softmax fit", at_least=1)
    ridge: float | None = setting(
        None,
        "fit by ridge regression instead, with this share of the kernel's mean diagonal",
        at_least=1e-12,
    )
    kernel_width: int = setting(32, "most channels of a ConvNet that serves as kernel", at_least=1)
    class_batch: int | None = setting(
        None, "classes drawn for each step (default: all of up to 200, else 100)", at_least=2
    )
    augmented: str = setting(
        "both",
        "what the kernel sees augmented; both get one transform",
        choices=("both", "set", "neither"),
    )


@dataclass(frozen=True, kw_only=True)
class GPSettings(JoinedSettings):
    """Those of every preset, and the pool of networks that train on the set."""

    pool: int = setting(2, "networks in the pool", at_least=1)
    lifetime: int = setting(300, "updates before a network of the pool is replaced", at_least=1)


@dataclass(frozen=True, kw_only=True)
class PortableSettings(GPSettings):
    """Those of `gp`, and the weights of the two terms that keep the set like real data."""

    real_batch: int = setting(200, "real examples per step", at_least=1)
    lifetime: int = setting(100, "updates before a network of the pool is replaced", at_least=1)
    statistics: float = setting(20.0, "weight of each layer's mean and variance", at_least=0)
    centres: float = setting(5.0, "weight of each class's mean feature", at_least=0)


@dataclass(frozen=True, kw_only=True)
class CompactSettings(GPSettings):
    """Those of `gp`, the teacher's training, and the weights of the two added terms."""

    last_width: int = setting(128, "most channels of the kernel's last block", at_least=1)
    teacher_steps: int = setting(
        1500, "most updates of the teacher; with 0, the pool of gp is the kernel", at_least=0
    )
    centres: float = setting(8.0, "weight of each class's mean feature", at_least=0)
    confidence: float = setting(0.0, "weight of the blend's cross-entropy on the set", at_least=0)

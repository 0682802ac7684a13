"""The settings of our loss, and each preset's defaults for them."""

from dataclasses import dataclass

from fredlib.losses.base import LossSettings
from fredlib.runtime.settings import setting


@dataclass(frozen=True, kw_only=True)
class JoinedSettings(LossSettings):
    """The size of the kernel, and what it sees."""

    kernel_width: int = setting(32, "most channels of a ConvNet that serves as kernel", at_least=1)
    class_batch: int | None = setting(
        None,
        "classes drawn for each step (default: all of up to 200, else 100; 10 for everyday)",
        at_least=2,
    )
    augmented: str = setting(
        "both",
        "what the kernel sees augmented; both get one transform",
        choices=("both", "set", "neither"),
    )


@dataclass(frozen=True, kw_only=True)
class GPSettings(JoinedSettings):
    """How the last layer is fitted to the set's labels, and the pool that trains on the set."""

    real_batch: int | None = setting(400, "real examples per step", at_least=1)
    fit_steps: int = setting(50, "steps of the softmax fit", at_least=1)
    ridge: float | None = setting(
        None,
        "fit by ridge regression instead, with this share of the kernel's mean diagonal",
        at_least=1e-12,
    )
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

    real_batch: int | None = setting(
        None, "real examples per step (default: 2,000, or down to 400 above 32 pixels)", at_least=1
    )
    last_width: int = setting(128, "most channels of the kernel's last block", at_least=1)
    teacher_steps: int = setting(
        8000,
        "most updates of the teacher, fewer in a short run; with 0, the pool of gp is the kernel",
        at_least=0,
    )
    centres: float = setting(24.0, "weight of each class's mean feature", at_least=0)
    confidence: float = setting(0.5, "weight of the blend's cross-entropy on the set", at_least=0)


@dataclass(frozen=True, kw_only=True)
class EverydaySettings(JoinedSettings):
    """The teachers' training, and the weights of the terms."""

    real_batch: int | None = setting(
        None, "real examples per class and step (default: 30, fewer above 32 pixels)", at_least=1
    )
    last_width: int = setting(128, "most channels of the kernel's last block", at_least=1)
    teacher_steps: int = setting(
        1000, "most updates of each teacher; fewer in a short run", at_least=1
    )
    centres: float = setting(24.0, "weight of each class's mean feature", at_least=0)
    spreads: float = setting(24.0, "weight of each feature's deviation in a class", at_least=0)
    statistics: float = setting(20.0, "weight of each layer's mean and variance", at_least=0)
    confidence: float = setting(0.5, "weight of the blend's cross-entropy on the set", at_least=0)
    shares: float | None = setting(
        None,
        "weight of a fit that favours large classes (default: 1 if classes are unequal, else 0)",
        at_least=0,
    )

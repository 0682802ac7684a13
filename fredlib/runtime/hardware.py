"""Where and in which precision a computation runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import torch

from fredlib.runtime.errors import FredlibError, first_sentence
from fredlib.runtime.settings import Settings, setting

_default_device: ContextVar[str | None] = ContextVar("default_device", default=None)


@dataclass(frozen=True, kw_only=True)
class Hardware(Settings):
    """How to compute. These change speed and precision, never the experiment."""

    device: str = setting(
        "auto", "where to compute: cpu, cuda, cuda:1, ...; auto takes a CUDA GPU if there is one"
    )
    engine: str = setting(
        "fast",
        "fast: fused layers, bfloat16 where it is quicker, CUDA graphs; "
        "float32: fused layers only; plain: stock layers on whole float32 batches",
        choices=("fast", "float32", "plain"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.device == "auto":
            object.__setattr__(self, "device", _automatic_device())

    @classmethod
    def of(cls, device: str | torch.device | None, engine: str | None = None) -> "Hardware":
        """Accept a `torch.device` as well as its name."""
        name = None if device is None else str(device)
        return cls.from_options({"device": name, "engine": engine})

    def torch_device(self) -> torch.device:
        """The device, after checking that this machine has it."""
        if self.device.startswith("mps"):
            raise FredlibError("Apple's MPS lacks float64, which fredlib needs; use device='cpu'")
        try:
            return torch.empty(0, device=self.device).device
        except (RuntimeError, AssertionError, ImportError) as error:
            reason = first_sentence(error)
            raise FredlibError(f"device {self.device!r} is not available: {reason}") from error

    def uses_bfloat16(self) -> bool:
        """Whether convolutions may run in bfloat16."""
        return self.engine == "fast" and has_bfloat16(self.torch_device())


@contextmanager
def default_device(device: str | torch.device | None) -> Iterator[None]:
    """Within this block, `device="auto"` means this device."""
    token = _default_device.set(Hardware.of(device).device)
    try:
        yield
    finally:
        _default_device.reset(token)


def _automatic_device() -> str:
    chosen = _default_device.get() or os.environ.get("FREDLIB_DEVICE")
    if chosen:
        return chosen
    return "cuda" if torch.cuda.is_available() else "cpu"


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 natively. Emulating it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx512_bf16_supported()
    )

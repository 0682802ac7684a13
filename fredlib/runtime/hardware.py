"""Where and in which precision a computation runs."""

from dataclasses import dataclass

import torch

from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class Hardware(Settings):
    """How to compute. These change speed and rounding, never the experiment."""

    device: str = setting("cpu", "where to compute: cpu, cuda, cuda:1, ...")
    engine: str = setting(
        "fast",
        "fast: fused layers, bfloat16 where the device has it; float32: fused layers only; "
        "plain: stock layers on whole float32 batches",
        choices=("fast", "float32", "plain"),
    )

    @classmethod
    def of(cls, device: str | torch.device | None, engine: str | None = None) -> "Hardware":
        """Accept a `torch.device` as well as its name."""
        return cls.from_options({"device": device and str(device), "engine": engine})

    def torch_device(self) -> torch.device:
        """The device, after checking that this machine has it."""
        try:
            return torch.empty(0, device=self.device).device
        except (RuntimeError, AssertionError, ImportError) as error:
            reason = str(error).splitlines()[0].split(". ")[0]
            raise FredlibError(f"device {self.device!r} is not available: {reason}") from error

    def uses_bfloat16(self) -> bool:
        """Whether convolutions run in bfloat16."""
        return self.engine == "fast" and has_bfloat16(self.torch_device())


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 natively. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx512_bf16_supported()
    )

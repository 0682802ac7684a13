"""What a record says about the code and the machine that made it."""

import os
import platform
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import torch

from fredlib.runtime.hardware import Hardware, has_bfloat16
from fredlib.runtime.settings import Json
from fredlib.runtime.version import __version__


def checkout() -> Path | None:
    """The book's folder, if fredlib is installed from there in editable form."""
    root = Path(__file__).resolve().parents[3]
    return root if (root / "_toc.yml").exists() else None


def _commit() -> str | None:
    if named := os.environ.get("FREDLIB_COMMIT"):  # a copy on a cluster may have no history
        return named
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    if (root := checkout()) is None:
        return None
    try:
        return subprocess.check_output(
            describe, cwd=root, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def _processor(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    name = named[1] if named else platform.machine()
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"


def provenance(device: str | None) -> Json:
    """Commit, versions, hardware and date."""
    where = Hardware.of(device).torch_device()
    return {
        "commit": _commit(),
        "date": datetime.now(UTC).date().isoformat(),
        "versions": {
            "fredlib": __version__,
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "numpy": np.__version__,
        },
        "hardware": {
            "processor": _processor(where),
            "threads": torch.get_num_threads(),
            "bfloat16": has_bfloat16(where),
        },
    }

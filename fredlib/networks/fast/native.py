"""Builds and calls the C++ kernels. They include no PyTorch header, so that takes seconds."""

import ctypes
import functools
import hashlib
import logging
import os
import platform
import shlex
import subprocess
from pathlib import Path

import torch
from torch import Tensor

from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import replacing

LANES = 32
SOURCES = sorted(Path(__file__).parent.glob("*.cpp"))

# Named instruction sets, not -march=native: the nodes of a cluster share one cache folder.
_FLAGS = ["-O3", "-std=c++17", "-shared", "-fPIC", "-fopenmp-simd", "-fno-trapping-math"]
_VECTOR_FLAGS = {
    "AVX512": ["-march=skylake-avx512", "-mprefer-vector-width=512"],
    "AVX2": ["-march=haswell"],
}

logger = logging.getLogger(__name__)


class _Job(ctypes.Structure):
    _fields_ = (
        ("sizes", ctypes.c_int64 * 5),
        ("window", ctypes.c_void_p),
        ("arrays", ctypes.c_void_p * 11),
    )


def compile_kernel(target: Path) -> None:
    """Compile the kernels with `$CXX` (default `c++`)."""
    vector_flags = _VECTOR_FLAGS.get(torch.backends.cpu.get_cpu_capability(), [])
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    with replacing(target) as temporary:
        command = [*compiler, *_FLAGS, *vector_flags, *map(str, SOURCES), "-o", str(temporary)]
        subprocess.run(command, check=True, capture_output=True)


@functools.cache
def library() -> ctypes.CDLL | None:
    """The compiled kernels, or `None`, with one notice, if they cannot be built."""
    build: list[object] = [source.read_bytes() for source in SOURCES]
    build += [_FLAGS, _VECTOR_FLAGS, torch.backends.cpu.get_cpu_capability()]
    build += [platform.system(), platform.machine(), os.environ.get("CXX", "")]
    cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "fredlib-kernels"
    target = cache / f"block-{hashlib.sha256(repr(build).encode()).hexdigest()[:12]}.so"
    try:
        if not target.exists():
            compile_kernel(target)
        return ctypes.CDLL(str(target))
    except (FredlibError, OSError, subprocess.CalledProcessError):
        logger.warning(
            "fredlib could not build its kernels, so it runs eagerly, which is slower. "
            "It needs a C++ compiler (c++, or $CXX) and a writable cache folder."
        )
        return None


def run(order: int, window: Tensor, area: int, cells: int, *arrays: Tensor) -> None:
    """Run derivative `order` of the block on `arrays`, in the order that `block.cpp` gives."""
    kernel = library()
    assert kernel is not None
    assert all(array.is_cpu and array.is_contiguous() for array in arrays)
    z = arrays[0]
    sizes = (len(z), len(window), z.shape[-1], cells, area)
    job = _Job(sizes, window.data_ptr(), tuple(array.data_ptr() for array in arrays))
    kernel.norm_relu_pool(ctypes.byref(job), order, z.element_size())

"""Builds and calls the C++ kernels. They include no PyTorch header, so that takes seconds."""

import ctypes
import functools
import hashlib
import logging
import os
import platform
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import replacing, write_bytes

LANES = 32
SOURCES = sorted(Path(__file__).parent.glob("*.cpp"))
HEADERS = sorted(Path(__file__).parent.glob("*.h"))

# Named instruction sets, not -march=native: the nodes of a cluster share one cache folder.
_FLAGS = ["-O3", "-std=c++17", "-shared", "-fPIC", "-fopenmp-simd", "-fno-trapping-math"]
_VECTOR_FLAGS = {
    "AVX512": ["-march=skylake-avx512", "-mprefer-vector-width=512"],
    "AVX2": ["-march=haswell"],
}

logger = logging.getLogger(__name__)


class _Job(ctypes.Structure):
    _fields_ = (
        ("sizes", ctypes.c_int64 * 6),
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
    # The library's name changes with all that its build depends on.
    build: list[object] = [path.read_bytes() for path in (*SOURCES, *HEADERS)]
    build += [_FLAGS, _VECTOR_FLAGS, torch.backends.cpu.get_cpu_capability()]
    build += [platform.system(), platform.machine(), os.environ.get("CXX", "")]
    target = _cache_folder() / f"block-{hashlib.sha256(repr(build).encode()).hexdigest()[:12]}.so"
    try:
        # Loading a library that is cut short kills the process, so its digest is kept beside it.
        digest = target.with_suffix(".sha256")
        if not (target.exists() and digest.exists() and digest.read_bytes() == _digest(target)):
            compile_kernel(target)
            write_bytes(digest, _digest(target))
        return ctypes.CDLL(str(target))
    except (FredlibError, OSError, subprocess.CalledProcessError):
        logger.warning(
            "fredlib could not build its kernels, so it runs eagerly, which is slower. "
            "It needs a C++ compiler (c++, or $CXX) and a writable cache folder."
        )
        return None


def _cache_folder() -> Path:
    """By the XDG standard, an empty or relative `XDG_CACHE_HOME` counts as unset."""
    named = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (named if named.is_absolute() else Path("~/.cache").expanduser()) / "fredlib-kernels"


def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def run(
    order: int, window: Tensor, area: int, cells: int, *arrays: Tensor, rectify: bool = True
) -> None:
    """Run derivative `order` of the block on `arrays`, in the order that `block.cpp` gives."""
    z = arrays[0]
    sizes = (len(z), len(window), z.shape[-1], cells, area, rectify)
    call("norm_relu_pool", sizes, window, arrays, order, z.element_size())


def call(
    name: str, sizes: tuple[int, ...], window: Tensor, arrays: Sequence[Tensor | None], *more: int
) -> None:
    """Call a function of `block.cpp` with the `Job` that these make."""
    assert all(each is None or (each.is_cpu and each.is_contiguous()) for each in arrays)
    addresses = tuple(None if each is None else each.data_ptr() for each in arrays)
    getattr(library(), name)(ctypes.byref(_Job(sizes, window.data_ptr(), addresses)), *more)

"""Writing files whole or not at all, and safetensors files with a JSON header."""

import filecmp
import json
import os
import pickle
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.settings import Json

PathLike = str | os.PathLike[str]
NUMPY_SCALARS = ("numpy.dtype", "numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block has succeeded.

    A link is followed, and the old file's permissions are kept.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    temporary = target.parent / f".{uuid.uuid4().hex}.partial"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if target.is_file():
                temporary.touch(0o600)
                shutil.copymode(target, temporary)
            elif target.exists():
                raise FredlibError(f"cannot write {path}: it is a folder, a pipe or a device")
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise FredlibError(f"cannot write {path}: {error.strerror or error}") from error


def already_exists(path: PathLike) -> FredlibError:
    """The refusal to replace a user's file unasked."""
    return FredlibError(f"{path} exists; choose another name, or allow it with overwrite")


@contextmanager
def creating(path: PathLike, overwrite: bool) -> Iterator[Path]:
    """`replacing`, but other content that is already at `path` stays, unless `overwrite`."""
    path = Path(path).expanduser()
    with replacing(path) as temporary:
        yield temporary
        if not overwrite and path.exists() and not filecmp.cmp(path, temporary, False):
            raise already_exists(path)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """`replacing` for a folder. The old one is deleted only once the new one is in its place."""
    target = path.resolve()
    if Path.cwd().is_relative_to(target):
        raise FredlibError(f"cannot replace {target} while working in it; name a new folder")
    new, old = (target.with_name(f".{uuid.uuid4().hex}.{end}") for end in ("partial", "old"))
    try:
        new.mkdir(parents=True)
        if target.exists():
            shutil.copymode(target, new)
        yield new
        if target.exists():
            target.rename(old)
        new.rename(target)
    except OSError as error:
        raise FredlibError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if old.exists() and not target.exists():  # after a failure or Ctrl-C between the renames
            old.rename(target)
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write atomically."""
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_json(path: PathLike, content: object) -> None:
    """Write indented JSON atomically."""
    write_bytes(path, (json.dumps(content, indent=1, allow_nan=False) + "\n").encode())


def pack_tensors(kind: str, header: Json, tensors: dict[str, Tensor]) -> bytes:
    """A safetensors file whose metadata holds `header`, as JSON, under the key `kind`."""
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return safetensors.torch.save(plain, {kind: json.dumps(header, separators=(",", ":"))})


@contextmanager
def open_tensors(path: PathLike, kind: str) -> Iterator[tuple[Json, safetensors.safe_open]]:
    """Open a file made by `pack_tensors`: its header, and a handle that reads tensors on demand."""
    path, state = Path(path).expanduser(), f"cut short or not a {kind} file"
    # It is opened here first, since safetensors calls any file that it cannot open missing.
    with reading(path, state), path.open("rb"), safetensors.safe_open(str(path), "pt") as file:
        metadata = file.metadata() or {}
        if kind not in metadata:
            raise FredlibError(f"{path} is a safetensors file, but it has no {kind!r} header")
        yield json.loads(metadata[kind]), file


def read_tensors(path: PathLike, kind: str) -> tuple[Json, dict[str, Tensor]]:
    """The header and all tensors of a file made by `pack_tensors`."""
    with open_tensors(path, kind) as (header, file):
        names = file.keys()
        return header, {name: file.get_tensor(name).clone() for name in names}


def check_archive(path: Path) -> None:
    """Refuse a zip file, as workbooks and `.pt` files are, that would unpack to too much."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        limits.check(size, limits.ARCHIVE_BYTES, f"{path} unpacks to {{}} bytes")


class _Skipped:
    """Stands in for the NumPy scalars that result files hold as accuracies, and builds nothing."""

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...


def read_pt(path: Path) -> object:
    """Tensors, numbers and containers of them from a `torch.save` file. It runs no code."""
    check_archive(path)
    skipped = torch.serialization.safe_globals([(_Skipped, name) for name in NUMPY_SCALARS])
    with reading(path), path.open("rb") as file, skipped, suppress(pickle.UnpicklingError):
        return torch.load(file, map_location="cpu", weights_only=True)
    raise FredlibError(f"{path} is damaged, or has more than lists of tensors and could run code")

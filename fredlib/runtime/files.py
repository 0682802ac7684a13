"""Writes files whole or not at all, and reads and writes tensors without running any code."""

import filecmp
import json
import os
import pickle
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from fredlib.runtime import limits
from fredlib.runtime.container import CRC, PathLike, check_crc, fill_in_crc, open_tensors
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.settings import Json

NUMPY_SCALARS = ("numpy.dtype", "numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar")


def already_exists(path: PathLike) -> FredlibError:
    """The refusal to replace a user's file unasked."""
    return FredlibError(f"{path} exists; choose another name, or allow it with overwrite")


@contextmanager
def creating(path: PathLike, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` once the block has succeeded.

    Without `overwrite`, other content that is at `path` by then stays, and is refused. Of two
    writers, therefore, only one succeeds. A link is followed, and an old file's permissions are
    kept.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    temporary = _hidden_beside(target, "partial")
    with _writing(path):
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
            if overwrite:
                temporary.replace(target)
            elif not _move_to_free_name(temporary, target):
                is_same = filecmp.cmp(target, temporary, shallow=False)
                if not is_same:
                    raise already_exists(path)
        finally:
            temporary.unlink(missing_ok=True)


def replacing(path: PathLike) -> AbstractContextManager[Path]:
    """`creating`, in place of whatever file is there."""
    return creating(path, overwrite=True)


def _move_to_free_name(source: Path, target: Path) -> bool:
    """Move the file unless `target` exists, and say whether it was moved.

    Only one process can create the name, which reserves it. A hard link would do that in one step,
    but memory sticks and mounted cloud drives have none.
    """
    try:
        target.touch(exist_ok=False)
    except FileExistsError:
        return False
    try:
        source.replace(target)
    finally:
        if source.exists():  # the move failed, so the name is given back
            target.unlink()
    return True


@contextmanager
def replacing_folder(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """`creating` for a folder. The old one is deleted only once the new one is in its place.

    Without `overwrite`, only an empty folder is replaced.
    """
    target = path.resolve()
    if Path.cwd().is_relative_to(target):
        raise FredlibError(f"cannot replace {target} while working in it; name a new folder")
    new = _hidden_beside(target, "partial")
    old = _hidden_beside(target, "old")
    with _writing(path):
        try:
            new.mkdir(parents=True)
            if target.exists():
                shutil.copymode(target, new)
            yield new
            if overwrite and target.exists():
                target.rename(old)
            _rename_folder(new, target)
        finally:
            if old.exists() and not target.exists():  # a failure or Ctrl-C between the renames
                old.rename(target)
            shutil.rmtree(new, ignore_errors=True)
            shutil.rmtree(old, ignore_errors=True)


def _rename_folder(source: Path, target: Path) -> None:
    """Neither call can remove a file, so whatever another writer has put at `target` stays."""
    try:
        with suppress(FileNotFoundError):
            target.rmdir()
        source.rename(target)
    except OSError as error:
        if target.exists():
            raise already_exists(target) from error
        raise


def _hidden_beside(path: Path, ending: str) -> Path:
    return path.parent / f".{uuid.uuid4().hex}.{ending}"


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FredlibError(f"cannot write {path}: {error.strerror or error}") from error


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write atomically."""
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_json(path: PathLike, content: object) -> None:
    """Write indented JSON atomically."""
    write_bytes(path, (json.dumps(content, indent=1, allow_nan=False) + "\n").encode())


def pack_tensors(kind: str, header: Json, tensors: dict[str, Tensor]) -> bytes:
    """A safetensors file whose metadata holds `header`, as JSON, under the key `kind`.

    A header that went through `with_crc` gets the file's checksum.
    """
    # safetensors refuses tensors that share memory, hence the copies.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    metadata = {kind: json.dumps(header, separators=(",", ":"))}
    content = safetensors.torch.save(copies, metadata)
    return fill_in_crc(content) if CRC in header else content


def read_tensors(path: PathLike, kind: str) -> tuple[Json, dict[str, Tensor]]:
    """The header and all tensors of a file made by `pack_tensors`, after checking any checksum."""
    with open_tensors(path, kind) as (header, file):
        check_crc(path, header)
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
    stand_ins: list = [(_Skipped, name) for name in NUMPY_SCALARS]
    with reading(path), path.open("rb") as file, torch.serialization.safe_globals(stand_ins):
        try:
            return torch.load(file, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError:
            # PyTorch's own message advises loading the file unsafely, so it is not passed on.
            raise FredlibError(
                f"{path} is damaged, or has more than lists of tensors and could run code"
            ) from None

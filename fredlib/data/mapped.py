"""Arrays that stay on disk, so that a set may be larger than memory."""

import math
import struct
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fredlib.runtime import limits
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import replacing
from fredlib.runtime.settings import Json, fingerprint

#: From this size on, 8-bit examples are mapped rather than read or copied.
LARGE_BYTES = 2**30
_ZIP_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field


def as_tensor(array: np.ndarray) -> Tensor:
    """A tensor on the array's memory. A mapped file is read-only, and so is its tensor."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(array)


def concatenate(batches: Iterable[Tensor], shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """`torch.cat`, but a large 8-bit result lives in a temporary file."""
    if dtype == torch.uint8 and math.prod(shape) >= LARGE_BYTES:
        try:  # written, not mapped for writing: a full disk would then kill the process
            with tempfile.TemporaryFile() as file:
                for batch in batches:
                    file.write(batch.to(dtype).contiguous().numpy().data)
                file.flush()
                return torch.from_numpy(np.memmap(file, np.uint8, "r+", shape=tuple(shape)))
        except OSError as error:
            raise FredlibError(
                f"cannot write {math.prod(shape):,} bytes to a temporary file: {error.strerror}; "
                "TMPDIR names another folder"
            ) from error
    result = torch.empty(*shape, dtype=dtype)
    filled = 0
    for batch in batches:
        result[filled : filled + len(batch)] = batch
        filled += len(batch)
    return result


def packed(
    root: Path, name: str, identity: Json, shape: Sequence[int], images: Iterable[np.ndarray]
) -> Tensor:
    """uint8 (N, C, H, W), mapped from `root/packed/`. `images` (H, W, C) are read the first time.

    `identity` is whatever the images depend on; a change in it makes a new file.
    """
    path = root / "packed" / f"{name}-{fingerprint({'shape': list(shape), **identity})}.npy"
    with suppress(FileNotFoundError, ValueError, EOFError):  # a file that was cut is made again
        return as_tensor(np.load(path, mmap_mode="r"))
    header = {"descr": "|u1", "fortran_order": False, "shape": tuple(shape)}
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for image in images:
            file.write(np.moveaxis(image, -1, 0).tobytes())
    return as_tensor(np.load(path, mmap_mode="r"))


class MappedNpz(Mapping[str, Any]):
    """The arrays of an open `.npz`. Large uint8 ones are mapped if they are not compressed."""

    def __init__(self, path: Path, arrays: Any) -> None:
        self.path = path
        self.arrays = arrays

    def __len__(self) -> int:
        return len(self.arrays.files)

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays.files)

    def __contains__(self, key: object) -> bool:
        return key in self.arrays.files

    def __getitem__(self, key: str) -> Any:
        entry = self.arrays.zip.NameToInfo.get(f"{key}.npy") or self.arrays.zip.getinfo(key)
        with self.arrays.zip.open(entry) as member:
            if np.lib.format.read_magic(member) == (1, 0):
                shape, fortran, dtype = np.lib.format.read_array_header_1_0(member)
            else:
                shape, fortran, dtype = np.lib.format.read_array_header_2_0(member)
            header_bytes = member.tell()
        size = math.prod(shape) * dtype.itemsize
        if size > entry.file_size and not dtype.hasobject:
            raise ValueError(f"{key} is cut short of its shape {shape}")
        limits.check_example(shape[1:])
        is_uncompressed = entry.compress_type == zipfile.ZIP_STORED
        if is_uncompressed and size >= LARGE_BYTES and dtype == np.uint8 and not fortran:
            return np.memmap(self.path, dtype, "r", self._start_of(entry) + header_bytes, shape)
        cure = "save it as uint8 with np.savez, which is mapped instead"
        limits.check(size, limits.ARRAY_BYTES, f"{key} in {self.path} unpacks to {{}} bytes", cure)
        return self.arrays[key]

    def _start_of(self, entry: zipfile.ZipInfo) -> int:
        """Where in the archive an entry's content begins."""
        with self.path.open("rb") as file:
            file.seek(entry.header_offset)
            name_bytes, extra_bytes = _ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))
            return file.tell() + name_bytes + extra_bytes

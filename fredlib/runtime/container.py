"""Opens safetensors files that have a JSON header, and checks their CRC. It needs no PyTorch.

A header whose first field is `crc` protects its file. The field holds the CRC-32 of the whole file
as eight hexadecimal digits, computed with those digits set to zero.
"""

import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors

from fredlib.runtime.errors import FredlibError, reading

PathLike = str | os.PathLike[str]

CRC = "crc"
_NO_CRC = "00000000"
# The header is JSON inside a JSON string, so its quotation marks are escaped.
_CRC_DIGITS = re.compile(rb'\{\\"crc\\":\\"([0-9a-f]{8})\\"')


def with_crc(header: dict[str, Any]) -> dict[str, Any]:
    """The header with room for a CRC, which `pack_tensors` fills in."""
    return {CRC: _NO_CRC} | header


def fill_in_crc(content: bytes) -> bytes:
    """The file's content with the right digits in its `crc` field, if it has one."""
    found = _CRC_DIGITS.search(content, endpos=8 + int.from_bytes(content[:8], "little"))
    if found is None:
        return content
    before = content[: found.start(1)]
    after = memoryview(content)[found.end(1) :]
    crc = zlib.crc32(after, zlib.crc32(before + _NO_CRC.encode()))
    return b"".join([before, f"{crc:08x}".encode(), after])


def check_crc(path: PathLike, header: dict[str, Any]) -> None:
    """Refuse a file whose content has changed since its CRC was written."""
    if CRC not in header:
        return
    with reading(path):
        content = Path(path).expanduser().read_bytes()
    if not _CRC_DIGITS.search(content) or fill_in_crc(content) != content:
        raise FredlibError(f"{path} is damaged: its content does not match its checksum")


@contextmanager
def open_tensors(
    path: PathLike, kind: str, framework: str = "pt"
) -> Iterator[tuple[dict[str, Any], safetensors.safe_open]]:
    """The header that is stored under the key `kind`, and a handle that reads tensors on demand.

    With the `framework` "numpy", PyTorch is not imported.
    """
    path = Path(path).expanduser()
    with reading(path, f"cut short or not a {kind} file"):
        path.open("rb").close()  # safetensors calls any file that it cannot open missing
        with safetensors.safe_open(str(path), framework) as file:
            metadata = file.metadata() or {}
            if kind not in metadata:
                raise FredlibError(f"{path} is a safetensors file, but it has no {kind!r} header")
            yield dict(json.loads(metadata[kind])), file

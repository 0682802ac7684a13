"""A run's state on disk, so that a killed run resumes to the very same result."""

from pathlib import Path
from time import monotonic

from torch import Tensor

from fredlib.runtime import processes
from fredlib.runtime.container import with_crc
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.files import PathLike, pack_tensors, read_tensors, write_bytes
from fredlib.runtime.settings import Json, differences

HEADER_KEY = "fredlib-checkpoint"
SECONDS_BETWEEN_SAVES = 30.0


class Checkpoint:
    """The file of one `identity` (settings and data). Without a path it does nothing.

    Where processes share a run they hold the same state, and only the first touches the file.
    """

    def __init__(self, path: PathLike | None, identity: Json) -> None:
        self.path: Path | None = None
        if path is not None and processes.is_first():
            self.path = Path(path).expanduser()
        self.identity = identity
        self._saved_at = self._asked_at = monotonic()

    def load(self) -> tuple[Json, dict[str, Tensor]] | None:
        """The saved (position, tensors), or `None` if nothing has been saved."""
        return processes.from_first(self._read)

    def _read(self) -> tuple[Json, dict[str, Tensor]] | None:
        if self.path is None or not self.path.exists():
            return None
        header, tensors = read_tensors(self.path, HEADER_KEY)
        with reading(self.path):
            if other := differences(self.identity, header["identity"]):
                raise FredlibError(
                    f"the checkpoint {self.path} belongs to another run ({other}); "
                    "name a new file or delete it"
                )
            return header["position"], tensors

    def due(self) -> bool:
        """Ask after each step: would waiting for another leave over 30 seconds between saves?"""
        now = monotonic()
        last_step_seconds = now - self._asked_at
        self._asked_at = now
        unsaved_seconds = now - self._saved_at + last_step_seconds
        return self.path is not None and unsaved_seconds >= SECONDS_BETWEEN_SAVES

    def save(self, position: Json, tensors: dict[str, Tensor]) -> None:
        """Replace the file atomically."""
        if self.path is not None:
            self._saved_at = monotonic()
            header = with_crc({"identity": self.identity, "position": position})
            write_bytes(self.path, pack_tensors(HEADER_KEY, header, tensors))


def prefixed(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Put the names under `prefix/`."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors that `prefixed` put under `prefix/`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}

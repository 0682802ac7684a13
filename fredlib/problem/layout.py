"""The sizes of a task."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """What decoding needs to know: one example's shape (C, *sides) and the number of classes."""

    shape: tuple[int, ...]
    classes: int

    @property
    def sides(self) -> tuple[int, ...]:
        """The spatial sizes."""
        return self.shape[1:]

    def budget(self, ipc: int) -> int:
        """The numbers in `ipc` full examples per class."""
        return ipc * self.classes * math.prod(self.shape)

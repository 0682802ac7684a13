"""Table 9 of FreD's appendix: the hyper-parameters of its 36 experiments.

`table9.csv` holds the table as printed. A dash there is the paper's own; an empty cell is a column
that only the trajectory-matching part has. `Row.corrected` mends the rows that contradict
themselves, and `Row.note` says how.
"""

import csv
import dataclasses
import math
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Self

#: The table rounds its increments to two decimals.
INCREMENT_ROUNDING = 0.005

#: Printed name -> (our name, one example's shape with channels first, classes), from section C.1.
DATASETS: dict[str, tuple[str, tuple[int, ...], int]] = {
    "MNIST": ("mnist", (1, 28, 28), 10),
    "Fashion MNIST": ("fashion-mnist", (1, 28, 28), 10),
    "SVHN": ("svhn", (3, 32, 32), 10),
    "CIFAR-10": ("cifar10", (3, 32, 32), 10),
    "CIFAR-100": ("cifar100", (3, 32, 32), 100),
    "Tiny-ImageNet": ("tiny-imagenet", (3, 64, 64), 200),
    "LSUN": ("lsun", (3, 128, 128), 10),
    "ImageNet-Subset (128x128)": ("imagenet-subset-128", (3, 128, 128), 10),
    "ImageNet-Subset (256x256)": ("imagenet-subset-256", (3, 256, 256), 10),
    "3D MNIST": ("mnist-3d", (1, 16, 16, 16), 10),
}


@dataclass(frozen=True, kw_only=True)
class Row:
    """One experiment. `None` is a dash, or a column that the loss does not have."""

    #: "dc", "dm" or "tm".
    loss: str
    #: The data set's name as printed, and as fredlib spells it.
    dataset: str
    data: str
    shape: tuple[int, ...]
    classes: int
    #: The budget in stored numbers ("#Params"), and in images per class.
    params: int
    ipc: int
    #: Coefficients kept per channel.
    k: int
    #: How many times more images the budget holds than as pixels.
    increment: float
    #: `None` means the whole synthetic set.
    synthetic_batch: int | None
    #: For SGD with momentum 0.5 on the coefficients of the unnormalised DCT.
    lr_frequency: float
    synthetic_steps: int | None
    expert_epochs: int | None
    max_start_epoch: int | None
    #: The learning rate of the student's learnt step size, and that step size's first value.
    lr_step_size: float | None
    lr_teacher: float | None

    @property
    def positions(self) -> int:
        """The coefficients in one channel."""
        return math.prod(self.shape[1:])

    @property
    def budget(self) -> int:
        """What `params` should be: ipc x classes x channels x positions."""
        return self.ipc * self.classes * math.prod(self.shape)

    def corrected(self) -> Self:
        """The row with `params`, `k` and `increment` describing one budget.

        If k fits the increment only once it is shared among the channels, it is taken for their
        total. Any other mismatch is put down to the increment.
        """
        row = dataclasses.replace(self, params=self.budget)
        if self._fits_increment(self.k):
            return row
        shared, left_over = divmod(self.k, self.shape[0])
        if not left_over and self._fits_increment(shared):
            return dataclasses.replace(row, k=shared)
        return dataclasses.replace(row, increment=round(self.positions / self.k, 2))

    @property
    def note(self) -> str:
        """What is wrong with the row. Empty if nothing is."""
        right, notes = self.corrected(), []
        if right.params != self.params:
            notes.append(
                f"#Params is printed as {self.params:,}, but {self.classes} classes at "
                f"ipc={self.ipc} hold {right.params:,} numbers."
            )
        if not self._fits_increment(self.k):
            notes.append(
                f"k={self.k} gives an increment of {self.positions / self.k:.2f}, "
                f"not the printed {self.increment:g}."
            )
        if right.k != self.k:
            notes.append(
                f"It is probably the total over {self.shape[0]} channels, as k={right.k} fits."
            )
        return " ".join(notes)

    def _fits_increment(self, k: int) -> bool:
        return abs(self.positions / k - self.increment) <= INCREMENT_ROUNDING


def load_table9() -> list[Row]:
    """The rows as printed, in the paper's order: DC, DM, then TM."""
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        return [_row(cells) for cells in csv.DictReader(file)]


def _row(cells: dict[str, str]) -> Row:
    def whole(column: str) -> int | None:
        return None if cells[column] in ("", "-") else int(cells[column])

    def rate(column: str) -> float | None:
        return float(cells[column]) if cells[column] else None

    data, shape, classes = DATASETS[cells["dataset"]]
    return Row(
        loss=cells["loss"].lower(),
        dataset=cells["dataset"],
        data=data,
        shape=shape,
        classes=classes,
        params=int(1000 * Decimal(cells["params"].removesuffix("k"))),
        ipc=int(cells["ipc"]),
        k=int(cells["k"]),
        increment=float(cells["increment"]),
        synthetic_batch=whole("synthetic_batch"),
        lr_frequency=float(cells["lr_frequency"]),
        synthetic_steps=whole("synthetic_steps"),
        expert_epochs=whole("expert_epochs"),
        max_start_epoch=whole("max_start_epoch"),
        lr_step_size=rate("lr_step_size"),
        lr_teacher=rate("lr_teacher"),
    )

"""The named tables. Records depend on their splits, which therefore ignore copies of a row."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from fredlib.data.dataset import TEST_SHARE, Dataset, Split
from fredlib.data.holding_out import filled

if TYPE_CHECKING:
    from fredlib.data.tables.table import Table


def breast_cancer(_: Path) -> Dataset:
    """Wisconsin diagnostic breast cancer, from scikit-learn."""
    from sklearn.datasets import load_breast_cancer

    table = load_breast_cancer()
    classes, y = np.unique(table.target_names[table.target], return_inverse=True)
    rows = Split(torch.tensor(table.data, dtype=torch.float32), torch.from_numpy(y))
    return Dataset("breast-cancer", *rows.hold_out(TEST_SHARE), tuple(map(str, classes)))


def ionosphere(root: Path) -> Dataset:
    """UCI's `ionosphere.data`."""
    return _split(_read_uci_file(root / "ionosphere.data", "ionosphere"))


def heart_disease(root: Path) -> Dataset:
    """UCI's `processed.cleveland.data`. Any grade above 0 counts as disease."""
    from fredlib.data.tables.numbers import read_numbers
    from fredlib.data.tables.table import Column

    table = _read_uci_file(root / "processed.cleveland.data", "heart-disease")
    *features, grades = table.columns
    diagnoses = np.where(read_numbers(table, grades) > 0, "present", "absent")
    labels = Column.of_text(grades.name, diagnoses.tolist())
    return _split(dataclasses.replace(table, columns=[*features, labels]))


def _read_uci_file(path: Path, name: str) -> "Table":
    from fredlib.data.tables.layout import read_table_file

    if not path.is_file():
        raise FileNotFoundError(
            f"it is the file {path.name} of the UCI Machine Learning Repository"
        )
    return dataclasses.replace(read_table_file(path), name=name)


def _split(table: "Table") -> Dataset:
    from fredlib.data.tables.encoding import encode

    rows, classes, schema = encode(table, label_column=-1)
    return filled(Dataset(table.name, *rows.hold_out(TEST_SHARE), classes)).with_schema(schema)

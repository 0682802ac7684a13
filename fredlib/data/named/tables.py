"""The named tables. The splits of the GP paper's three ignore copies of a row, as records need."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from fredlib.data.dataset import TEST_SHARE, Dataset, Split
from fredlib.data.holding_out import filled

if TYPE_CHECKING:
    from fredlib.data.tables.table import Table


class Headerless(NamedTuple):
    """A public table as the GitHub repository jbrownlee/Datasets keeps it, with the label last."""

    #: Its training file, and any test file.
    files: tuple[str, ...]
    #: The names of its columns, with spaces between, if they have any.
    header: str = ""
    is_regression: bool = False

    def read(self, root: Path) -> Dataset:
        """The table, read as a user's own would be."""
        import pandas as pd

        from fredlib.data.tables.loading import load_table

        paths = [root / name for name in self.files]
        if not all(path.is_file() for path in paths):
            files = " and ".join(self.files)
            raise FileNotFoundError(f"it is {files} of github.com/jbrownlee/Datasets")
        names = self.header.split() or None
        frames = [
            pd.read_csv(path, header=None, names=names, skipinitialspace=True, quotechar="'")
            for path in paths
        ]
        return load_table(frames[0] if len(frames) == 1 else tuple(frames), -1, self.is_regression)


HEADERLESS = {
    "adult": Headerless(
        ("adult-train.csv", "adult-test.csv"),
        "age workclass fnlwgt education education-years marital-status occupation relationship "
        "race sex capital-gain capital-loss hours-per-week native-country income",
    ),
    "german-credit": Headerless(("german.csv",)),
    "phoneme": Headerless(("phoneme.csv",)),
    "mammography": Headerless(("mammography.csv",)),
    "abalone": Headerless(
        ("abalone.csv",),
        "sex length diameter height whole-weight shucked-weight viscera-weight shell-weight rings",
        is_regression=True,
    ),
    "red-wine": Headerless(("winequality-red.csv",), is_regression=True),
}


def diabetes(_: Path) -> Dataset:
    """The progress of diabetes after a year, a regression from scikit-learn."""
    from sklearn.datasets import load_diabetes

    from fredlib.data.tables.loading import load_table

    return load_table(load_diabetes(as_frame=True, scaled=False).frame, -1, regression=True)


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

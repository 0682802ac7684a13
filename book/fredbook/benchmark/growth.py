"""How time and memory grow with the data, from reading a user's files to a distilled set."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import fredlib
from fredbook.benchmark.measure import new_worker, resident_gigabytes, seconds
from fredlib.runtime.settings import Json

STEPS, TABLE_COLUMNS = 10, 20


def write_arrays(folder: Path, x: np.ndarray, y: np.ndarray) -> Path:
    """The examples and their classes as one `.npz` file in `folder`."""
    np.savez(folder / "data.npz", x=x, y=y)
    return folder / "data.npz"


def _write_table(folder: Path, x: np.ndarray, y: np.ndarray) -> Path:
    import pandas as pd

    numbers = x[:, 14, :TABLE_COLUMNS] + np.random.default_rng(0).random((len(x), 1)).round(2)
    frame = pd.DataFrame(numbers).add_prefix("x").assign(shade=np.where(x[:, 9, 9], "pale", "dark"))
    frame.assign(label=y).to_csv(folder / "data.csv", index=False, float_format="%.2f")
    return folder / "data.csv"


def write_folder(folder: Path, x: np.ndarray, y: np.ndarray) -> Path:
    """A folder of PNG files for each class. Equal images are links to one file."""
    written: dict[bytes, Path] = {}
    for label in np.unique(y):
        (folder / str(label)).mkdir(parents=True)
    for index, (image, label) in enumerate(zip(x, y, strict=True)):
        path = folder / str(label) / f"{index}.png"
        if (first := written.setdefault(image.tobytes(), path)) is path:
            Image.fromarray(image).save(path)
        else:
            path.hardlink_to(first)
    return folder


WRITERS: dict[str, Callable[[Path, np.ndarray, np.ndarray], Path]] = {
    ".npz file": write_arrays,
    "CSV table": _write_table,
    "PNG folder": write_folder,
}


def measure_growth(counts: Sequence[int]) -> list[Json]:
    """For each kind of source and count of examples, which repeat the bundled sample's."""
    rows = []
    with new_worker(max_tasks_per_child=1) as pool:
        for kind in WRITERS:
            for count in counts:
                with tempfile.TemporaryDirectory() as folder:
                    source = pool.submit(_write, kind, count, Path(folder)).result()
                    rows.append(
                        {"source": kind, "examples": count, **pool.submit(_use, source).result()}
                    )
    return rows


def _write(kind: str, count: int, folder: Path) -> Path:
    sample = fredlib.load_dataset("fashion-mnist-sample").train
    repeated = np.arange(count) % len(sample)
    return WRITERS[kind](folder, sample.x[:, 0].numpy()[repeated], sample.y.numpy()[repeated])


def _use(source: Path) -> Json:
    # Imports and compilation do not grow with the data.
    fredlib.distill("digits", loss="dm", steps=1, device="cpu")
    loaded: list[fredlib.Dataset] = []
    reading = seconds(lambda: loaded.append(fredlib.load_dataset(source)), "cpu")
    distilling = seconds(
        lambda: fredlib.distill(loaded[0], loss="dm", steps=STEPS, device="cpu"), "cpu"
    )
    return {"reading": reading, "distilling": distilling, "gigabytes": resident_gigabytes()}

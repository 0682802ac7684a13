"""Times today's engine against an earlier commit's, turn by turn on the same machine."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from PIL import Image

from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

#: name -> what `release_worker.prepare` takes
CASES = {
    **{
        f"A step of {loss}": f"step {loss}"
        for loss in ("dm", "dc", "tm", "bptt", "gp", "portable", "compact")
    },
    "Two ConvNets, 3 epochs of SGD": "evaluation convnet sgd 2",
    "Two small ResNets, 10 epochs of Adam": "evaluation small-resnet adam 10",
    "One ResNet18, 2 epochs of SGD": "evaluation resnet18 sgd 1",
    "Reading photos": "photos {photos}",
}
#: These hold PyTorch, oneDNN, MKL and our kernels to the instructions of a typical laptop.
AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
PHOTOS, PHOTO_SIZE = 600, (500, 375)


def time_against(checkout: Path, commit: str, avx2: bool, rounds: int) -> Json:
    """For each case, the seconds of each round `before` and `now`."""
    results: Json = {}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        archive = subprocess.run(
            ["git", "archive", commit, "fredlib"], cwd=checkout, capture_output=True
        )
        if archive.returncode:
            raise FredlibError(f"this checkout's history has no commit {commit}")
        subprocess.run(["tar", "-x"], cwd=scratch, input=archive.stdout, check=True)
        _write_photos(scratch / "photos")
        variables = {"FREDLIB_DATA": str(scratch / "data")} | (AVX2 if avx2 else {})
        workers = {
            name: stack.enter_context(_worker(folder, variables))
            for name, folder in {"before": scratch, "now": checkout}.items()
        }
        for name, case in CASES.items():
            line = f"{'float32' if avx2 else 'fast'} {case.format(photos=scratch / 'photos')}"
            turns = [{n: _ask(each, line) for n, each in workers.items()} for _ in range(rounds)]
            results[name] = {n: [turn[n] for turn in turns] for n in workers}
    return results


def _worker(folder: Path, variables: dict[str, str]) -> subprocess.Popen[str]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("release_worker.py"))]
    variables = os.environ | variables | {"PYTHONPATH": str(folder), "TQDM_DISABLE": "1"}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=variables
    )


def _ask(worker: subprocess.Popen[str], line: str) -> float:
    assert worker.stdin and worker.stdout
    print(line, file=worker.stdin, flush=True)
    return round(float(worker.stdout.readline()), 4)


def _write_photos(folder: Path) -> None:
    """Smooth JPEGs with grain, of an ImageNet photo's usual size in pixels."""
    generator = np.random.default_rng(0)
    grain = generator.normal(0, 6, (*PHOTO_SIZE[::-1], 3))
    for number in range(PHOTOS):
        coarse = Image.fromarray(generator.integers(30, 225, (15, 20, 3), dtype=np.uint8))
        pixels = (np.asarray(coarse.resize(PHOTO_SIZE)) + grain).clip(0, 255).astype(np.uint8)
        (folder / str(number % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / str(number % 2) / f"{number}.jpg", quality=90)

"""Real processes under torchrun, talking over gloo on the loopback interface."""

import os
import runpy
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

import fredlib
from fredlib import FredlibError
from fredlib.runtime import processes
from fredlib.runtime.checkpoint import HEADER_KEY
from fredlib.runtime.files import read_tensors

SCRIPT = Path(__file__).with_name("shared_runs.py")
SHARED = runpy.run_path(str(SCRIPT))
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


def torchrun(count, *arguments):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={count}"]
    return subprocess.Popen(
        [*launcher, *address, *map(str, arguments)],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(launched):
    out, err = launched.communicate(timeout=600)
    assert launched.returncode == 0, err
    return out, err


def save(data, folder):
    splits = {"train": data.train, "test": data.test}
    arrays = {f"{axis}_{name}": getattr(s, axis) for name, s in splits.items() for axis in "xy"}
    np.savez(folder / "data.npz", **arrays)
    return folder / "data.npz"


@pytest.mark.parametrize(("count", "classes"), [(2, 3), (3, 2)], ids=["uneven", "one idle"])
def test_processes_share_the_work_and_end_where_one_does(
    count, classes, toy, tmp_path, monkeypatch
):
    source = save(toy((3, 8, 8), [24] * classes), tmp_path)
    finish(torchrun(count, SCRIPT, tmp_path))
    shared = [torch.load(tmp_path / f"{rank}-of-{count}.pt") for rank in range(count)]
    monkeypatch.setenv("FREDLIB_DATA", str(tmp_path / "other experts"))
    alone = SHARED["everything"](source)

    for name in SHARED["RUNS"]:
        first, expected = shared[0][name], alone[name]
        assert all(torch.equal(each[name]["update"], first["update"]) for each in shared)
        assert (first["update"] - expected["update"]).norm() < 1e-3 * expected["update"].norm()
        assert first["losses"] == pytest.approx(expected["losses"], rel=1e-4)
    for name in ("dm", "dc", "gp"):
        assert (
            max(each[name]["examples seen"] for each in shared) < 0.8 * alone[name]["examples seen"]
        )
    for name, work in (("tm", "experts trained"), ("evaluation", "networks")):
        assert sorted(each[name][work] for each in shared) == {2: [1, 2], 3: [1, 1, 1]}[count]
    for each in shared:
        assert each["evaluation"]["accuracies"] == alone["evaluation"]["accuracies"]
        assert each["timed"] == shared[0]["timed"]


def steps_saved(checkpoint):
    return len(read_tensors(checkpoint, HEADER_KEY)[1]["losses"]) if checkpoint.exists() else 0


def test_a_run_that_loses_a_process_resumes_under_another_count(toy, tmp_path):
    source, checkpoint, out = save(toy(), tmp_path), tmp_path / "run", tmp_path / "set"
    options = SHARED["COMMON"] | SHARED["RUNS"]["dm"] | {"steps": 40}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = ["distill", source, "--out", out, "--checkpoint", checkpoint, *flags]
    # The command itself, but it saves every step, and its second process stalls in the sixth.
    (tmp_path / "stalling.py").write_text(
        "import sys, time\n"
        "from fredlib import cli\n"
        "from fredlib.distillation import loop\n"
        "from fredlib.runtime import checkpoint, processes\n"
        "checkpoint.SECONDS_BETWEEN_SAVES, step = 0, loop.Loop.step\n"
        "def stalling(self, steps):\n"
        "    time.sleep(600 * (self.done == 5 and not processes.is_first()))\n"
        "    step(self, steps)\n"
        "loop.Loop.step = stalling\n"
        "sys.exit(cli.main())\n"
    )
    launched = torchrun(2, tmp_path / "stalling.py", *command)
    try:
        while steps_saved(checkpoint) < 5:
            assert launched.poll() is None, launched.communicate()[1]
            time.sleep(0.1)
        workers = psutil.Process(launched.pid).children()
        next(w for w in workers if w.environ()["RANK"] == "1").send_signal(signal.SIGKILL)
        launched.communicate(timeout=120)
    finally:
        with suppress(ProcessLookupError):
            launched.terminate()
    assert launched.returncode != 0 and not out.exists()
    assert steps_saved(checkpoint) == 5

    (tmp_path / "copy").write_bytes(checkpoint.read_bytes())
    printed, warned = finish(torchrun(3, "-m", "fredlib", *command))
    assert printed.count(str(out)) == warned.count("Resuming from step 5 of 40") == 1
    start, unbroken = (fredlib.distill(source, **options | {"steps": n}) for n in (0, 40))
    moved = (unbroken.decode()[0] - start.decode()[0]).norm()
    alone = fredlib.distill(source, checkpoint=tmp_path / "copy", **options)
    for resumed in (fredlib.load_distilled(out), alone):
        assert (resumed.decode()[0] - unbroken.decode()[0]).norm() < 1e-2 * moved


@pytest.mark.parametrize(("device", "message"), [("cuda:1", "as cuda"), ("cuda", "GPU of its own")])
def test_processes_never_share_a_gpu(device, message, monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "0", "WORLD_SIZE": "99", "LOCAL_RANK": "98"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(FredlibError, match=message), processes.together(device):
        pass

import contextlib
import io
import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import fredlib
from fredlib.cli import main
from fredlib.distillation.plan import option_owners


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch, toy):
    monkeypatch.chdir(tmp_path)
    data = toy((3, 8, 8))
    arrays = {}
    for name, split in (("train", data.train), ("test", data.test)):
        arrays[f"x_{name}"] = (255 * split.x.clamp(0, 1)).byte().movedim(1, -1).numpy()
        arrays[f"y_{name}"] = split.y.numpy()
    np.savez("photos.npz", **arrays)


def test_the_three_commands_agree_with_the_library_in_a_new_process():
    flags = "--loss tm --unroll 2 --experts 1 --step-size-lr 1e-4 --steps 2 --width 32 --zca"
    assert main(["distill", "photos.npz", "--out", "set.safetensors", *flags.split()]) == 0
    options = {
        "unroll": 2,
        "experts": 1,
        "step_size_lr": 1e-4,
        "steps": 2,
        "width": 32,
        "zca": True,
    }
    small = fredlib.distill("photos.npz", loss="tm", **options)
    assert fredlib.load_distilled("set.safetensors").checksum == small.checksum

    command = "-m fredlib evaluate set.safetensors photos.npz --protocol quick --json"
    printed = json.loads(subprocess.check_output([sys.executable, *command.split()]))
    assert printed == fredlib.evaluate(small, "photos.npz", protocol="quick").as_json()

    assert main(["export", "set.safetensors", "set.npz"]) == 0
    with np.load("set.npz") as arrays:
        np.testing.assert_array_equal(arrays["x"], small.decode()[0])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("distill photos.npz", "--out"),
        ("distill missing.npz --out x", "no such file"),
        ("distill fashion --out x", "unknown data set"),
        ("distill photos.npz --out x --k many", "k must be a whole number"),
        ("distill photos.npz --out x --step 3", "unrecognized"),
        ("distill photos.npz --out photos.npz", "also an input"),
        ("distill photos.npz --out photos.npz/x", "writable folder"),
        ("evaluate photos.npz photos.npz", "not a fredlib file"),
        ("export photos.npz x.npz", "not a fredlib file"),
        ("import photos.npz --out x", "damaged"),
        ("run [] --archive photos.npz", "not an archive of this list"),
        ("run missing.json", "cannot read the list"),
    ],
)
def test_a_refusal_is_one_line_and_status_two(command, cause, capsys):
    assert main(command.split()) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_a_diverged_run_leaves_its_last_finite_set_under_another_name(tmp_path):
    assert main(["distill", "photos.npz", "--out", "x.st", "--lr", "1e12", "--width", "8"]) == 2
    assert not (tmp_path / "x.st").exists()
    assert fredlib.load_distilled("x.last-finite.st").decode()[0].isfinite().all()


def test_every_option_is_a_flag(capsys):
    assert main(["distill", "--help"]) == 0
    words = capsys.readouterr().out.replace(",", " ").split()
    for settings in option_owners().values():
        assert all(f"--{name.replace('_', '-')}" in words for name in settings.names())


def test_the_first_help_lists_every_command_without_loading_pytorch():
    script = "import sys, fredlib.cli as c; c.main(['-h']); print('torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert {"distill", "evaluate", "export", "import", "run"} <= set(printed.split())
    assert printed.endswith("False\n")


def test_an_output_is_replaced_only_when_asked(tmp_path, capsys):
    (tmp_path / "x").write_text("mine")
    command = ["distill", "photos.npz", "--out", "x", "--steps", "0"]
    assert main(command) == 2
    assert "x exists" in capsys.readouterr().err and (tmp_path / "x").read_text() == "mine"
    assert main([*command, "--overwrite"]) == 0
    assert fredlib.load_distilled("x").shape == (3, 8, 8)


def test_the_report_says_so_when_distilling_did_not_help(capsys):
    flags = "--out x --steps 0 --init noise --width 32 --report quick"
    assert main(["distill", "photos.npz", *flags.split()]) == 0
    assert "Distillation did not beat real images in an AVIF file" in capsys.readouterr().out


def test_a_checkpointed_command_can_be_repeated_but_replaces_nothing_else(tmp_path):
    command = ["distill", "photos.npz", "--out=x", "--checkpoint=c", "--steps=1", "--width=8"]
    assert main(command) == 0 and main([*command, "--report", "quick"]) == 0
    (tmp_path / "x").write_text("mine")
    assert main(command) == 2 and (tmp_path / "x").read_text() == "mine"


def test_a_name_that_the_terminal_cannot_show():
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")) as terminal:
        assert main(["distill", "photos.npz", "--out", "é", "--steps", "0"]) == 0
    terminal.flush()
    assert terminal.buffer.getvalue().startswith(b"\\xe9: Distilled(")


def test_ctrl_c_ends_a_command_even_in_an_import_that_would_swallow_it(tmp_path, monkeypatch):
    (tmp_path / "swallows.py").write_text(
        "import contextlib, signal\n"
        "with contextlib.suppress(BaseException):\n"
        "    signal.raise_signal(signal.SIGINT)\n"
        "    whole = True\n"
    )

    def load(_):
        import swallows  # noqa: F401

        for _ in range(3000):
            time.sleep(0.01)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(fredlib, "load_distilled", load, raising=False)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        assert main(["export", "set", "out.npz"]) == 130
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert sys.modules.pop("swallows").whole

import contextlib
import io
import json
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import fredlib
from fredlib.cli import main
from fredlib.cli.parser import build_parsers
from fredlib.distillation.plan import option_owners
from fredlib.parameterizations import PARAMETERIZATIONS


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
        ("info photos.npz", "not a fredlib file"),
        ("info missing", "no such file"),
        ("show .", "is a directory"),
        ("import photos.npz --out x", "must have its images under"),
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
    assert main(["distill", "--help-all"]) == 0
    words = capsys.readouterr().out.replace(",", " ").split()
    for settings in option_owners().values():
        assert all(f"--{name.replace('_', '-')}" in words for name in settings.names())


def test_the_short_help_fits_a_screen_and_is_true(capsys):
    assert main(["distill", "--help"]) == 0
    printed = capsys.readouterr().out
    lines = printed.splitlines()
    assert len(lines) <= 32 and max(map(len, lines)) <= 80
    parser = build_parsers(["distill"])["distill"]
    assert set(re.findall(r"--[\w-]+", printed)) <= set(parser._option_string_actions)
    examples = [line.split()[2:] for line in lines if line.startswith("  fredlib distill")]
    assert len([parser.parse_args(example) for example in examples]) == 3
    images, table = (fredlib.distill(data, steps=0) for data in ("photos.npz", "breast-cancer"))
    for name in ("loss", "parameterization"):
        stated = f"({images.settings[name]}; tables: {table.settings[name]})"
        assert stated in " ".join(printed.split())


def test_info_needs_no_pytorch_and_refuses_damage(tmp_path, capsys):
    data = fredlib.load_dataset((np.random.default_rng(0).random((8, 1, 8, 8)), ["a\x1b", "é"] * 4))
    fredlib.distill(data, "pixels", "dm", ipc=3, steps=0, seed=5).save("set")
    script = "import sys, fredlib.cli as c; c.main(['info', 'set']); print('torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8")
    content = (tmp_path / "set").read_bytes()
    for fact in (f"{len(content):,} bytes", "6 of shape 1 x 8 x 8", r"a\x1b, é", "dm", "seed 5"):
        assert fact in printed
    assert printed.endswith("False\n")
    (tmp_path / "set").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert main(["info", "set"]) == 2 and "checksum" in capsys.readouterr().err


@pytest.mark.parametrize("form", [*sorted(set(PARAMETERIZATIONS) - {"latent", "rows"}), "merged"])
def test_info_counts_the_examples_that_a_file_decodes_to(form, capsys):
    def made(form, **options):
        return fredlib.distill("photos.npz", form, "dm", ipc=10, steps=0, width=8, **options)

    parts = form == "merged" and [made("packed", classes=[0]), made("frequency", bits=4)]
    small = fredlib.merge(parts) if parts else made(form)
    small.save("set")
    assert main(["info", "set"]) == 0 and capsys.readouterr().out
    assert main(["info", "set", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["examples"] == len(small.decode()[1])


def test_show_writes_the_picture_beside_the_file_and_replaces_nothing(tmp_path):
    small = fredlib.distill("photos.npz", "pixels", "dm", ipc=2, steps=0)
    small.save("set.safetensors")
    assert main(["show", "set.safetensors"]) == 0
    with Image.open("set.png") as shown:
        np.testing.assert_array_equal(shown, small.picture())
    assert main(["show", "set.safetensors", "--columns", "1"]) == 2
    assert main(["show", "set.safetensors", "--columns", "1", "--overwrite"]) == 0
    assert main(["show", "set.safetensors", "--rows", "0", "--out", "other.png"]) == 2
    assert not (tmp_path / "other.png").exists()


def test_the_first_help_lists_every_command_without_loading_pytorch():
    script = "import sys, fredlib.cli as c; c.main(['-h']); print('torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert {"distill", "evaluate", "export", "import", "run"} <= set(printed.split())
    assert printed.endswith("False\n")


@pytest.mark.skipif(sys.platform != "linux", reason="PyTorch has huge pages only on Linux")
@pytest.mark.parametrize(("setting", "is_huge"), [(None, True), ("0", False)])
def test_a_command_asks_for_huge_pages_before_pytorch_allocates(setting, is_huge, monkeypatch):
    """Only with huge pages does PyTorch start every tensor at the start of a page."""
    monkeypatch.delenv("THP_MEM_ALLOC_ENABLE", raising=False)
    if setting:
        monkeypatch.setenv("THP_MEM_ALLOC_ENABLE", setting)
    script = (
        "import fredlib.cli as c; c.main(['distill', '-h']); import torch;"
        "print(torch.empty(2**24).data_ptr() % 4096 == 0)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.endswith(f"{is_huge}\n")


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

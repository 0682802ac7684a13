"""A small file that claims to be vast is refused before memory is set aside for it."""

import gzip
import io
import zipfile

import numpy as np
import pytest
import scipy.fft
import torch

import fredlib
from fredlib import FredlibError
from fredlib.runtime import limits
from fredlib.runtime.files import pack_tensors, read_tensors
from fredlib.transforms import make_transform


@pytest.mark.parametrize(
    ("shape", "cause"), [([1, 10**6, 10**6], "an example of"), ([1, 4096, 4096], "would decode")]
)
def test_a_distilled_file(toy, tmp_path, shape, cause):
    fredlib.distill(toy(), "idc", ipc=10, steps=0).save(tmp_path / "set")
    header, tensors = read_tensors(tmp_path / "set", "fredlib")
    (tmp_path / "set").write_bytes(pack_tensors("fredlib", header | {"shape": shape}, tensors))
    with pytest.raises(FredlibError, match=f"{cause}.* the limit is"):
        fredlib.load_distilled(tmp_path / "set")


def test_arrays(tmp_path, monkeypatch):
    header = io.BytesIO()
    claimed = {"descr": "<f4", "fortran_order": False, "shape": (10**9, 28, 28)}
    np.lib.format.write_array_header_1_0(header, claimed)
    with zipfile.ZipFile(tmp_path / "cut.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
        archive.writestr("y.npy", header.getvalue())
    with pytest.raises(FredlibError, match="x is cut short"):
        fredlib.load_dataset(tmp_path / "cut.npz")
    np.savez_compressed(tmp_path / "big.npz", x=np.zeros((8, 99, 99)), y=np.arange(8) % 2)
    monkeypatch.setattr(limits, "ARRAY_BYTES", 10**5)
    with pytest.raises(FredlibError, match="unpacks to 627,264 bytes"):
        fredlib.load_dataset(tmp_path / "big.npz")


def test_archives(tmp_path, monkeypatch):
    torch.save(torch.zeros(99, 99), tmp_path / "images.pt")
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 1000)
    with pytest.raises(FredlibError, match="unpacks to"):
        fredlib.import_distilled(tmp_path / "images.pt")
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(b"1,a\n" * 10**5))
    with pytest.raises(FredlibError, match=r"unpacks to at least .* bytes, and the limit is 1,000"):
        fredlib.load_dataset(tmp_path / "table.csv.gz")


@pytest.mark.parametrize("option", ["size", "ipc"])
def test_options(toy, option):
    with pytest.raises(FredlibError, match="the limit is"):
        fredlib.distill(toy(), **{option: 10**8})


def test_a_long_signal_needs_no_matrix():
    x, dct = torch.randn(2, 1, 100_001, dtype=torch.float64), make_transform("dct", [100_001])
    np.testing.assert_allclose(dct.forward(x), scipy.fft.dct(x.numpy(), norm="ortho"), atol=1e-9)
    torch.testing.assert_close(dct.inverse(dct.forward(x)), x)

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fredlib
from fredbook.budget import file_bytes
from fredlib import FredlibError
from fredlib.parameterizations import quantisation
from fredlib.runtime.files import pack_tensors, read_tensors

SAMPLE = "fashion-mnist-sample"


@given(bits=st.integers(1, 8), columns=st.integers(1, 9))
def test_codes_are_packed_as_one_binary_string(bits, columns):
    codes = torch.randint(2**bits, (2, 3, 1, columns))
    packed = quantisation.pack(codes, bits)
    digits = "".join(f"{code:0{bits}b}" for code in codes[1, 2, 0].tolist())
    assert "".join(f"{byte:08b}" for byte in packed[1, 2].tolist()).startswith(digits)
    assert torch.equal(quantisation.unpack(packed, bits, (1, columns)).long(), codes)


@given(bits=st.integers(1, 8))
def test_rounding_is_within_half_a_step_and_passes_the_gradient_on(bits):
    values = torch.randn(2, 20, 5) * torch.tensor([0, 0.1, 1, 10, 100])
    kept = quantisation.rounded(values.requires_grad_(), bits)
    span = values.amax(1, keepdim=True) - values.amin(1, keepdim=True)
    assert ((kept - values).abs() <= span * (0.5 / (2**bits - 1) + 1e-3)).all()
    assert len(kept[0, :, 2].unique()) <= 2**bits
    assert torch.equal(torch.autograd.grad(kept.sum(), values)[0], torch.ones_like(values))


@pytest.mark.parametrize(("bits", "k"), [(2, 196), (4, 49), (8, 64)])
def test_the_whole_file_fills_the_budget_in_bytes(bits, k):
    small = fredlib.distill(SAMPLE, loss="gp", bits=bits, k=k, steps=0)
    assert 0.96 * 31_360 < len(small.to_bytes()) <= 31_360
    images = len(small.decode()[1])
    assert file_bytes(small)["values"] == images * np.ceil(k * bits / 8) + 10 * k * 4
    assert small.numbers() == images * k + 10 * k * 2


@pytest.mark.parametrize("transform", ["dct", "dct-unnormalised", "dft-complex"])
def test_the_file_decodes_to_what_the_loss_saw(transform, toy, posed, tiny, tmp_path):
    options = tiny["dm"] | {"bits": 3, "k": 16, "ipc": 3, "transform": transform}
    data = toy((3, 8, 8))
    loop = fredlib.distillation.start_loop(*posed(data, **options))
    start = loop.parameterization.examples().detach()
    loop.step(2), loop.step(2)
    fredlib.distill(data, steps=2, engine="float32", **options).save(tmp_path / "set")
    stored = fredlib.load_distilled(tmp_path / "set").decode(normalised=True)[0]
    torch.testing.assert_close(stored, loop.parameterization.examples())
    assert not torch.allclose(stored, start, atol=0.01)


def test_a_budget_that_cannot_be_met_is_named(toy, caplog):
    with pytest.raises(FredlibError, match="no room in 768 bytes"):
        fredlib.distill(toy(), bits=4, steps=0)
    fredlib.distill(toy(), bits=4, ipc=5, steps=0, zca=True)
    assert "over the budget of 3840" in caplog.text


def test_codes_of_another_width_are_refused(tmp_path):
    fredlib.distill(SAMPLE, bits=4, steps=0).save(tmp_path / "set")
    header, tensors = read_tensors(tmp_path / "set", "fredlib")
    header["form_settings"]["bits"] = 5
    (tmp_path / "other").write_bytes(pack_tensors("fredlib", header, tensors))
    with pytest.raises(FredlibError, match="codes are damaged"):
        fredlib.load_distilled(tmp_path / "other")


def test_mixed_colours_count_their_longer_masks(toy):
    data = toy((3, 32, 32), sizes=[4] * 10)
    small = fredlib.distill(data, colour="mixed", bits=3, k=128, steps=0)
    image = 10 * 3 * 128 * 3 // 8
    assert 4 * 30_720 - image - 1536 < len(small.to_bytes()) <= 4 * 30_720

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, stats

import fredlib
from fredlib import FredlibError
from fredlib.parameterizations import entropy
from fredlib.parameterizations.packed import Packed, PackedSettings
from fredlib.runtime.files import pack_tensors, read_tensors

FAST = {"loss": "dm", "width": 8, "depth": 2, "real_batch": 4}


@given(rows=st.integers(1, 40), scales=st.lists(st.floats(0, 3000), min_size=1, max_size=12))
def test_any_codes_come_back(rows, scales):
    noise = torch.randn(rows, len(scales), generator=torch.Generator().manual_seed(rows))
    codes = (noise * torch.tensor(scales)).round().clamp(-2047, 2047)
    assert torch.equal(entropy.decode(entropy.encode(codes), rows, len(scales)), codes)


@pytest.mark.parametrize("decay", [3.0, 0.7, 0.05])
def test_the_stream_is_as_short_as_scipys_entropy_says(decay):
    law = stats.dlaplace(decay)
    codes = torch.tensor(law.rvs((4000, 3), random_state=0)).float()
    ideal = -law.logpmf(codes).sum() / np.log(256)
    assert len(entropy.encode(codes)["stream"]) == pytest.approx(ideal, rel=0.02)
    estimate = entropy.expected_bytes(codes, entropy.likeliest_ratio(codes))
    assert float(estimate) == pytest.approx(ideal, rel=0.01)


@settings(max_examples=8)
@given(size=st.integers(2200, 9000), name=st.integers(1, 60), steps=st.integers(0, 3))
def test_the_whole_file_fills_its_bytes_and_never_exceeds_them(toy, size, name, steps):
    data = toy((3, 8, 8))
    data = type(data)(data.name, data.train, data.test, ("a" * name, "é" * name, "c"))
    small = fredlib.distill(data, bytes=size, steps=steps, **FAST)
    assert 0.95 * size < len(small.to_bytes()) <= size


def test_examples_are_whole_steps_in_scipys_dct_and_near_their_start(toy):
    data, same = toy((3, 8, 8)), {"steps": 0, "loss": "dm"}
    small = fredlib.distill(data, "packed", images=5, clip=False, **same)
    x, step = small.decode(normalised=True)[0], float(small.parameterization.stored["step"])
    codes = fft.dctn(x, axes=(1, 2, 3), norm="ortho") / step
    np.testing.assert_allclose(codes, codes.round(), atol=1e-2)
    real = fredlib.distill(data, "pixels", ipc=5, **same).decode(normalised=True)[0]
    assert (x - real).std() == pytest.approx(step / 12**0.5, rel=0.1)


def test_clipping_keeps_the_range_of_the_real_values():
    options = {"steps": 2, "lr": 3, "rate": 1, **FAST}
    clipped, free = (
        fredlib.distill("digits", "packed", clip=clip, **options).decode()[0]
        for clip in (True, False)
    )
    assert clipped.min() > -1e-6 and clipped.max() < 1 + 1e-6 and free.min() < -0.1


@pytest.mark.parametrize(
    ("text", "size"), [("30k", 30_000), (" 1.5 MB", 1_500_000), ("2KiB", 2048), ("900", 900)]
)
def test_sizes_are_read_as_people_write_them(text, size):
    assert PackedSettings(bytes=text).bytes == size


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bytes": "lots"}, "like 30000"),
        ({"bytes": 500}, "500 bytes cannot hold"),
        ({"bytes": "9k", "ipc": 2}, "bytes or ipc"),
        ({"bytes": "9k", "tracking": 0}, "tracking"),
        ({"bytes": "9k", "k": 4}, "k is a setting of frequency"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(FredlibError, match=cause):
        fredlib.distill("digits", steps=0, **options)


@pytest.mark.parametrize(
    "damage",
    [
        lambda header, stored: stored.update(levels=stored["levels"][:5]),
        lambda header, stored: stored.update(stream=stored["stream"][:-1]),
        lambda header, stored: stored.update(stream=stored["stream"][:-400]),
        lambda header, stored: header["form_settings"].update(images=10**9),
        lambda header, stored: stored.pop("step"),
    ],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    fredlib.distill("digits", steps=0).save(path := tmp_path / "set")
    damage(*(parts := read_tensors(path, "fredlib")))
    path.write_bytes(pack_tensors("fredlib", *parts))
    with pytest.raises(FredlibError, match="cannot read"):
        fredlib.load_distilled(path)


@pytest.mark.parametrize(("thrift", "tracking", "power"), [(0, None, 0.5), (0.3, 0.05, 0.05)])
def test_values_and_gradients_are_plain_autograds(toy, posed, thrift, tracking, power):
    _, real = posed(toy((3, 8, 8)), **FAST)
    chosen = PackedSettings(images=20, bytes=3000, thrift=thrift, tracking=tracking)
    packed = Packed.start(chosen, real)
    learnt = packed.stored["coefficients"].mul_(4).requires_grad_()  # so that many pixels clip
    values, step = learnt * packed._units, packed.state["step"]
    codes = (values / step).round().detach()
    spectra = step * codes + (values - values.detach())
    free = packed.transform.inverse(spectra.view(-1, 3, 8, 8))
    plain = free.clamp(*packed.stored["bounds"].view(2, 3, 1, 1))
    assert 0.05 < (plain != free).float().mean() < 0.95
    ratio = entropy.likeliest_ratio(codes)
    price = thrift * entropy.expected_bytes(values / step, ratio) / packed.room
    size = entropy.expected_bytes(codes, ratio) + 0.5 * (ratio > 0).sum()

    x = packed.examples()
    penalty, state = packed.regularise(x, real, 0)
    assert torch.equal(x, plain) and packed.largest() == values.abs().max()
    torch.testing.assert_close(penalty, price)
    torch.testing.assert_close(state["step"], step * (size / packed.room) ** power)
    ours, theirs = x.sin().mean() + penalty, plain.sin().mean() + price
    gradients = (torch.autograd.grad(each, learnt)[0] for each in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-8, rtol=1e-4)

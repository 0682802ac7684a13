import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import fredlib
from fredbook.budget import MASK_ENCODINGS, Budget, file_bytes, from_index_list, to_index_list
from fredlib.problem import Layout

quick = settings(derandomize=True, deadline=None, max_examples=50, database=None)
sides = st.lists(st.integers(1, 6), min_size=1, max_size=3).map(tuple)


def test_fashion_mnist_by_hand():
    budget = Budget(Layout((1, 28, 28), 10), ipc=1)
    assert (budget.numbers, budget.images(49), budget.values(49)) == (7840, 16, 7840)
    assert budget.values(64) == 10 * 12 * 64
    assert budget.mask_overhead(49, "32-bit indices") == 1 / 16
    assert budget.mask_overhead(49, "shortest indices") == 10 / (16 * 32)
    assert budget.mask_overhead(49, "bitmap") == 1 / 32
    assert budget.k_with_masks(16) == 47
    assert (budget.k_with_bases(16, 1), budget.k_with_bases(16, 10)) == (8, 0)


def test_bits_at_the_edges():
    assert [MASK_ENCODINGS["shortest indices"](d, 1) for d in (1, 2, 1024, 1025)] == [0, 1, 10, 11]
    assert [MASK_ENCODINGS["lower bound"](4, k) for k in (1, 2, 4)] == [2, 3, 0]  # 4, 6, 1 masks


@quick
@given(sides, st.integers(1, 3), st.integers(1, 5), st.integers(1, 9), st.integers(1, 40))
def test_k_is_the_largest_that_fits(sides, channels, classes, ipc, images):
    budget = Budget(Layout((channels, *sides), classes), ipc)
    d, ks = budget.positions, range(budget.positions + 1)
    values = [classes * images * channels * k for k in ks]
    fits = [k for k in ks if values[k] + classes * d / 32 <= budget.numbers]
    assert budget.k_with_masks(images) == max(fits)
    for bases in (1, classes):
        fits = [k for k in ks if values[k] + bases * d * k <= budget.numbers]
        assert budget.k_with_bases(images, bases) == max(fits)


@quick
@given(sides, st.integers(0, 10**6))
def test_an_index_list_gives_back_the_masked_spectra(sides, seed):
    generator = torch.Generator().manual_seed(seed)
    spectra = torch.randn(2, 3, *sides, generator=generator).round()  # some kept values are zero
    mask = torch.rand(sides, generator=generator) < 0.5
    values, indices = to_index_list(spectra, mask)
    assert indices.tolist() == np.flatnonzero(mask).tolist()
    assert torch.equal(from_index_list(values, indices, sides), spectra * mask)


def test_the_counts_match_a_real_file(tmp_path):
    x = np.random.default_rng(0).random((40, 3, 8, 16), dtype=np.float32)
    small = fredlib.distill((x, np.arange(40) % 2), loss="dm", ipc=2, k=24, steps=0)
    small.save(tmp_path / "set.safetensors")
    parts, budget = file_bytes(small), Budget(Layout((3, 8, 16), 2), ipc=2)
    assert sum(parts.values()) == (tmp_path / "set.safetensors").stat().st_size
    assert parts["values"] == 4 * budget.values(24)
    assert parts["masks"] / parts["values"] == budget.mask_overhead(24, "bitmap")


def test_an_unknown_encoding_is_refused():
    with pytest.raises(fredlib.FredlibError, match="did you mean 'bitmap'"):
        Budget(Layout((1, 4), 2), 1).mask_overhead(2, "bitmp")

import pytest
import torch

from fredlib.data import Split
from fredlib.data.overlap import _digests_of, copies, resembles, signature


def rows(count, seed):
    x = torch.randn(count, 3, generator=torch.Generator().manual_seed(seed))
    return Split(x, torch.zeros(count, dtype=torch.long))


def test_copies_are_counted_each_time_they_occur():
    train, fresh = rows(9, 0), rows(4, 1)
    x = torch.cat([train.x[[2, 2, 5]], fresh.x])
    assert copies(Split(x, torch.ones(7, dtype=torch.long)), train) == 3


@pytest.mark.parametrize("count", [60, 200, 1000])
def test_a_grown_or_reordered_source_is_noticed_and_a_new_one_is_not(count):
    for seed in range(20):
        grown = rows(count, seed)
        known = signature(grown.take(torch.arange(count * 3 // 4)))
        assert resembles(grown.take(torch.arange(count).flip(0)), known)
        assert not resembles(rows(count, 100 + seed), known)


def test_a_signature_does_not_confirm_one_example():
    """The best that one example can show is its agreement with the bits, and that is near half."""
    train, others = rows(500, 0), rows(500, 1)
    known = int(signature(train), 16)

    def agreement(split):
        differing = [(int.from_bytes(each) ^ known).bit_count() for each in _digests_of(split)]
        return 128 - torch.tensor(differing)

    members_ahead = (agreement(train)[:, None] > agreement(others)).float().mean()
    assert members_ahead < 0.65

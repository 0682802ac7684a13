import dataclasses
from collections import Counter

import pytest

from fredlib.distillation.table9 import load_table9

ROWS = load_table9()


def row(loss, data, ipc):
    (found,) = (r for r in ROWS if (r.loss, r.data, r.ipc) == (loss, data, ipc))
    return found


def test_the_three_parts_are_complete():
    assert Counter(r.loss for r in ROWS) == {"dc": 6, "dm": 8, "tm": 22}
    for r in ROWS:
        own = (r.synthetic_steps, r.expert_epochs, r.max_start_epoch, r.lr_step_size, r.lr_teacher)
        assert {value is not None for value in own} == {r.loss == "tm"}


@pytest.mark.parametrize(
    ("loss", "data", "ipc", "k", "lr"),
    [("tm", "cifar10", 1, 64, 1e8), ("dm", "cifar10", 2, 64, 1e6), ("dc", "cifar10", 2, 32, 1e3)],
)
def test_rows_agree_with_the_official_scripts(loss, data, ipc, k, lr):
    found = row(loss, data, ipc)
    assert (found.k, found.lr_frequency) == (k, lr)


def test_cells_are_typed():
    found = row("tm", "cifar10", 11)
    assert (found.params, found.increment, found.synthetic_batch) == (337_920, 5.82, 320)
    assert row("tm", "mnist", 1).synthetic_batch is None


def test_only_the_contradictory_rows_are_changed():
    changed = {(r.data, r.ipc): r.corrected() for r in ROWS if r.corrected() != r}
    assert {key: (r.params, r.k) for key, r in changed.items()} == {
        ("cifar100", 1): (307_200, 128),
        ("cifar100", 10): (3_072_000, 400),
        ("cifar100", 50): (15_360_000, 400),
        ("tiny-imagenet", 10): (24_576_000, 1280),
        ("tiny-imagenet", 50): (122_880_000, 1280),
    }
    assert {(r.data, r.ipc) for r in ROWS if r.note} == set(changed)
    assert not any(r.corrected().note for r in ROWS)


def test_a_wrong_increment_is_caught():
    right = row("tm", "cifar10", 11)
    wrong = dataclasses.replace(right, increment=5.81)
    assert wrong.corrected() == right
    assert "not the printed 5.81" in wrong.note

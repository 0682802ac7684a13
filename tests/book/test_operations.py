"""What each loss asks of a GPU. None is needed to count it."""

import pytest

from fredbook.benchmark.operations import count_step

SHAPE, SMALL = (1, 8, 8), {"width": 32, "real_batch": 8}
# loss: (the most launches in a step, the most waits)
LIMITS = {
    **dict.fromkeys(("dm", "dc", "tm", "bptt", "gp", "portable", "compact", "everyday"), (30, 0)),
    **{"rfad": (260, 0), "frepo": (260, 0), "kip": (270, 1), "elbo": (430, 2), "cafe": (2000, 1)},
}


@pytest.mark.parametrize("loss", LIMITS)
def test_launches_and_waits(loss):
    options = {"loss": loss, "width": 32} | ({"unroll": 2} if loss in ("tm", "bptt") else {})
    options |= {"teacher_steps": 1} if loss in ("compact", "everyday") else {}
    options |= {"fit_steps": 2} if loss in ("gp", "portable", "compact") else {}
    counts, (launches, waits) = count_step(options, SHAPE), LIMITS[loss]
    assert 0 < counts.launches <= launches
    assert counts.waits <= waits and (counts.waits > 0) == (waits > 0)
    assert counts.host_in_graphs == 0


def test_an_update_of_training_is_one_graph():
    counts = count_step({"evaluation": True, "loss": "dm", "width": 32}, SHAPE)
    assert 0 < counts.launches <= 30 and counts.waits == counts.host_in_graphs == 0


def test_a_step_without_a_graph_is_counted_kernel_by_kernel():
    assert count_step(SMALL | {"loss": "dm"}, SHAPE, engine="float32").launches > 100


def test_gradient_matching_launches_no_more_for_more_classes():
    options = SMALL | {"loss": "dc", "augment": "none"}
    few, many = (count_step(options, SHAPE, classes).launches for classes in (2, 6))
    assert many == few


@pytest.mark.parametrize("loss", ["dm-1", "dc-1", "tm-10"])
def test_a_step_at_128_pixels_leaves_room_on_a_16_gb_card(loss):
    """Graphs keep memory of their own, which can double this."""
    assert 0.1 < count_step({"preset": f"imagenet-subset-128-{loss}"}, (3, 128, 128)).gigabytes < 7

"""Each rule against `torch.optim`."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fredlib.networks.updates import ADAPTIVE, SGD, restarted
from fredlib.runtime.randomness import stream

PEERS = {
    "sgd": (SGD(0.9, 0.1), lambda w, lr: torch.optim.SGD(w, lr, momentum=0.9, weight_decay=0.1)),
    "adam": (ADAPTIVE["adam"], torch.optim.Adam),
    "adamw": (ADAPTIVE["adamw"], torch.optim.AdamW),
    "rmsprop": (ADAPTIVE["rmsprop"], torch.optim.RMSprop),
}


@pytest.mark.parametrize("name", PEERS)
@given(seed=st.integers(0, 99), lr=st.floats(1e-3, 0.3), as_tensor=st.booleans())
def test_a_rule_is_pytorchs_also_after_a_restart(name, seed, lr, as_tensor):
    rule, make_peer = PEERS[name]
    generator, state = stream(seed), {}
    for _ in range(2):
        theirs = torch.randn(4, 5, generator=generator).T  # not contiguous
        state |= restarted(state, "w", theirs.clone())
        peer = make_peer([theirs], lr)
        for _ in range(4):
            theirs.grad = torch.randn(5, 4, generator=generator)
            state |= rule(state, "w", theirs.grad.clone(), torch.tensor(lr) if as_tensor else lr)
            peer.step()
        torch.testing.assert_close(state["w"], theirs, atol=1e-5, rtol=1e-4)


def test_sgd_clips_a_long_gradient_and_leaves_a_short_one():
    for gradient, moved in (([30.0, 40.0], [0.6, 0.8]), ([0.3, 0.4], [0.3, 0.4])):
        state = SGD(longest=1.0)({"w": torch.zeros(2)}, "w", torch.tensor(gradient), 1.0)
        torch.testing.assert_close(state["w"], -torch.tensor(moved))

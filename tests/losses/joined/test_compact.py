import pytest
import torch
import torch.nn.functional as F
from torch import nn

import fredlib
from fredlib import testing
from fredlib.distillation.plan import Plan
from fredlib.losses.joined import Compact, terms
from fredlib.networks import Architecture, ConvNet
from fredlib.networks.training import Trainer
from fredlib.parameterizations.packed import images_per_class
from fredlib.problem import Layout
from fredlib.runtime.hardware import Hardware

SMALL = {"loss": "compact", "width": 8, "real_batch": 24, "fit_steps": 3, "teacher_steps": 2}


@pytest.fixture
def loss_on_digits(posed):
    def make(**options):
        options = SMALL | {"augment": "none", "width": 16, "teacher_steps": 100} | options
        plan, problem = posed(fredlib.load_dataset("digits"), **options)
        return Compact(plan.loss, problem, 1)

    return make


def blend_at(loss, step):
    kernel = loss.turns[0].kernel
    return kernel.weights(loss.fresh_state(step) | loss.state, loss.draw(step, 10).kernel)


def centre_gap(own, theirs, classes, count):
    synthetic, real = terms.View(own, classes, []), terms.View(theirs, None, [])
    return terms.centres(terms.Views(synthetic, real, torch.arange(count), None, None))


def test_a_size_is_enough_and_frequency_options_still_store_frequencies(toy):
    assert Plan.from_options({"loss": "compact", "k": 49}).run.parameterization == "frequency"
    assert Plan.from_options({"loss": "compact", "rate": 3}).storage.rate == 3
    small = fredlib.distill(toy(), bytes="3k", steps=3, **SMALL)
    assert 2700 < len(small.to_bytes()) <= 3000


@pytest.mark.parametrize(
    ("shape", "rows", "options", "per_class"),
    [
        ((3, 32, 32), 50_000, {}, 307),  # 40 bytes each
        ((1, 28, 28), 60_000, {}, 78),
        ((3, 32, 32), 600, {}, 20),  # a third of the data
        ((3, 128, 128), 9_469, {}, 20),  # ten million values
        ((1, 28, 28), 600, {"rate": 0.4}, 80),
        ((1, 28, 28), 600, {"rate": 0.4, "capped": True}, 20),
        ((1, 28, 28), 600, {"capped": False}, 320),
        ((1, 28, 28), 600, {"images": 500}, 500),
    ],
)
def test_the_count_suits_the_data_unless_it_is_given(shape, rows, options, per_class):
    storage = Plan.from_options({"loss": "compact"} | options).storage
    assert images_per_class(storage, Layout(shape, 10), rows) == per_class


@pytest.mark.parametrize(
    ("options", "updates"),
    [({}, 8000), ({"steps": 100}, 400), ({"minutes": 2}, 800), ({"steps": 9000}, 8000)],
)
def test_a_short_run_has_a_brief_teacher(options, updates):
    options = {"loss": "compact"} | options
    assert Plan.from_options(options).loss.teacher_steps == updates
    assert Plan.from_options(options | {"teacher_steps": 1500}).loss.teacher_steps == 1500


@pytest.mark.parametrize(("side", "real"), [(8, 2000), (48, 888), (80, 400)])
def test_large_images_get_a_smaller_real_batch(toy, posed, side, real):
    plan, problem = posed(toy((1, side, side), (3, 3)), loss="compact", width=8)
    assert len(Compact(plan.loss, problem, 1).draw(0, 2).real.rows) == real


def test_the_file_names_the_full_network_and_not_the_kernel(toy):
    small = fredlib.distill(toy(), steps=1, **SMALL | {"width": 64, "kernel_width": 8})
    assert (small.recipe["network"], small.recipe["width"]) == ("convnet", 64)


def test_it_keeps_the_contract_without_a_teacher():
    testing.check_loss("compact", teacher_steps=0, lifetime=2, real_batch=12, fit_steps=2)


@pytest.mark.parametrize("shape", [(5,), (2, 33), (1, 6, 7, 8), (3, 3, 9)], ids=str)
def test_it_takes_tables_signals_volumes_and_thin_images(toy, shape):
    small = fredlib.distill(toy(shape, (9, 2, 1)), steps=2, synthetic_batch=5, **SMALL)
    assert small.decode()[0].isfinite().all() and len(small.losses) == 2


@pytest.mark.parametrize("bias", [True, False])
def test_the_head_gives_a_users_networks_own_logits(loss_on_digits, bias):
    own = nn.Sequential(nn.Flatten(), nn.Linear(64, 9), nn.ReLU(), nn.Linear(9, 10, bias=bias))
    loss = loss_on_digits(network=own, width=None)
    weights, x, kernel = blend_at(loss, 0), torch.randn(5, 1, 8, 8), loss.turns[0].kernel
    logits = kernel.head(weights, kernel.network.features(weights, x))
    torch.testing.assert_close(logits, kernel.network.logits(weights, x))


def test_the_teacher_learns_and_the_blends_run_from_chance_to_it(loss_on_digits):
    loss, test = loss_on_digits(), fredlib.load_dataset("digits").test
    x = loss.problem.normalisation(test.x)
    kernel = loss.turns[0].kernel
    blends = [blend_at(loss, step) for step in range(30)]
    teacher, *scores = (
        (kernel.network.logits(weights, x).argmax(1) == test.y).float().mean()
        for weights in (kernel.teacher, *blends)
    )
    assert teacher > 0.8 and min(scores) < 0.3 and max(scores) > 0.75


def test_a_resumed_or_timed_run_trains_its_teacher_once(toy, monkeypatch, tmp_path):
    updates, take = [], Trainer.take
    monkeypatch.setattr(Trainer, "take", lambda *args: updates.append(take(*args)))
    for _ in range(2):
        fredlib.distill(toy(), minutes=0.005, checkpoint=tmp_path / "run", **SMALL)
    assert len(updates) == SMALL["teacher_steps"]


def test_the_added_terms_are_those_of_the_blend_in_stock_layers(loss_on_digits):
    bare, full = loss_on_digits(centres=0, confidence=0), loss_on_digits(centres=2, confidence=3)
    (x, y), real = bare.problem.balanced_batch(4, 99), bare.problem.balanced_batch(2, 0)[0]
    stock = ConvNet((1, 8, 8), 10, 16)
    nn.utils.vector_to_parameters(blend_at(full, 0), stock.parameters())
    gap = centre_gap(stock.blocks(x).flatten(1), stock.blocks(real).flatten(1), y, 10)
    wanted = 2 * gap + 3 * F.cross_entropy(stock(x), y)
    assert (full(x, y, 0) - bare(x, y, 0)).item() == pytest.approx(wanted.item(), rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_centre_gap_is_its_formula_when_a_class_is_missing(seed):
    generator = torch.Generator().manual_seed(seed)
    own, theirs = (torch.randn(count, 6, generator=generator) for count in (9, 20))
    classes = torch.randint(3, (9,), generator=generator)  # of four
    apart = [
        own[classes == c].mean(0) - theirs[5 * c : 5 * c + 5].mean(0) for c in classes.unique()
    ]
    wanted = torch.stack(apart).square().sum() / 24 / theirs.var(0, correction=0).mean()
    torch.testing.assert_close(centre_gap(own, theirs, classes, 4), wanted)


@pytest.mark.parametrize("widths", [(32, 128), (32, 40)], ids=str)
def test_a_wider_last_block_is_the_same_function_on_the_fast_engine(widths):
    kernel = Architecture(network=ConvNet((3, 16, 16), 4, widths[0], last=widths[1]))
    fast, plain = (
        kernel.build((3, 16, 16), 4, Hardware.of("cpu", e)) for e in ("float32", "plain")
    )
    x = torch.randn(8, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    weights, y = plain.initial_weights(0), torch.arange(8) % 4
    assert fast.features(weights, x).shape == (8, 4 * widths[1])
    torch.testing.assert_close(
        fast.gradient(weights, x, y), plain.gradient(weights, x, y), atol=1e-4, rtol=1e-3
    )

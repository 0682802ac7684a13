"""Each loss against its definition, written with a stock module and plain autograd in float64."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from fredlib.losses import LOSSES
from fredlib.losses.dc import official_loops
from fredlib.losses.walk_back import Unroll
from fredlib.networks import ConvNet, FastConvNet, Network
from fredlib.runtime.randomness import stream

CPU = torch.device("cpu")


@pytest.fixture
def check(toy, posed):
    """Compares a loss's value and gradient with `definition(module, x, y, real, labels, loss)`."""

    def compare(definition, **options):
        data = toy(sizes=(6, 6, 6))  # so that a real batch is the whole class
        plan, problem = posed(data, width=32, depth=2, augment="none", **options)
        loss = LOSSES[plan.run.loss](plan.loss, problem, ipc=2)
        x, y = torch.randn(6, 1, 8, 8, requires_grad=True), torch.arange(6) // 2
        value = loss(x, y, 0)
        module = copy.deepcopy(problem.network.module).double()
        weights = problem.network.initial_weights(problem.seed_for("network", 0))
        nn.utils.vector_to_parameters(weights.double(), module.parameters())
        real, labels = problem.fetch(torch.arange(18))
        expected = definition(module, x.double(), y, real.double(), labels, loss)
        assert value.item() == pytest.approx(expected.item(), rel=1e-4)
        ours, theirs = torch.autograd.grad(value, x)[0], torch.autograd.grad(expected, x)[0]
        assert (ours - theirs).norm() < 1e-3 * theirs.norm()

    return compare


def sgd(module, x, y, steps, lr, momentum):
    weights = dict(module.named_parameters())
    velocity = dict.fromkeys(weights, 0)
    for _ in range(steps):
        loss = F.cross_entropy(torch.func.functional_call(module, weights, x), y)
        gradients = torch.autograd.grad(loss, list(weights.values()), create_graph=True)
        velocity = {n: momentum * velocity[n] + g for n, g in zip(weights, gradients, strict=True)}
        weights = {name: weights[name] - lr * velocity[name] for name in weights}
    return weights


def test_gp(check):
    def definition(module, x, y, real, labels, _):
        """A linear layer trained in weight space by SGD with momentum, through plain autograd."""
        ours, theirs = module.blocks(x).flatten(1), module.blocks(real).flatten(1)
        ours, theirs = ours - ours.mean(0), theirs - ours.mean(0)
        kernel = ours @ ours.T
        lr = 6 / (kernel.trace() * (kernel / kernel.trace()).norm().detach())
        head, velocity = ours.new_zeros(ours.shape[1], 3).requires_grad_(), 0
        for _ in range(7):
            error = F.cross_entropy(ours @ head, y, reduction="sum")
            velocity = 0.9 * velocity + torch.autograd.grad(error, head, create_graph=True)[0]
            head = head - lr * velocity
        return F.cross_entropy(theirs @ head, labels)

    check(definition, loss="gp", fit_steps=7, real_batch=18)


def test_gp_with_a_ridge(check):
    def definition(module, x, y, real, labels, _):
        """The same posterior mean in weight space, which solves for features and not examples."""
        ours, theirs = module.blocks(x).flatten(1), module.blocks(real).flatten(1)
        ours, theirs = ours - ours.mean(0), theirs - ours.mean(0)
        noise = 0.3 * ours.square().sum(1).mean() * torch.eye(ours.shape[1])
        head = torch.linalg.solve(ours.T @ ours + noise, ours.T @ (F.one_hot(y).double() - 1 / 3))
        return F.cross_entropy(math.exp(2) * theirs @ head, labels)

    check(definition, loss="gp", ridge=0.3, real_batch=18)


def test_gp_trains_its_pool_and_replaces_old_networks(toy, posed, tiny):
    plan, problem = posed(toy(), **tiny["gp"] | {"pool": 1, "lifetime": 30, "width": 128})
    loss, (x, y) = LOSSES["gp"](plan.loss, problem, 1), problem.balanced_batch(4, 0)
    network, errors = loss.turns[0].kernel.network, []
    for step in range(31):
        loss(x, y, step)
        errors.append(F.cross_entropy(network.logits(loss.state["network0"], x), y))
    assert network.module.width == plan.loss.kernel_width < 128
    assert errors[29] < min(errors[0], errors[30]) / 4


def test_dm(check):
    def definition(module, x, y, real, labels, _):
        ours, theirs = module.blocks(x), module.blocks(real)
        return sum(
            (ours[y == c].mean(0) - theirs[labels == c].mean(0)).square().sum() for c in range(3)
        )

    check(definition, loss="dm")


def test_dc(check):
    def definition(module, x, y, real, labels, _):
        filters, total = [p for p in module.parameters() if p.dim() > 1], 0
        for c in range(3):
            losses = [
                F.cross_entropy(module(a[b == c]), b[b == c]) for a, b in ((x, y), (real, labels))
            ]
            ours, theirs = (
                torch.autograd.grad(each, filters, create_graph=True) for each in losses
            )
            for a, b in zip(ours, theirs, strict=True):
                total += (1 - F.cosine_similarity(a.flatten(1), b.flatten(1))).sum()
        return total

    check(definition, loss="dc")


def test_bptt(check):
    def definition(module, x, y, real, labels, _):
        weights = sgd(module, x, y, steps=3, lr=0.01, momentum=0.9)
        return F.cross_entropy(torch.func.functional_call(module, weights, real), labels)

    check(definition, loss="bptt", unroll=3, real_batch=6)


def test_tm(check):
    def definition(module, x, y, real, labels, loss):
        start, target = (loss.experts[0].snapshot(epoch).double() for epoch in (0, 2))
        nn.utils.vector_to_parameters(start, module.parameters())
        reached = nn.utils.parameters_to_vector(sgd(module, x, y, 3, 0.01, 0).values())
        return (reached - target).square().sum() / (start - target).square().sum()

    check(definition, loss="tm", unroll=3, experts=1, max_start=1, expert_epochs=2)


def test_cafe(check):
    def definition(module, x, y, real, labels, _):
        def places(images):
            first = module.blocks[0][:3](images)
            second = module.blocks[1][:3](module.blocks[0](images))
            pooled = module.blocks(images)
            return first, second, pooled, pooled.flatten(1)

        total = 0
        for weight, ours, theirs in zip((0.1, 1, 1, 1), places(x), places(real), strict=True):
            centres = torch.stack([ours[y == c].mean(0) for c in range(3)])
            targets = torch.stack([theirs[labels == c].mean(0) for c in range(3)])
            total += weight * (centres - targets).square().sum()
        return total + 0.01 * F.cross_entropy(theirs @ centres.T, labels, reduction="sum")

    check(definition, loss="cafe")


def own_module():
    return nn.Sequential(
        nn.Flatten(), nn.Linear(64, 16), nn.Tanh(), nn.Dropout(0.2), nn.Linear(16, 3)
    )


@pytest.mark.parametrize("momentum", [0.0, 0.9])
@pytest.mark.parametrize("kind", ["convnet", "own module with dropout"])
def test_walking_back_gives_plain_autograds_gradient(kind, momentum, toy, posed):
    module = (ConvNet((1, 8, 8), 3, 32, 2) if kind == "convnet" else own_module()).double()
    plain = Network(module, CPU)
    ours = FastConvNet(module, CPU) if kind == "convnet" else plain
    augment, y = posed(toy())[1].augment, torch.arange(9) % 3
    x = torch.randn(9, 1, 8, 8, dtype=torch.float64, requires_grad=True)
    lr = torch.tensor(0.03, dtype=torch.float64, requires_grad=True)

    def batch(examples, t):
        return augment(examples, stream(t)), y, t

    start = plain.initial_weights(0)
    direction = torch.randn_like(start)
    ends = (
        Unroll(ours, batch, 12, momentum)(start, x, lr),
        Unroll(plain, batch, 12, momentum).keeping_graph(start, x, lr),
    )
    walked, expected = (torch.autograd.grad(end, [x, lr], direction) for end in ends)
    torch.testing.assert_close(walked, expected, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("module", [ConvNet((1, 8, 8), 3, 32, 2), own_module()])
def test_an_unroll_keeps_only_one_weight_vector_per_step(module):
    network, x, y = Network(module, CPU), torch.randn(64, 1, 8, 8), torch.arange(64) % 3
    start, kept = network.initial_weights(0), {}
    for steps in (5, 50):
        unroll = Unroll(network, lambda examples, t: (examples, y, t), steps)
        end = unroll(start, x.requires_grad_(), torch.tensor(0.01))
        assert all(
            type(node).__name__ in ("AccumulateGrad", "NoneType")
            for node, _ in end.grad_fn.next_functions
        )
        kept[steps] = sum(tensor.numel() for tensor in end.grad_fn.saved_tensors)
    assert kept[50] - kept[5] == 45 * len(start)


def test_dc_loops_follow_the_official_table_and_fill_its_gaps():
    official = {1: (1, 1), 2: (1, 1), 10: (10, 50), 11: (10, 50), 20: (20, 25), 51: (50, 10)}
    assert {ipc: official_loops(ipc) for ipc in official} == official
    assert [official_loops(ipc) for ipc in (3, 100)] == [(3, 50), (50, 10)]

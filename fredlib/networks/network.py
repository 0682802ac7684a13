"""An architecture without weights, and the passes that every loss is built from."""

import copy
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from contextvars import copy_context
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from fredlib.networks.chunks import Chunked, chunk_size
from fredlib.networks.fast.convolution import GRAPH_ONLY
from fredlib.networks.fast.graphs import Graphs
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.randomness import seeded

Weights = dict[str, Tensor]


def batch_norms(module: nn.Module, frozen: bool) -> list[Any]:
    """Its BatchNorm layers whose parameters are all frozen, or the others."""
    layers = [m for m in module.modules() if isinstance(m, nn.modules.batchnorm._BatchNorm)]
    return [
        each
        for each in layers
        if frozen == (each.weight is not None and not each.weight.requires_grad)
    ]


def is_pretrained(module: nn.Module) -> bool:
    """Whether a trainable weight is beyond ±1/√(inputs), from which PyTorch draws fresh ones."""
    kinds = nn.Linear | nn.modules.conv._ConvNd
    weights = (layer.weight for layer in module.modules() if isinstance(layer, kinds))
    return any(w.requires_grad and w.abs().max() > 1.001 * w[0].numel() ** -0.5 for w in weights)


class Network:
    """Runs an `nn.Module` on weights that are passed in as one flat vector.

    It uses stock layers and, if `chunk` is `None`, whole batches. Subclasses replace the layers.
    A network's features are the input of its last `nn.Linear`. Frozen parameters keep their
    values, and are no part of the vector. A frozen BatchNorm keeps its statistics too.
    """

    #: Whether it stands for the official code, which keeps every graph and joins no batches.
    is_plain = False
    #: Whether a pass draws no random numbers, so that several networks can train side by side.
    is_pure = False
    #: On a GPU, what replays the passes of a pure network.
    graphs: Graphs | None = None

    def __init__(
        self, module: nn.Module, device: torch.device, chunk: int | None = None, half: bool = False
    ) -> None:
        self._blueprint = copy.deepcopy(module).cpu()
        self.module = copy.deepcopy(module).to(device)
        self.device, self.chunk, self.half = device, chunk, half
        self.shapes = {n: w.shape for n, w in module.named_parameters() if w.requires_grad}
        self._frozen_norms = batch_norms(self.module, frozen=True)
        #: Whether one example's output depends on the rest of its batch, during training.
        self.mixes_batch = bool(batch_norms(self.module, frozen=False))

    def initial_weights(self, seed: int, keep: bool = False) -> Tensor:
        """Fresh weights from each layer's own initialiser, or with `keep`, the module's own."""
        source = self.module if keep else self._blueprint
        for norm in () if keep else batch_norms(self.module, frozen=False):
            norm.reset_running_stats()
        with seeded(seed):
            for layer in () if keep else source.modules():
                for initialiser in ("reset_parameters", "_reset_parameters"):
                    if hasattr(layer, initialiser):
                        getattr(layer, initialiser)()
        weights = [w.detach().flatten() for w in source.parameters() if w.requires_grad]
        return torch.cat(weights or [torch.empty(0)]).to(self.device, non_blocking=True)

    def split(self, flat: Tensor) -> Weights:
        """Views of a flat vector, named and shaped like the module's parameters."""
        parts = flat.split([math.prod(shape) for shape in self.shapes.values()])
        pairs = zip(self.shapes.items(), parts, strict=True)
        return {name: part.view(shape) for (name, shape), part in pairs}

    def run_logits(self, weights: Weights, x: Tensor, training: bool = False) -> Tensor:
        """Logits (N, classes) of one chunk, differentiable in `weights` and `x`."""
        self.module.train(training)
        for layer in self._frozen_norms:
            layer.eval()
        # A CUDA graph cannot hold autocast's cache of converted weights.
        half = functools.partial(torch.autocast, dtype=torch.bfloat16, cache_enabled=False)
        with half(self.device.type) if self.half else nullcontext():
            return torch.func.functional_call(self.module, weights, x).to(x.dtype)

    def head(self) -> tuple[str, nn.Module]:
        """The last `nn.Linear`, after its name."""
        heads = [each for each in self.module.named_modules() if isinstance(each[1], nn.Linear)]
        if not heads:
            raise FredlibError("this loss needs a network whose last layer is an nn.Linear")
        return heads[-1]

    def run_features(self, weights: Weights, x: Tensor) -> Tensor:
        """Features (N, F) of one chunk."""
        seen: list[Tensor] = []
        with self.head()[1].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            self.run_logits(weights, x, training=self.mixes_batch)  # the batch's own statistics
        return seen[-1].flatten(1).to(x.dtype)

    def run_stages(self, weights: Weights, x: Tensor) -> list[Tensor]:
        """The output of each `nn.ReLU` and then the features, of one chunk, each (N, its size)."""
        stages: list[Tensor] = []
        with ExitStack() as hooks:
            for layer in self.module.modules():
                if isinstance(layer, nn.ReLU):
                    hook = layer.register_forward_hook(lambda *seen: stages.append(seen[2]))
                    hooks.enter_context(hook)
            features = self.run_features(weights, x)
        return [stage.flatten(1).to(x.dtype) for stage in (*stages, features)]

    def map(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """How chunks are scheduled: in turn here, since a module is not thread-safe."""
        return map(work, items)

    def per_example(self, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """`function(x)` chunk by chunk, once differentiable in `x`."""
        if self.chunk is None:
            return function(x)
        size = self._chunk_size(len(x))
        if x.requires_grad and torch.is_grad_enabled():
            return Chunked.apply(self.map, function, size, x)
        return torch.cat(list(self.map(torch.no_grad()(function), x.split(size))))

    def features(self, flat: Tensor, x: Tensor) -> Tensor:
        """Features (N, F) under frozen weights, differentiable in `x`."""
        return self._under_frozen(self.run_features, flat, x)

    def mean_features(self, flat: Tensor, batches: Sequence[Tensor]) -> Tensor:
        """The mean of each batch's `features`, (batches, F)."""
        if self.is_plain:
            return torch.stack([self.features(flat, batch).mean(0) for batch in batches])
        features = self.features(flat, torch.cat(list(batches)))
        return torch.stack([each.mean(0) for each in features.split(list(map(len, batches)))])

    def logits(self, flat: Tensor, x: Tensor) -> Tensor:
        """Logits (N, classes) under frozen weights, differentiable in `x`."""
        return self._under_frozen(self.run_logits, flat, x)

    def frozen(self, flat: Tensor) -> Weights:
        """Weights that take no gradient, in the form that is quickest to use many times."""
        return self.split(flat.detach())

    def loss_and_gradient(
        self, flat: Tensor, x: Tensor, y: Tensor, seed: int = 0
    ) -> tuple[Tensor, Tensor]:
        """The mean cross-entropy, and its gradient g, flat like θ. `seed` is for dropout."""

        def first_order(images: Tensor, labels: Tensor, flat: Tensor) -> tuple[Tensor, Tensor]:
            with torch.enable_grad():
                theta = flat.detach().requires_grad_()
                loss = self._summed_loss(theta, images, labels) / len(x)
                return loss.detach(), torch.autograd.grad(loss, theta)[0]

        with self._seeded(seed):
            parts = self._each_chunk(first_order, x, y, flat)
            loss, gradient = next(parts)
            for more_loss, more_gradient in parts:
                loss += more_loss
                gradient += more_gradient
        return loss, gradient

    def gradient(self, flat: Tensor, x: Tensor, y: Tensor, seed: int = 0) -> Tensor:
        """g = ∇_θ of the mean cross-entropy. `y` holds classes or probabilities."""
        return self.loss_and_gradient(flat, x, y, seed)[1]

    def gradient_vjp(
        self, flat: Tensor, x: Tensor, y: Tensor, v: Tensor, seed: int = 0, hessian: bool = True
    ) -> tuple[Tensor, Tensor, Tensor]:
        """<v, g>, its gradient for θ (the Hessian times v; valid with `hessian`) and for `x`.

        g is `gradient(flat, x, y, seed)`. Only one chunk's graph per thread is alive at a time.
        """

        def second_order(
            images: Tensor, labels: Tensor, flat: Tensor, v: Tensor
        ) -> Sequence[Tensor]:
            with torch.enable_grad():
                theta, images = flat.detach().requires_grad_(), images.detach().requires_grad_()
                one = v.new_ones((), requires_grad=True)  # g is linear in it, which gives <v, g>
                loss = one * self._summed_loss(theta, images, labels) / len(x)
                (context := copy_context()).run(GRAPH_ONLY.set, True)
                (g,) = context.run(torch.autograd.grad, loss, theta, create_graph=True)
                if hessian or self.graphs is not None:  # one replayed graph serves every caller
                    return torch.autograd.grad(g, [one, images, theta], v)
                return *torch.autograd.grad(g, [one, images], v), v.new_zeros(())

        inner, for_weights, for_images = v.new_zeros(()), torch.zeros_like(flat), []
        with self._seeded(seed):
            for product, images, weights in self._each_chunk(second_order, x, y, flat, v):
                inner += product
                for_weights += weights
                for_images.append(images)
        return inner, for_weights, torch.cat(for_images)

    def differentiable_gradient(self, flat: Tensor, x: Tensor, y: Tensor, seed: int = 0) -> Tensor:
        """`gradient`, differentiable in θ and `x`: by its graph, or in chunks by `gradient_vjp`."""
        if self.chunk is not None:
            return _ReplayedGradient.apply(self, flat, x, y, seed)
        theta = flat if flat.requires_grad else flat.detach().requires_grad_()
        with self._seeded(seed):
            loss = self._summed_loss(theta, x, y) / len(x)
        return torch.autograd.grad(loss, theta, create_graph=True)[0]

    def _under_frozen(self, run: Callable[..., Tensor], flat: Tensor, x: Tensor) -> Tensor:
        if self.graphs is None:
            return self.per_example(functools.partial(run, self.frozen(flat)), x)
        replay = functools.partial(
            self.graphs.differentiable, run.__name__, lambda part, w: run(self.frozen(w), part)
        )
        return torch.cat([replay(p, flat.detach()) for p in x.split(self._chunk_size(len(x)))])

    def _each_chunk(self, work: Any, x: Tensor, y: Tensor, *shared: Tensor) -> Iterator[Any]:
        size = self._chunk_size(len(x))
        if self.graphs is not None:
            work = functools.partial(self.graphs, (work.__name__, len(x)), work)
        chunks = list(zip(x.detach().split(size), y.split(size), strict=True))
        return self.map(lambda chunk: work(*chunk, *shared), chunks)

    def _chunk_size(self, count: int) -> int:
        """A CPU's chunks share out its cores and fit its cache; a GPU's only limit its memory."""
        return chunk_size(count, self.chunk) if self.device.type == "cpu" else self.chunk or count

    def _seeded(self, seed: int) -> AbstractContextManager[None]:
        return nullcontext() if self.is_pure else seeded(seed, self.device)

    def _summed_loss(self, theta: Tensor, x: Tensor, y: Tensor) -> Tensor:
        if not self.shapes:
            raise FredlibError(
                "all of the network's parameters are frozen, so it cannot be trained"
            )
        logits = self.run_logits(self.split(theta), x, training=True)
        return F.cross_entropy(logits, y, reduction="sum")


class PlainNetwork(Network):
    """Stock layers on whole float32 batches: the tests' oracle and the benchmark's baseline."""

    is_plain = True


class _ReplayedGradient(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, network: Network, flat: Tensor, x: Tensor, y: Tensor, seed: int
    ) -> Tensor:
        ctx.network, ctx.seed = network, seed
        ctx.save_for_backward(flat, x, y)
        return network.gradient(flat, x, y, seed)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, v: Tensor) -> tuple[Tensor | None, ...]:
        arguments = *ctx.saved_tensors, v, ctx.seed, ctx.needs_input_grad[1]
        _, for_weights, for_images = ctx.network.gradient_vjp(*arguments)
        return None, for_weights, for_images, None, None

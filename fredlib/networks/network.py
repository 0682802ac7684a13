"""An architecture without weights, and the passes that every loss is built from."""

import copy
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from fredlib.networks.chunks import Chunked, chunk_size
from fredlib.networks.draws import upload
from fredlib.networks.fast.needs import limited_needs
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.randomness import seeded

#: A module's parameters by name
Weights = dict[str, Tensor]
#: (outputs, labels) -> the mean loss of a batch
Criterion = Callable[[Tensor, Tensor], Tensor]


def batch_norms(module: nn.Module, frozen: bool) -> list[Any]:
    """Its BatchNorm layers whose parameters are frozen, or else the others."""

    def is_frozen(layer: Any) -> bool:
        return layer.weight is not None and not layer.weight.requires_grad

    layers = [
        each for each in module.modules() if isinstance(each, nn.modules.batchnorm._BatchNorm)
    ]
    return [layer for layer in layers if is_frozen(layer) == frozen]


class Network:
    """Runs an `nn.Module` on weights θ that are passed in as one flat vector.

    It uses stock layers and, if `chunk` is `None`, whole batches. Subclasses replace the layers.
    A network's features are the input of its last `nn.Linear`. Frozen parameters keep their
    values, and are no part of the vector. A frozen BatchNorm keeps its statistics too.

    The methods that begin with `run_` take one chunk, and the weights by name. The others take a
    batch of any size, and the flat vector. A `seed` is for dropout; with `None`, dropout takes
    the global generator.
    """

    #: Whether it stands for the official code, which keeps every graph and joins no batches.
    is_plain = False
    #: Whether a pass draws no random numbers, so that several networks can train side by side.
    is_pure = False
    #: Whether its passes may be part of a CUDA graph.
    is_replayable = False

    def __init__(
        self, module: nn.Module, device: torch.device, chunk: int | None = None, half: bool = False
    ) -> None:
        self.module = copy.deepcopy(module).to(device)
        self.device = device
        #: The most examples that pass through at once.
        self.chunk = chunk
        #: Whether to compute in bfloat16.
        self.half = half
        self.shapes = {n: w.shape for n, w in module.named_parameters() if w.requires_grad}
        #: Whether one example's output depends on the rest of its batch, during training.
        self.mixes_batch = bool(batch_norms(self.module, frozen=False))
        self._frozen_norms = batch_norms(self.module, frozen=True)
        self._on_host = copy.deepcopy(module).cpu()  # fresh weights are drawn in this copy

    def draw_weights(self, seed: int) -> Tensor:
        """Fresh weights from each layer's own initialiser, on the host."""
        with seeded(seed):
            for layer in self._on_host.modules():
                for initialiser in ("reset_parameters", "_reset_parameters"):
                    if hasattr(layer, initialiser):
                        getattr(layer, initialiser)()
        return _flat_weights(self._on_host)

    def initial_weights(self, seed: int, keep: bool = False) -> Tensor:
        """Fresh weights on the device, or with `keep`, the module's own."""
        if keep:
            return _flat_weights(self.module).to(self.device)
        for norm in batch_norms(self.module, frozen=False):
            norm.reset_running_stats()
        return upload(self.draw_weights(seed), self.device)

    def dropout_seed(self, seed: int) -> int | None:
        """The seed as a step's draws hold it. A pure network has none, so its steps are alike."""
        return None if self.is_pure else seed

    def rate(self, lr: float) -> Tensor:
        """A learning rate as a step's draws hold it."""
        precision = next(self.module.parameters(), torch.empty(0)).dtype
        return torch.tensor(lr, dtype=precision)

    def expect_updates(self, updates: int, x: Tensor, y: Tensor) -> None:
        """Prepare for this many updates on batches like (x, y), if there is a way to gain by it."""

    def split(self, flat: Tensor) -> Weights:
        """Views of a flat vector, named and shaped like the module's parameters."""
        parts = flat.split([math.prod(shape) for shape in self.shapes.values()])
        pairs = zip(self.shapes.items(), parts, strict=True)
        return {name: part.view(shape) for (name, shape), part in pairs}

    def frozen(self, flat: Tensor) -> Weights:
        """Weights that take no gradient, in the form that is quickest to use many times."""
        return self.split(flat.detach())

    def head(self) -> tuple[str, nn.Module]:
        """The name of the last `nn.Linear`, and that layer."""
        heads = [each for each in self.module.named_modules() if isinstance(each[1], nn.Linear)]
        if not heads:
            raise FredlibError("this loss needs a network whose last layer is an nn.Linear")
        return heads[-1]

    def run_logits(self, weights: Weights, x: Tensor, training: bool = False) -> Tensor:
        """Logits (N, classes), differentiable in `weights` and `x`."""
        self.module.train(training)
        for layer in self._frozen_norms:
            layer.eval()
        with self._precision():
            return torch.func.functional_call(self.module, weights, x).to(x.dtype)

    def run_features(self, weights: Weights, x: Tensor) -> Tensor:
        """Features (N, F). BatchNorm takes the batch's own statistics."""
        seen: list[Tensor] = []
        _, head = self.head()
        with head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            self.run_logits(weights, x, training=self.mixes_batch)
        return seen[-1].flatten(1).to(x.dtype)

    def run_stages(self, weights: Weights, x: Tensor) -> list[Tensor]:
        """The output of each `nn.ReLU` and then the features, each (N, its size)."""
        stages: list[Tensor] = []
        with self.watching(nn.ReLU, stages.append):
            features = self.run_features(weights, x)
        return [stage.flatten(1).to(x.dtype) for stage in (*stages, features)]

    def watching(self, kind: type, see: Callable[[Tensor], None]) -> ExitStack:
        """A context in which `see` gets the output of every stock layer of this kind."""
        hooks = ExitStack()
        for layer in self.module.modules():
            if isinstance(layer, kind):
                hooks.enter_context(layer.register_forward_hook(lambda _, __, output: see(output)))
        return hooks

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
        return self.per_example(functools.partial(self.run_features, self.frozen(flat)), x)

    def logits(self, flat: Tensor, x: Tensor) -> Tensor:
        """Logits (N, classes) under frozen weights, differentiable in `x`."""
        return self.per_example(functools.partial(self.run_logits, self.frozen(flat)), x)

    def mean_features(self, flat: Tensor, batches: Sequence[Tensor]) -> Tensor:
        """The mean of each batch's `features`, (batches, F)."""
        if self.is_plain:
            return torch.stack([self.features(flat, batch).mean(0) for batch in batches])
        features = self.features(flat, torch.cat(list(batches)))
        return torch.stack([each.mean(0) for each in features.split(list(map(len, batches)))])

    def loss_and_gradient(
        self,
        flat: Tensor,
        x: Tensor,
        y: Tensor,
        seed: int | None = 0,
        criterion: Criterion = F.cross_entropy,
    ) -> tuple[Tensor, Tensor]:
        """The batch's mean loss, and its gradient g for θ. `y` holds classes or probabilities."""

        @torch.enable_grad()
        def of_chunk(examples: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
            theta = flat.detach().requires_grad_()
            loss = self._mean_loss(theta, examples, labels, criterion) * (len(examples) / len(x))
            return loss.detach(), torch.autograd.grad(loss, theta)[0]

        with self._seeded(seed):
            chunks = self._each_chunk(of_chunk, x, y)
            loss, gradient = next(chunks)
            for more_loss, more_gradient in chunks:
                loss += more_loss
                gradient += more_gradient
        return loss, gradient

    def gradient(
        self,
        flat: Tensor,
        x: Tensor,
        y: Tensor,
        seed: int | None = 0,
        criterion: Criterion = F.cross_entropy,
    ) -> Tensor:
        """g = ∇_θ of the batch's mean loss, flat like θ."""
        return self.loss_and_gradient(flat, x, y, seed, criterion)[1]

    def gradient_vjp(
        self,
        flat: Tensor,
        x: Tensor,
        y: Tensor,
        v: Tensor,
        seed: int | None = 0,
        hessian: bool = True,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """<v, g>, its gradient for θ and its gradient for `x`, where g is `gradient(flat, x, y)`.

        The gradient for θ is the Hessian times v, or zeros without `hessian`. Only one chunk's
        graph per thread is alive at a time.
        """

        @torch.enable_grad()
        def of_chunk(examples: Tensor, labels: Tensor) -> Sequence[Tensor]:
            theta = flat.detach().requires_grad_()
            examples = examples.detach().requires_grad_()
            one = v.new_ones((), requires_grad=True)  # g is linear in it, which gives <v, g>
            with limited_needs(examples=False, weight_values=False) as needs:
                loss = one * self._mean_loss(theta, examples, labels) * (len(examples) / len(x))
                (g,) = torch.autograd.grad(loss, theta, create_graph=True)
            if hessian:
                return torch.autograd.grad(g, [one, theta, examples], v)
            needs.weights = False
            product, for_examples = torch.autograd.grad(g, [one, examples], v)
            return product, v.new_zeros(()), for_examples

        inner = v.new_zeros(())
        for_weights = torch.zeros_like(flat)
        for_x = []
        with self._seeded(seed):
            for product, weights_part, examples_part in self._each_chunk(of_chunk, x, y):
                inner += product
                for_weights += weights_part
                for_x.append(examples_part)
        return inner, for_weights, torch.cat(for_x)

    def gradient_with_graph(
        self, flat: Tensor, x: Tensor, y: Tensor, seed: int | None = 0
    ) -> Tensor:
        """`gradient` of the whole batch at once, with the graph that differentiates it."""
        theta = flat if flat.requires_grad else flat.detach().requires_grad_()
        with self._seeded(seed), limited_needs(examples=False):
            loss = self._mean_loss(theta, x, y)
            return torch.autograd.grad(loss, theta, create_graph=True)[0]

    def differentiable_gradient(
        self, flat: Tensor, x: Tensor, y: Tensor, seed: int | None = 0
    ) -> Tensor:
        """`gradient`, differentiable in θ and `x`: by its graph, or in chunks by `gradient_vjp`."""
        if self.chunk is None:
            return self.gradient_with_graph(flat, x, y, seed)
        return _RecomputedGradient.apply(self, flat, x, y, seed)

    def _each_chunk(self, work: Callable[..., Any], x: Tensor, y: Tensor) -> Iterator[Any]:
        size = self._chunk_size(len(x))
        chunks = list(zip(x.detach().split(size), y.split(size), strict=True))
        return self.map(lambda chunk: work(*chunk), chunks)

    def _chunk_size(self, count: int) -> int:
        """A CPU's chunks share out its cores and fit its cache; a GPU's only limit its memory."""
        if self.device.type == "cpu":
            return chunk_size(count, self.chunk)
        return self.chunk or count

    def _precision(self) -> AbstractContextManager[Any]:
        if not self.half:
            return nullcontext()
        # A CUDA graph cannot hold autocast's cache of converted weights.
        return torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)

    def _seeded(self, seed: int | None) -> AbstractContextManager[None]:
        return nullcontext() if self.is_pure or seed is None else seeded(seed, self.device)

    def _mean_loss(
        self, theta: Tensor, x: Tensor, y: Tensor, criterion: Criterion = F.cross_entropy
    ) -> Tensor:
        if not self.shapes:
            raise FredlibError(
                "all of the network's parameters are frozen, so it cannot be trained"
            )
        return criterion(self.run_logits(self.split(theta), x, training=True), y)


class PlainNetwork(Network):
    """Stock layers on whole float32 batches: the tests' oracle and the benchmark's baseline."""

    is_plain = True


def _flat_weights(module: nn.Module) -> Tensor:
    weights = [each.detach().flatten() for each in module.parameters() if each.requires_grad]
    return torch.cat(weights or [torch.empty(0)])


class _RecomputedGradient(torch.autograd.Function):
    """A gradient that keeps no graph, and rebuilds it chunk by chunk in the backward pass."""

    @staticmethod
    def forward(
        ctx: Any, network: Network, flat: Tensor, x: Tensor, y: Tensor, seed: int | None
    ) -> Tensor:
        ctx.network = network
        ctx.seed = seed
        ctx.save_for_backward(flat, x, y)
        return network.gradient(flat, x, y, seed)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, v: Tensor) -> tuple[Tensor | None, ...]:
        flat, x, y = ctx.saved_tensors
        hessian = ctx.needs_input_grad[1]
        _, for_weights, for_x = ctx.network.gradient_vjp(flat, x, y, v, ctx.seed, hessian)
        return None, for_weights, for_x, None, None

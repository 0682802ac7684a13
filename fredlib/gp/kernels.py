"""Kernels on GPyTorch's interface, with their scales taken from the data."""

import math
from typing import Any

import torch
from gpytorch.constraints import Positive
from gpytorch.kernels import Kernel, MaternKernel, RBFKernel, ScaleKernel
from torch import Tensor

from fredlib.gp import KERNELS
from fredlib.runtime.errors import FredlibError, unknown
from fredlib.runtime.settings import Json


def log_scale() -> Positive:
    """Learn a positive number through its logarithm, so that Adam's steps are relative."""
    return Positive(transform=torch.exp, inv_transform=torch.log)


class RBF(RBFKernel):
    """exp(-|x - x'|² / 2l²).

    GPyTorch divides the inputs by l and centres them, which makes autograd differentiate every
    value of a batch. For float32 batches the products are scaled instead.
    """

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        if diag or x2.dtype != torch.float32 or x1.shape == x2.shape:
            return super().forward(x1, x2, diag=diag, **params)
        squares = _squares(x1)[..., :, None] + _squares(x2)[..., None, :] - 2 * x1 @ x2.mT
        return (squares.clamp(min=0) * (-0.5 / self.lengthscale.float() ** 2)).exp()


class NTK(Kernel):
    """The neural tangent kernel of one infinitely wide ReLU layer, weight variance 2.

    With s = 2 x·x'/l² + b², q = sqrt(s(x, x) s(x', x')) and t = arccos(s / q), it is
    (q sin t + 2 s (π - t)) / π + b². The usual parameterisation has l² = d.
    """

    has_lengthscale = True

    def __init__(self, bias: float = 1.0, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.bias = bias

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        scale = 2 / self.lengthscale.reshape(()).to(x1.dtype) ** 2
        bias = self.bias**2
        own1 = scale * _squares(x1) + bias  # s(x, x)
        own2 = scale * _squares(x2) + bias
        same = x1.shape == x2.shape and torch.equal(x1, x2)
        if diag and same:
            return 2 * own1 + bias
        s = scale * (x1 @ x2.mT) + bias
        q = own1.sqrt()[..., :, None] * own2.sqrt()[..., None, :]
        edge = 1 - 8 * torch.finfo(s.dtype).eps  # arccos has an infinite slope at ±1
        angle = (s / q).clamp(-edge, edge).acos()
        values = (q * angle.sin() + 2 * s * (math.pi - angle)) / math.pi + bias
        if same:  # the clamp would spoil the diagonal, where t is exactly 0
            values = values.diagonal_scatter(2 * own1 + bias, dim1=-2, dim2=-1)
        return values.diagonal(dim1=-2, dim2=-1) if diag else values


class EmpiricalNTK(Kernel):
    """J(x)·J(x') of a trained network V relu(W x + b) + c, averaged over its outputs.

    With h = relu(W x + b), gates g = [h > 0] and `gain` the mean of V² over outputs, it is
    h·h' + 1 + (x·x' + 1) Σ_j gain_j g_j g'_j. The gates make it jump, and pass no gradient.
    """

    def __init__(self, weight: Tensor, bias: Tensor, gain: Tensor) -> None:
        super().__init__()
        for name, tensor in {"weight": weight, "bias": bias, "gain": gain}.items():
            self.register_buffer(name, tensor.detach().clone())

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        def product(a: Tensor, b: Tensor) -> Tensor:
            return (a * b).sum(-1) if diag else a @ b.mT

        def hidden(x: Tensor) -> Tensor:
            return (x @ self.weight.to(x).T + self.bias.to(x)).relu()

        h1 = hidden(x1)
        h2 = hidden(x2)
        gates = product((h1 > 0) * self.gain.to(x1), (h2 > 0).to(x2))
        return product(h1, h2) + 1 + (product(x1, x2) + 1) * gates


def make_kernel(
    name: str,
    lengthscale: float | None = 1.0,
    outputscale: float = 1.0,
    bias: float = 1.0,
    network: dict[str, Tensor] | None = None,
) -> ScaleKernel:
    """A float64 kernel by name. `bias` is the NTK's; `network` holds `EmpiricalNTK`'s tensors."""
    if name == "rbf":
        base: Kernel = RBF(lengthscale_constraint=log_scale())
    elif name == "laplace":
        base = MaternKernel(nu=0.5, lengthscale_constraint=log_scale())
    elif name == "ntk":
        base = NTK(bias, lengthscale_constraint=log_scale())
    elif name == "entk":
        if not network:
            raise FredlibError("the empirical NTK needs a trained network")
        base = EmpiricalNTK(**network)
    else:
        raise unknown("kernel", name, KERNELS)
    kernel = ScaleKernel(base, outputscale_constraint=log_scale()).double()
    kernel.outputscale = torch.tensor(outputscale, dtype=torch.float64)
    if base.has_lengthscale:
        base.lengthscale = torch.tensor(lengthscale, dtype=torch.float64)
    return kernel


def scaled_kernel(
    name: str,
    x: Tensor,
    variance: float = 1.0,
    lengthscale: float | None = None,
    network: dict[str, Tensor] | None = None,
) -> ScaleKernel:
    """A kernel with mean prior `variance` on the rows `x`, and l their distance from their mean."""
    x = x.double()
    lengthscale = lengthscale or float(x.var(0, correction=0).sum().sqrt())
    if lengthscale == 0:
        raise FredlibError("all training examples are equal, so there is nothing to distil")
    unit = make_kernel(name, lengthscale, network=network).to(x.device)
    scale = variance / float(diagonal(unit, x).detach().mean())
    return make_kernel(name, lengthscale, scale, network=network).to(x.device)


def describe(name: str, kernel: ScaleKernel) -> Json:
    """The keywords of `make_kernel` that rebuild `kernel`, but for an empirical NTK's network."""
    base = kernel.base_kernel
    described: Json = {
        "name": name,
        "lengthscale": base.lengthscale.item() if base.has_lengthscale else None,
        "outputscale": kernel.outputscale.item(),
    }
    if name == "ntk":
        described["bias"] = base.bias
    return described


def gram(kernel: Kernel, a: Tensor, b: Tensor | None = None) -> Tensor:
    """The dense float64 matrix k(a, b), computed in the precision of `b`; k(a, a) in float64."""
    if b is None:
        a = b = a.double()
    return kernel.forward(a.to(b.dtype), b).double()


def diagonal(kernel: Kernel, x: Tensor) -> Tensor:
    """k(x, x) for each row, (N,), float64."""
    if isinstance(getattr(kernel, "base_kernel", None), RBFKernel | MaternKernel):
        return kernel.outputscale.double().expand(len(x))
    return kernel.forward(x, x, diag=True).double()


def _squares(x: Tensor) -> Tensor:
    """|x|² of each row."""
    if x.requires_grad:  # a norm has no gradient at zero
        return x.square().sum(-1)
    return torch.linalg.vector_norm(x, dim=-1).square()  # this makes no copy of a large batch

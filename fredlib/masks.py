"""Which k frequencies a class keeps. Each rule scores every position; the mask is the top k."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fredlib.runtime.errors import FredlibError
from fredlib.transforms import Transform


@dataclass(frozen=True)
class Evidence:
    """What a rule may look at for one class. Batches are `(N, C, *sides)` and made on demand."""

    transform: Transform
    k: int
    generator: torch.Generator
    #: The images that the class's synthetic images start from.
    start: Tensor
    #: Every training image of the class, in batches.
    examples: Callable[[], Iterable[Tensor]]
    #: Gradients of a task loss with respect to some images of the class.
    gradients: Callable[[], Tensor]


def coefficient_variance(transform: Transform, batches: Iterable[Tensor]) -> Tensor:
    """`(*sides)`: the variance of each coefficient over the images, summed over channels."""
    count = 0
    total = torch.zeros(())
    squares = torch.zeros(())
    origin = None
    for batch in batches:
        images = batch.double()
        if origin is None:
            origin = images[0]  # measured from here, identical images have exactly no variance
        coefficients = transform.forward(images - origin)
        count += len(batch)
        total = total + coefficients.sum(0)
        squares = squares + coefficients.abs().square().sum(0)
    variance = squares / count - (total / count).abs().square()
    return variance.sum(0)


def _total_magnitude(transform: Transform, batches: Iterable[Tensor]) -> Tensor:
    """`(*sides)`: each coefficient's magnitude, summed over the images and channels."""
    return torch.stack([transform.forward(batch).abs().sum((0, 1)) for batch in batches]).sum(0)


def frequency_rank(transform: Transform) -> Tensor:
    """`(*sides)`: 0 for the lowest frequency, counting outwards in squares around it."""
    frequencies = transform.frequencies()
    square = frequencies.amax(0)
    within_square = 1e-6 * frequencies.sum(0)
    order = (square + within_square).flatten().argsort(stable=True)
    return order.argsort().view(transform.sides)


def _amplitude(evidence: Evidence) -> Tensor:
    return _total_magnitude(evidence.transform, evidence.examples())


def _variance_or_amplitude(evidence: Evidence, batches: Iterable[Tensor]) -> Tensor:
    variance = coefficient_variance(evidence.transform, batches)
    return variance if variance.any() else _amplitude(evidence)  # one image has no variance


def _distance_from_middle(evidence: Evidence) -> Tensor:
    rank = frequency_rank(evidence.transform)
    return (rank - (rank.numel() - 1) / 2).abs()


MASKS: dict[str, Callable[[Evidence], Tensor]] = {
    "variance": lambda e: _variance_or_amplitude(e, e.examples()),
    # The official code ranks the channel mean of the few starting images.
    "variance-few": lambda e: _variance_or_amplitude(e, [e.start.mean(1, keepdim=True)]),
    "low-pass": lambda e: -frequency_rank(e.transform),
    "high-pass": lambda e: frequency_rank(e.transform),
    "band-pass": lambda e: -_distance_from_middle(e),
    "band-stop": _distance_from_middle,
    "random": lambda e: torch.rand(e.transform.sides, generator=e.generator),
    "amplitude": _amplitude,
    "gradient": lambda e: _total_magnitude(e.transform, [e.gradients()]),
}


def top_k(scores: Tensor, k: int) -> Tensor:
    """A boolean mask, shaped like `scores`, of its k largest entries. Ties go to the earliest."""
    order = scores.flatten().argsort(descending=True, stable=True)
    rank = order.argsort()
    return (rank < k).view(scores.shape)


def choose_mask(rule: str, evidence: Evidence) -> Tensor:
    """`(*sides)`, boolean, on the CPU: the k positions that `rule` keeps."""
    return top_k(MASKS[rule](evidence).cpu(), evidence.k)


def pack_masks(masks: Tensor) -> Tensor:
    """Boolean (..., positions) -> uint8 (..., ceil(positions / 8)), highest bit first."""
    return torch.from_numpy(np.packbits(masks.cpu().numpy(), axis=-1))


def unpack_masks(packed: Tensor, positions: int) -> Tensor:
    """Undo `pack_masks`."""
    if packed.shape[-1] != math.ceil(positions / 8):
        raise FredlibError(f"its masks are damaged: they do not have {positions} bits")
    return torch.from_numpy(np.unpackbits(packed.cpu().numpy(), axis=-1, count=positions)).bool()

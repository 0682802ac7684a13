"""3 x 3 convolutions of small maps, whose rows are too short for the backend's kernels."""

import torch
import torch.nn.functional as F
from torch import Tensor

#: Up to this width a map is unfolded into patches.
UNFOLDED_WIDTH = 4
#: Up to this width, a bfloat16 weight gradient gains by interleaving maps into rows of `ROW`.
INTERLEAVED_WIDTH = 8
ROW = 32


def width(x: Tensor, weight: Tensor, padding: int) -> float:
    """The width of the map, or infinity if this is no such convolution."""
    is_usual = x.is_cpu and x.dtype != torch.float64 and (padding, weight.shape[2:]) == (1, (3, 3))
    return x.shape[3] if is_usual and x.shape[1] >= 64 else torch.inf


def output(x: Tensor, weight: Tensor) -> Tensor:
    """(N, C, H, W), (F, C, 3, 3) -> (N, F, H, W), as one matrix product."""
    y = _patches(x) @ weight.movedim(1, -1).flatten(1).T
    return y.view(len(x), *x.shape[2:], -1).movedim(-1, 1)


def input_gradient(g: Tensor, weight: Tensor) -> Tensor:
    """The gradient of <g, output(x, weight)> for x."""
    mirrored = weight.permute(2, 3, 0, 1).flip(0, 1).flatten(0, 2)
    return (_patches(g) @ mirrored).view(len(g), *g.shape[2:], -1).movedim(-1, 1)


def weight_gradient(g: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """Its gradient for the weight. Wider maps are interleaved into long rows, and dilated."""
    if x.shape[3] <= UNFOLDED_WIDTH:
        rows = g.movedim(1, -1).flatten(0, 2).T.contiguous()
        return (rows @ _patches(x)).view(len(rows), 3, 3, -1).movedim(-1, 1)
    count = ROW // x.shape[3]

    def interleaved(maps: Tensor) -> Tensor:
        """(N, C, H, W) -> (N / count, C, H, W count). Maps of zeros fill the last group."""
        filled = F.pad(maps.movedim(1, -1), [0] * 7 + [-len(maps) % count])
        groups = filled.unflatten(0, (-1, count))  # (groups, count, H, W, C)
        return groups.movedim(1, 3).flatten(2, 3).movedim(-1, 1)

    # Padding and dilating by `count` along the rows keeps each map to itself.
    geometry = ([1, 1], [1, count], [1, count], False, [0, 0], 1, [False, True, False])
    g, x = interleaved(g), interleaved(x)
    return torch.ops.aten.convolution_backward(g, x, weight, None, *geometry)[1]


def _patches(x: Tensor) -> Tensor:
    """(N H W, 9 C): the neighbours of each position."""
    padded = F.pad(x.movedim(1, -1), (0, 0, 1, 1, 1, 1)).contiguous()
    return padded.unfold(1, 3, 1).unfold(2, 3, 1).movedim(3, -1).reshape(-1, 9 * x.shape[1])

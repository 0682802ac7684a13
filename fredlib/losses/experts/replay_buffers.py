"""Imports the `replay_buffer_N.pt` files of the MTT and FreD code."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from fredlib.losses.experts.expert import Expert
from fredlib.networks import Network
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.files import read_pt
from fredlib.runtime.settings import fingerprint


def import_buffer(path: Path, network: Network, epochs: int, cache: Path) -> list[Expert]:
    """Copy the first `epochs` epochs of each trajectory into `cache`, one file each.

    A buffer is a list of trajectories, each a list of snapshots, each a list of parameters.
    """
    buffer: Any = read_pt(path)
    if not _is_nested(buffer, depth=3):
        raise FredlibError(f"{path} is not a list of trajectories of lists of parameters")
    folder = cache / f"imported-{fingerprint({'path': str(path.resolve()), 'epochs': epochs})}"
    ours = [tuple(shape) for shape in network.shapes.values()]
    experts = []
    for number, trajectory in enumerate(buffer):
        snapshots = []
        for parameters in trajectory[: epochs + 1]:
            if (theirs := [tuple(tensor.shape) for tensor in parameters]) != ours:
                raise FredlibError(
                    f"{path} was made with another network: its {len(theirs)} parameters run from "
                    f"{theirs[0]} to {theirs[-1]}, and ours, {len(ours)}, from {ours[0]} to "
                    f"{ours[-1]}; check network, width and depth"
                )
            snapshots.append(torch.cat([tensor.float().flatten() for tensor in parameters]))
        experts.append(Expert(folder / f"expert-{number:03}.safetensors"))
        experts[-1].write(snapshots)
        experts[-1].check(epochs, f"trajectory {number} of {path}")
    return experts


def _is_nested(value: object, depth: int) -> bool:
    if depth == 0:
        return isinstance(value, Tensor)
    if not isinstance(value, list | tuple) or not value:
        return False
    return all(_is_nested(each, depth - 1) for each in value)

"""Random streams addressed by a path such as (seed, "real", step, class).

A stream depends on its path alone, so resuming a run or splitting it changes no draw.
"""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def derive_seed(*path: int | str) -> int:
    """A 63-bit seed that depends on every element of `path`."""
    digest = hashlib.sha256(repr(path).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


def stream(*path: int | str) -> torch.Generator:
    """A CPU generator for `path`. Drawing on the CPU gives every device the same values."""
    return torch.Generator().manual_seed(derive_seed(*path))


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Lend a seeded global generator to layers that take no other (initialisers, dropout).

    The caller's global state is restored afterwards.
    """
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def sample_indices(population: int, count: int, generator: torch.Generator) -> torch.Tensor:
    """`count` indices below `population` in random order; none repeats until all have been used."""
    rounds = math.ceil(count / population)
    orders = [torch.randperm(population, generator=generator) for _ in range(rounds)]
    return torch.cat(orders)[:count]

"""The examples that a synthetic set starts from. With `steps=0` they are the coreset baselines."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.problem.near_copies import distinct_rows
from fredlib.problem.task import Problem
from fredlib.runtime import limits
from fredlib.runtime.randomness import sample_indices

STARTS = ("random", "herding", "noise", "blends")
REPEAT_NOISE = 0.05
#: A blend is the mean of this many real examples.
BLENDED = 8
#: A mean is duller than its parts. Blends are stretched to this share of their class's spread.
BLEND_SPREAD = 0.9
#: A large class finds its neighbours among a sample of about this many values.
SEARCHED_VALUES = 2**25


def starting_examples(problem: Problem, per_class: int, start: str) -> Tensor:
    """(classes, per_class, C, *sides), normalised.

    A class with too few examples gives each in turn, and the repeats get a little noise: exact
    copies would receive equal gradients and never separate. The problem's `given` examples
    come before any others.
    """
    limits.check_decoded(problem.layout.budget(per_class))
    classes = []
    for label, members in enumerate(problem.members):
        generator = problem.stream("start", label)
        order = sample_indices(len(members), per_class, generator)
        noise = torch.randn(per_class, *problem.layout.shape, generator=generator)
        noise = noise.to(problem.device)
        if start == "herding":
            order[: len(members)] = herd(problem.features_of(label), min(per_class, len(members)))
        if start == "blends":
            examples = blends(problem, label, per_class, generator)
        else:
            examples, _ = problem.fetch(members[order])
        examples[len(members) :] += REPEAT_NOISE * noise[len(members) :]
        if start == "noise":
            examples = noise
        given = problem.given.get(label, examples[:0])
        classes.append(torch.cat([given, examples])[:per_class])
    return torch.stack(classes)


def herd(features: Tensor, count: int) -> Tensor:
    """Indices of `count` rows, each bringing the chosen rows' mean closest to the full mean."""
    centred = features - features.mean(0)
    lengths = centred.square().sum(1)
    total = torch.zeros_like(centred[0])
    chosen: list[int] = []
    for _ in range(count):
        distance = lengths + 2 * centred @ total  # |total + row|², less a constant
        distance[chosen] = torch.inf
        chosen.append(int(distance.argmin()))
        total += centred[chosen[-1]]
    return torch.tensor(chosen)


def blends(problem: Problem, label: int, count: int, generator: torch.Generator) -> Tensor:
    """`count` means, each of the examples of the class that are most like a random one of it.

    That one is left out of its mean, since it is what its neighbours have in common.
    """
    rows = distinct_rows(problem, problem.members[label])
    searched = max(BLENDED * count, SEARCHED_VALUES // math.prod(problem.layout.shape))
    x, _ = problem.fetch(rows[torch.randperm(len(rows), generator=generator)[:searched]])
    centre = x.mean(0)
    if len(x) <= BLENDED:  # every mean would be of all the others
        return centre.repeat(count, *[1] * centre.dim())
    directions = F.normalize((x - centre).flatten(1))
    seeds = sample_indices(len(x), count, generator).to(x.device)
    neighbours = (directions[seeds] @ directions.T).topk(BLENDED + 1).indices[:, 1:]
    offsets = torch.stack([x[each].mean(0) for each in neighbours]) - centre
    stretch = BLEND_SPREAD * (x - centre).square().mean().sqrt() / offsets.square().mean().sqrt()
    # Unrelated examples average to 1 / √BLENDED of their spread. Below that, no likeness is left.
    return centre + offsets * stretch.clamp(max=math.sqrt(BLENDED))

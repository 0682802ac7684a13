"""What a user could keep in place of a distilled set. A new rival is one line in `rivals_of`."""

import bisect
import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from fredlib.data import Dataset
from fredlib.distilled import Distilled
from fredlib.evaluation import codec
from fredlib.evaluation.real_sets import random_subset
from fredlib.runtime.settings import Json

#: (a set, data) -> its score on the test split of those data
Judge = Callable[[Distilled, Dataset], float]
#: A count must fit at this quality of the codec, so that harder draws of images still fit at 0.
LOWEST_QUALITY = 5


@dataclass(frozen=True)
class Rival:
    """A way to make a small set without distilling."""

    #: Its name in a table, and in a sentence after "beat".
    name: str
    phrase: str
    #: seed -> a set. Each network trains on a draw of its own.
    draw: Callable[[int], Distilled]


def rivals_of(small: Distilled, data: Dataset, judge: Judge) -> dict[str, Rival]:
    """The set's rivals. The first, which takes as many bytes, decides the report's headline."""
    per_class = max(1, len(small.decode(normalised=True)[1]) // len(data.classes))
    as_many = functools.partial(random_subset, data, per_class)
    return {
        "equal bytes": _of_equal_bytes(len(small.to_bytes()), data, judge),
        "equal count": Rival("equal count", "as many random examples", as_many),
    }


def _of_equal_bytes(file_bytes: int, data: Dataset, judge: Judge) -> Rival:
    """Pictures go through the codec. Any other examples are kept as they are."""
    if codec.can_encode(data.shape):
        per_class = best_codec_count(data, file_bytes, judge)
        if per_class is not None:
            draw = functools.partial(codec.codec_set, data, file_bytes, per_class)
            return Rival("AVIF images", "real images in an AVIF file of equal bytes", draw)
    per_class = affordable_per_class(file_bytes, sizes_of(data))
    draw = functools.partial(random_subset, data, per_class)
    return Rival("random subset", "a random subset of equal bytes", draw)


def best_codec_count(data: Dataset, file_bytes: int, judge: Judge) -> int | None:
    """The count per class that scores best on validation data, or `None` if no count fits."""
    tuning = data.for_tuning()
    counts = codec.counts_to_try(data.shape, sizes_of(data)["class_sizes"], file_bytes)
    scores = {}
    with suppress(codec.DoesNotFit):  # the counts rise, so no later one would fit either
        for count in counts:
            draft = codec.codec_set(tuning, file_bytes, count, speed=codec.DRAFT_SPEED)
            if draft.settings["quality"] < LOWEST_QUALITY:
                break
            has_choice = len(counts) > 1 and len(tuning.test) > 0
            scores[count] = judge(draft, tuning) if has_choice else 0.0
    return max(scores, key=lambda count: scores[count], default=None)


def sizes_of(data: Dataset) -> Json:
    """The training split as it is held: 8 bits per value for images, else 32, uncompressed."""
    counts = data.train.y.bincount(minlength=len(data.classes))
    return {"class_sizes": counts.tolist(), "example_bytes": data.train.x[0].nbytes}


def subset_size(per_class: int, sizes: Json) -> int:
    """The different examples in a subset. A smaller class gives all that it has."""
    return sum(min(per_class, size) for size in sizes["class_sizes"])


def affordable_per_class(file_bytes: int, sizes: Json) -> int:
    """The uncompressed examples per class that fit a file of this size; at least one."""
    counts = range(1, max(sizes["class_sizes"]) + 1)
    room = file_bytes // sizes["example_bytes"]
    return max(1, bisect.bisect_right(counts, room, key=lambda n: subset_size(n, sizes)))

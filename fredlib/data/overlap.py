"""Whether two collections of examples overlap: exactly, or from a few bits about one of them.

A distilled file must not let anyone confirm that an example was used, so it cannot list digests.
It holds a *signature* of its training split as a whole. Every different example is hashed to a row
of bits, and the signature keeps the majority of each column. Unrelated collections agree in half
of their bits. Collections of n and m examples that share s agree in 1 - arccos(s / √(nm)) / π.
"""

import functools
import hashlib
import math
import weakref

import numpy as np

from fredlib.data.dataset import Split

#: A signature's bytes. Fewer than 64 examples get two bits each, so that no one stands out.
SIGNATURE_BYTES = 16
#: How often an unrelated collection may be taken for an overlapping one.
FALSE_ALARMS = 1e-4
FEWEST_TELLING_BITS = 64

_digests: weakref.WeakKeyDictionary[Split, list[bytes]] = weakref.WeakKeyDictionary()


def copies(test: Split, train: Split) -> int:
    """How many test examples equal some training example, whatever their labels."""
    known = set(_digests_of(train))
    return sum(digest in known for digest in _digests_of(test))


def signature(split: Split) -> str:
    """Up to 32 hexadecimal digits that depend on all of the examples, but not on their order."""
    length = min(SIGNATURE_BYTES, math.ceil(len(set(_digests_of(split))) / 4))
    return _majority(split)[:length].hex()


def is_telling(signature: str) -> bool:
    """Whether it has enough bits for `resembles` to notice a source that has changed a little."""
    return 4 * len(signature) >= FEWEST_TELLING_BITS


def resembles(split: Split, other_signature: str) -> bool:
    """Whether the split shares many examples with the one that has this signature.

    With whole signatures it notices an overlap of more than about √(nm) / 2 examples.
    """
    digits = list(zip(_majority(split).hex(), other_signature, strict=False))
    differing = sum((int(ours, 16) ^ int(theirs, 16)).bit_count() for ours, theirs in digits)
    return _chance_of_at_most(differing, 4 * len(digits)) < FALSE_ALARMS


def _majority(split: Split) -> bytes:
    """For each bit of the digests, the value that most of the different examples have."""
    different = sorted(set(_digests_of(split)))
    if len(different) % 2 == 0:
        different = different[1:]  # ties would tilt the bits of all small collections one way
    bits = np.unpackbits(np.frombuffer(b"".join(different), np.uint8))
    votes = bits.reshape(len(different), 8 * SIGNATURE_BYTES).sum(0, dtype=np.int64)
    return np.packbits(2 * votes > len(different)).tobytes()


def _chance_of_at_most(heads: int, tosses: int) -> float:
    return sum(math.comb(tosses, count) for count in range(heads + 1)) / 2**tosses


def _digests_of(split: Split) -> list[bytes]:
    if split not in _digests:
        digest = functools.partial(hashlib.blake2b, digest_size=SIGNATURE_BYTES)
        _digests[split] = [digest(example.tobytes()).digest() for example in split.x.numpy()]
    return _digests[split]

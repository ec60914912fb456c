"""A set of hashes as one bit for each value of their first bits. It lets through all its keys, and few others."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .kernels import kernel

_MOST_BITS = 29  # 64 MB
# With more keys, over one in eight of the others would pass too.
MOST_KEYS = 1 << _MOST_BITS - 3


class Sieve(NamedTuple):
    bits: NDArray[np.uint8]  # one for each `key >> shift`
    shift: np.uint64

    @classmethod
    def of_bits(cls, bits: NDArray[np.uint8]) -> "Sieve":
        return cls(bits, np.uint64(65 - (8 * len(bits)).bit_length()))


def make_sieve(pieces: Iterable[NDArray[np.uint64]], count: int) -> Sieve:
    """`count` is the number of keys in all the pieces."""
    sieve = Sieve.of_bits(np.zeros(1 << min(count.bit_length() + 4, _MOST_BITS) - 3, np.uint8))
    for keys in pieces:
        places = (keys >> sieve.shift).astype(np.int64)
        np.bitwise_or.at(sieve.bits, places >> 3, (1 << (places & 7)).astype(np.uint8))
    return sieve


@kernel
def possible_places(sieve: Sieve, keys: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Where in `keys` those stand that pass."""
    places, count, bits, shift = np.empty(len(keys) + 1, np.int64), np.uint64(0), sieve.bits, sieve.shift
    for at in range(len(keys)):
        bit = keys[at] >> shift
        places[count] = at
        count += np.uint64(bits[bit >> np.uint64(3)] >> (bit & np.uint64(7)) & np.uint64(1))
    return places[:count]

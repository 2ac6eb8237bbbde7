"""Finding which of several consecutive ranges holds a number, in constant time."""

from typing import NamedTuple

import numpy as np

from bulkstep.jit import inline


class Ranges(NamedTuple):
    starts: np.ndarray  # of each range, and the end of the last
    shift: int
    guesses: np.ndarray  # the range that holds `i << shift`: seldom wrong, so the search's branch is predictable

    @classmethod
    def of(cls, starts: np.ndarray) -> "Ranges":
        shift = (int(starts[-1]) // (1024 + 16 * len(starts))).bit_length()
        guesses = starts.searchsorted(np.arange(0, starts[-1], 1 << shift), "right") - 1
        return cls(starts, shift, guesses.astype(np.uint32))


@inline
def find(ranges: Ranges, number: int) -> np.uint64:
    found = np.uint64(ranges.guesses[np.uint64(number >> ranges.shift)])
    while number >= ranges.starts[found + np.uint64(1)]:
        found += np.uint64(1)
    return found

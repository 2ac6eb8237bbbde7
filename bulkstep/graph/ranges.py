"""Finding which of several consecutive ranges holds a number, in constant time."""

from typing import NamedTuple

import numpy as np

from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow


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


class Positions:
    """This finds where distinct numbers below `limit` stand in their list. Its size does not depend on `limit`."""

    def __init__(self, numbers: np.ndarray, limit: int) -> None:
        order = numbers.argsort()
        self._ranges = Ranges.of(np.concatenate([[-1], numbers[order], [limit]]))
        self._positions = np.append(-1, order)

    def of(self, numbers: np.ndarray) -> np.ndarray:
        """Return the position of each number, or -1 for one that the list lacks."""
        positions = np.empty(len(numbers), np.int64)
        _find_positions(numbers, self._ranges, self._positions, positions)
        return positions


@kernel
def _find_positions(numbers: np.ndarray, ranges: Ranges, known: np.ndarray, positions: np.ndarray) -> None:
    ranges = borrow(ranges)
    for i in range(len(numbers)):
        number = numbers[i]
        found = find(ranges, number)
        positions[i] = known[found] if ranges.starts[found] == number else -1

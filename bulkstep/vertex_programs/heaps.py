"""Keeping the best few of many scored entries, for many rows at once."""

from typing import NamedTuple

import numpy as np

from bulkstep.bsp import kernel

SCORE, PLACE, COLUMN = range(3)  # Of two entries with one score, that with the lower place is better.

u64 = np.uint64  # An unsigned index spares numba its test for negative ones.


class Heaps(NamedTuple):
    """Row r has a heap from `starts[r]` to `starts[r + 1]`, with its worst entry first."""

    starts: np.ndarray
    entries: np.ndarray  # Each is three floats, which hold whole numbers up to 2 ** 53 exactly.

    @classmethod
    def of(cls, lengths: np.ndarray, floor: float) -> "Heaps":
        """The heaps start full of blanks, which lose to any entry whose score is at least `floor`."""
        return cls(np.append(0, lengths.cumsum()), np.array([[floor, np.inf, -1]]).repeat(lengths.sum(), axis=0))

    def emptied(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the row, the column and the score of every entry but the blanks, by row and then best first."""
        sort_heaps(self.starts, self.entries)
        is_filled = self.entries[:, COLUMN] >= 0
        rows = np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))
        return rows[is_filled], self.entries[:, COLUMN][is_filled].astype(np.int64), self.entries[:, SCORE][is_filled]


@kernel
def is_better(score: float, place: float, other_score: float, other_place: float) -> bool:
    return (score > other_score) | ((score == other_score) & (place < other_place))


@kernel
def replace_worst(entries: np.ndarray, first: int, stop: int, score: float, place: float, column: float) -> None:
    """Put an entry at the root of a heap, and let it sink past those that are worse."""
    hole, child = u64(first), first + 1
    while child < stop:
        one, other = u64(child), u64(min(child + 1, stop - 1))
        is_other = is_better(entries[one, SCORE], entries[one, PLACE], entries[other, SCORE], entries[other, PLACE])
        worse = one + u64(is_other)
        if not is_better(score, place, entries[worse, SCORE], entries[worse, PLACE]):
            break
        for field in range(3):
            entries[hole, field] = entries[worse, field]
        hole, child = worse, 2 * int(np.int64(worse)) - first + 1
    entries[hole, SCORE], entries[hole, PLACE], entries[hole, COLUMN] = score, place, column


@kernel
def sort_heaps(starts: np.ndarray, entries: np.ndarray) -> None:
    """Put each row's best entry first."""
    for row in range(len(starts) - 1):
        first = starts[row]
        for last in range(starts[row + 1] - 1, first, -1):
            score, place, column = entries[last, SCORE], entries[last, PLACE], entries[last, COLUMN]
            for field in range(3):
                entries[last, field] = entries[first, field]
            replace_worst(entries, first, last, score, place, column)

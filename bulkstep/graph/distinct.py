"""Replacing integers by their positions among the distinct ones."""

from collections.abc import Sequence

import numpy as np

from bulkstep.jit import kernel
from bulkstep.jit.intrinsics import count_ones
from bulkstep.memory.pages import windows

u64 = np.uint64  # An unsigned index spares numba its test for negative ones.


def dense_range(columns: Sequence[np.ndarray]) -> range | None:
    """Return the range that the values span, if a bitmap of it is no larger than the values themselves."""
    extremes = [(int(window.min()), int(window.max())) for window in windows(*columns)]
    if not extremes:
        return None
    low = min(low for low, _ in extremes)
    high = max(high for _, high in extremes)
    return range(low, high + 1) if high - low < 16 * sum(map(len, columns)) + (1 << 16) else None


def encode(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Overwrite each value with its position among the distinct values of all columns. Return those, sorted."""
    if span := dense_range(columns):
        bitmap = Bitmap(columns, span)
        bitmap.encode(columns)
        return bitmap.distinct
    # Asked for counts, NumPy sorts, which is far quicker than its hash table.
    distinct = np.unique(np.concatenate([np.empty(0, np.int64), *columns]), return_counts=True)[0]
    for column in columns:
        column[:] = distinct.searchsorted(column)
    return distinct


class Bitmap:
    """It has a bit for each number in the `dense_range` of some columns, which is set if they hold that number."""

    def __init__(self, columns: Sequence[np.ndarray], span: range) -> None:
        self._span = span
        self._words = np.zeros(len(span) // 64 + 1, np.uint64)
        for window in windows(*columns):
            _mark(window, span.start, self._words)
        self.distinct = np.flatnonzero(np.unpackbits(self._words.view(np.uint8), bitorder="little").view(bool))
        self.distinct += span.start

    def encode(self, columns: Sequence[np.ndarray]) -> None:
        """Overwrite each value with its position in `distinct`."""
        if self._span != range(len(self.distinct)):
            ones = np.bitwise_count(self._words)
            ones_before = ones.cumsum(dtype=np.uint64) - ones
            for window in windows(*columns):
                _count_marks_before(window, self._span.start, self._words, ones_before)


@kernel
def _mark(values: np.ndarray, low: int, bitmap: np.ndarray) -> None:
    for i in range(len(values)):
        offset = u64(values[i] - low)
        bitmap[offset >> u64(6)] |= u64(1) << (offset & u64(63))


@kernel
def _count_marks_before(values: np.ndarray, low: int, bitmap: np.ndarray, ones_before: np.ndarray) -> None:
    for i in range(len(values)):
        offset = u64(values[i] - low)
        lower_bits = (u64(1) << (offset & u64(63))) - u64(1)
        values[i] = ones_before[offset >> u64(6)] + count_ones(bitmap[offset >> u64(6)] & lower_bits)

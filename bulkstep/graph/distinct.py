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


def encode(columns: Sequence[np.ndarray], span: range | None = None, keeps_compact: bool = False) -> np.ndarray:
    """Overwrite each value with its position among the distinct values of all columns. Return those, sorted.

    `span` is their `dense_range`, where the caller has it already. With `keeps_compact`, values that `are_compact`
    stay as they are, which saves a pass.
    """
    span = span or dense_range(columns)
    if span is None:
        # Asked for counts, NumPy sorts, which is far quicker than its hash table.
        distinct = np.unique(np.concatenate([np.empty(0, np.int64), *columns]), return_counts=True)[0]
        for column in columns:
            column[:] = distinct.searchsorted(column)
        return distinct
    bitmap = np.zeros(len(span) // 64 + 1, np.uint64)
    for window in windows(*columns):
        _mark(window, span.start, bitmap)
    distinct = np.flatnonzero(np.unpackbits(bitmap.view(np.uint8), bitorder="little").view(bool))
    distinct += span.start
    if (span.start != 0 or len(distinct) < len(span)) and not (keeps_compact and are_compact(distinct)):
        ones = np.bitwise_count(bitmap)
        ones_before = ones.cumsum(dtype=np.uint64) - ones
        for window in windows(*columns):
            _count_marks_before(window, span.start, bitmap, ones_before)
    return distinct


def are_compact(distinct: np.ndarray) -> bool:
    """Tell whether sorted numbers leave so few gaps that they can index an array themselves."""
    return len(distinct) > 0 and distinct[0] >= 0 and distinct[-1] < min(1.25 * len(distinct), (1 << 32) - 1)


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

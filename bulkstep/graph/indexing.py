"""Arrays of indices, kept narrow. NumPy's own `bincount` and `take` would first widen each to 64 bits."""

from collections.abc import Sequence

import numpy as np

from bulkstep.jit import kernel
from bulkstep.memory.pages import windows

u64 = np.uint64

_NEAR_BYTES = 1 << 22  # The processor can keep the addresses of so much memory translated.
_REGIONS = 64
_STEP = 1 << 17


def index_type(count: int) -> type[np.integer]:
    """The narrowest type that we use for the numbers below `count`."""
    return np.uint32 if count <= 1 << 32 else np.int64


def group_starts(counts: np.ndarray) -> np.ndarray:
    """Return where each of some consecutive groups starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def tally(columns: Sequence[np.ndarray], size: int) -> np.ndarray:
    """Count how often each number below `size` occurs."""
    counts = np.zeros(size, index_type(sum(map(len, columns)) + 1))  # narrow, so that more of it fits the cache
    for window in windows(*columns):
        _tally(window, counts)
    return counts


def translated(values: np.ndarray, table: np.ndarray) -> np.ndarray:
    result = np.empty(len(values), table.dtype)
    translate(values, table, result)
    return result


def translate_in_place(columns: Sequence[np.ndarray], table: np.ndarray) -> None:
    for window in windows(*columns):
        translate(window, table, window)


def translate_scattered(values: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    """Do as `translate` does. If the values jump about a large table, a region at a time is twice as fast."""
    sample = values[:: len(values) // 64 + 1].astype(np.int64)
    if len(sample) < 2 or np.abs(np.diff(sample)).mean() * table.itemsize < _NEAR_BYTES / 2:
        translate(values, table, result)
        return
    shift = (len(table) // _REGIONS).bit_length()
    order = np.empty(min(len(values), _STEP), np.uint32)
    for start in range(0, len(values), _STEP):
        _translate_by_region(values[start : start + _STEP], table, result[start : start + _STEP], shift, order)


@kernel
def _translate_by_region(
    values: np.ndarray, table: np.ndarray, result: np.ndarray, shift: int, order: np.ndarray
) -> None:
    starts = np.zeros(_REGIONS + 2, np.int64)
    for i in range(len(values)):
        starts[u64(values[i] >> shift) + u64(2)] += 1
    for region in range(2, len(starts)):
        starts[region] += starts[region - 1]
    for i in range(len(values)):
        cursor = u64(values[i] >> shift) + u64(1)
        order[u64(starts[cursor])] = i
        starts[cursor] += 1
    for i in order[: len(values)]:
        result[i] = table[u64(values[i])]


@kernel
def translate(values: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    """`result[:] = table[values]`"""
    for i in range(len(values)):
        result[i] = table[values[i]]


@kernel
def _tally(values: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(values)):
        counts[values[i]] += 1

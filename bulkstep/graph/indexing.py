"""Arrays of indices, kept narrow. NumPy's own `bincount` and `take` would first widen each to 64 bits."""

from collections.abc import Sequence

import numpy as np

from bulkstep.jit import kernel


def index_type(count: int) -> type[np.integer]:
    """The narrowest type that we use for the numbers below `count`."""
    return np.uint32 if count <= 1 << 32 else np.int64


def group_starts(counts: np.ndarray) -> np.ndarray:
    """Where each of consecutive groups starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def tally(columns: Sequence[np.ndarray], size: int) -> np.ndarray:
    """How often each number below `size` occurs."""
    counts = np.zeros(size, index_type(sum(map(len, columns)) + 1))  # narrow, so that more of it fits the cache
    for column in columns:
        _tally(column, counts)
    return counts


def translated(values: np.ndarray, table: np.ndarray) -> np.ndarray:
    result = np.empty(len(values), table.dtype)
    translate(values, table, result)
    return result


@kernel
def translate(values: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    """`result[:] = table[values]`"""
    for i in range(len(values)):
        result[i] = table[values[i]]


@kernel
def _tally(values: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(values)):
        counts[values[i]] += 1

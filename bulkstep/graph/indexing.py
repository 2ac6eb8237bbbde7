"""Arrays of indices, kept narrow. NumPy's own `bincount` and `take` would first widen each to 64 bits."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from bulkstep.jit import kernel
from bulkstep.memory.pages import windows

u64 = np.uint64

_NEAR_BYTES = 1 << 22  # The processor can keep the addresses of so much memory translated.
_PAGE_BYTES = 4096
_REGIONS = 64
_USUAL_TYPES = set(map(np.dtype, ["i4", "u4", "f4", "i8", "u8", "f8"]))
REGION_STEP = 1 << 19  # So many values, grouped by region, come back to each cache line of a table several times.


def index_type(count: int) -> type[np.integer]:
    """Return the narrowest type that we use for the numbers below `count`."""
    return np.uint32 if count <= 1 << 32 else np.int64


def group_starts(counts: np.ndarray) -> np.ndarray:
    """Return where each of some consecutive groups starts, and where the last one ends."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def tally(columns: Sequence[np.ndarray], size: int) -> np.ndarray:
    """Count how often each number below `size` occurs."""
    counts = np.zeros(size, index_type(sum(map(len, columns)) + 1))  # A narrow type fits the cache better.
    for values in _joined(windows(*columns)):
        _tally(_by_region(values, size)[0] if _is_scattered(values, counts) else values, counts)
    return counts


def translated(values: np.ndarray, table: np.ndarray) -> np.ndarray:
    result = np.empty(len(values), table.dtype)
    translate(values, table, result)
    return result


def take(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Do `values[indices]`, for indices that are known to be in bounds."""
    if not _suits_kernels(values, indices):
        return values[indices]
    result = np.empty(len(indices), values.dtype)
    translate_scattered(indices, _as_bits(values), _as_bits(result))
    return result


def placed(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the array that has `values[i]` at `places[i]`. Every place must be listed once."""
    result = np.empty_like(values, order="C")
    if not _suits_kernels(values, places):
        result[places] = values
    elif not _is_scattered(places, result):
        _put(_as_bits(values), places, _as_bits(result))
    else:
        for start in range(0, len(places), REGION_STEP):
            grouped, order = _by_region(places[start : start + REGION_STEP], len(result))
            ordered = np.empty(len(order), _as_bits(values).dtype)
            _put(_as_bits(values[start:]), order, ordered)
            _put(ordered, grouped, _as_bits(result))
    return result


def add_at(totals: np.ndarray, indices: np.ndarray, amounts: np.ndarray) -> None:
    """Do `np.add.at`, for indices that are known to be in bounds."""
    if _suits_kernels(totals, indices) and _suits_kernels(amounts, indices):
        _add_at(totals, indices, amounts)
    else:
        np.add.at(totals, indices, amounts)


def _as_bits(values: np.ndarray) -> np.ndarray:
    """One compiled kernel can move all numbers of one width."""
    return values.view(f"u{values.itemsize}")


def _suits_kernels(values: np.ndarray, indices: np.ndarray) -> bool:
    """Each new type of argument must be compiled for, so the rare ones are left to NumPy."""
    is_plain = type(values) is np.ndarray and values.ndim == 1 and values.dtype in _USUAL_TYPES
    return is_plain and indices.dtype == np.uint32 and values.flags.carray and indices.flags.carray


def translate_in_place(columns: Sequence[np.ndarray], table: np.ndarray) -> None:
    for window in windows(*columns):
        translate_scattered(window, table, window)


def translate_scattered(values: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    """Do as `translate` does. If the values jump about a large table, a region at a time is several times as fast."""
    if not _is_scattered(values, table):
        translate(values, table, result)
        return
    for start in range(0, len(values), REGION_STEP):
        step = slice(start, start + REGION_STEP)
        grouped, places = _by_region(values[step], len(table))
        translate(places, translated(grouped, table), result[step])


def _is_scattered(values: np.ndarray, table: np.ndarray) -> bool:
    """Values that lie far apart may still run along a few streams, whose pages the processor keeps in hand."""
    if table.nbytes < _NEAR_BYTES or len(values) < 2:
        return False
    spread = np.abs(np.diff(values[:: len(values) // 64 + 1].astype(np.int64))).mean() * table.itemsize
    pages = (values[len(values) // 2 :][:64] // (_PAGE_BYTES // table.itemsize)).tolist()
    return spread >= _NEAR_BYTES / 2 and 2 * len(set(pages)) > len(pages)


def _joined(arrays: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield the same values in arrays of at least `REGION_STEP`, but for the last."""
    waiting, count = [], 0
    for array in arrays:
        waiting.append(array)
        count += len(array)
        if count >= REGION_STEP:
            yield array if len(waiting) == 1 else np.concatenate(waiting)
            waiting, count = [], 0
    if waiting:
        yield np.concatenate(waiting)


@kernel
def _by_region(values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Group values below `size` by the region of a table that they lead to. Also return the new place of each."""
    shift = 0
    while size >> shift >= _REGIONS:
        shift += 1
    cursors = np.zeros(_REGIONS + 1, np.uint32)
    for i in range(len(values)):
        cursors[u64(values[i] >> shift) + u64(1)] += 1
    for earlier in range(_REGIONS):
        cursors[earlier + 1] += cursors[earlier]
    grouped = np.empty_like(values)
    places = np.empty(len(values), np.uint32)
    for i in range(len(values)):
        region = u64(values[i] >> shift)
        places[i] = cursors[region]
        grouped[places[i]] = values[i]
        cursors[region] = places[i] + 1
    return grouped, places


@kernel
def translate(values: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    """Do `result[:] = table[values]`, with no copy of `values`."""
    for i in range(len(values)):
        result[i] = table[values[i]]


@kernel
def _put(values: np.ndarray, places: np.ndarray, result: np.ndarray) -> None:
    for i in range(len(places)):
        result[places[i]] = values[i]


@kernel
def _add_at(totals: np.ndarray, indices: np.ndarray, amounts: np.ndarray) -> None:
    for i in range(len(indices)):
        totals[indices[i]] += amounts[i]


@kernel
def _tally(values: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(values)):
        counts[values[i]] += 1

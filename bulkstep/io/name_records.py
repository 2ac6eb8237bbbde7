"""Names as *records* in one array of words, and sorting them.

A record is a word with the name's length above its number, and then the name's bytes, padded to whole words. So one
cache miss brings all that is known of a name. A record's *place* is the index of its first word.

A sort that compares names would miss the cache at every comparison. This one sorts integers instead, each holding the
first bits in which the names differ above a record's place. Names that agree in those bits are sorted again by the
following bits if they are many, and by comparing them if they are few.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from bulkstep.io.arrays import large_strings
from bulkstep.io.byte_order import compare, leading_bytes
from bulkstep.io.spans import SPARE_BYTES, copy_bytes
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, prefetch

u64 = np.uint64

LENGTH_SHIFT = u64(32)
NUMBER_MASK = u64(2**31 - 1)

_FEW = 128
_AHEAD = 16


def in_byte_order(records: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Sort the places of distinct names by those names."""
    keys = places.astype(u64)
    place_mask = u64((1 << int(places.max(initial=0)).bit_length()) - 1)
    unsorted = [(0, len(keys), 0)] if len(keys) > 1 else []
    while unsorted:
        start, stop, known_bytes = unsorted.pop()
        run = keys[start:stop]
        known_bytes = _set_keys(run, place_mask, records, known_bytes)
        run.sort()
        crowds = np.empty((len(run) // _FEW, 2), np.int64)
        count = _sort_small_ties(run, place_mask, records, known_bytes, crowds)
        unsorted += [(start + first, start + last, known_bytes) for first, last in crowds[:count].tolist()]
    keys &= place_mask
    return keys.view(np.int64)


def gather(records: np.ndarray, places: np.ndarray, most_bytes: int) -> tuple[np.ndarray, pa.Array]:
    """Give the numbers and the names at these places. The names have at most `most_bytes` in all."""
    numbers = np.empty(len(places), np.uint32)
    offsets = np.zeros(len(places) + 1, np.int64)
    text = np.empty(most_bytes + SPARE_BYTES, np.uint8)  # What stays untouched takes no memory.
    _gather(records, places, numbers, offsets, text)
    return numbers, large_strings(offsets, text[: offsets[-1]])


@inline
def extent_of(records: np.ndarray, place: Any) -> tuple[Any, Any]:
    """Give where a record's name starts and ends, in bytes."""
    start = 8 * np.int64(place) + 8
    return start, start + np.int64(records[u64(place)] >> LENGTH_SHIFT)


@inline
def _fetch_ahead(records: np.ndarray, place: Any) -> None:
    prefetch(records, np.int64(place))
    prefetch(records, np.int64(place) + 5)  # A record may lie across two cache lines.


@kernel
def _set_keys(keys: np.ndarray, place_mask: np.uint64, records: np.ndarray, known_bytes: int) -> int:
    """The names agree in their first `known_bytes`. Returns in how many they really agree; the keys hold the next."""
    keys, records, text = borrow((keys, records, records.view(np.uint8)))
    first_start, first_end = extent_of(records, keys[0] & place_mask)
    while True:
        first_word = leading_bytes(text, first_start + known_bytes, first_end)
        differences = u64(0)
        longest = 0
        for i in range(len(keys)):
            _fetch_ahead(records, keys[min(i + _AHEAD, len(keys) - 1)] & place_mask)
            start, end = extent_of(records, keys[i] & place_mask)
            word = leading_bytes(text, start + known_bytes, end)
            keys[i] = word & ~place_mask | keys[i] & place_mask
            differences |= word ^ first_word
            longest = max(longest, end - start)
        if differences >> u64(56):
            return known_bytes
        if not differences and longest <= known_bytes + 8:  # They differ only in how many zero bytes end them.
            for i in range(len(keys)):
                start, end = extent_of(records, keys[i] & place_mask)
                keys[i] = u64(end - start) * (place_mask + u64(1)) | keys[i] & place_mask
            return known_bytes
        for _ in range(8):
            known_bytes += 1
            differences <<= u64(8)
            if differences >> u64(56):
                break


@kernel
def _sort_small_ties(
    keys: np.ndarray, place_mask: np.uint64, records: np.ndarray, known_bytes: int, crowds: np.ndarray
) -> int:
    """Finish each short run of keys that tie. The long ones are listed in `crowds`, and their count is returned."""
    keys, records, text = borrow((keys, records, records.view(np.uint8)))
    count = first = 0
    while first < len(keys):
        stop = first + 1
        while stop < len(keys) and keys[stop] ^ keys[first] <= place_mask:
            stop += 1
        if stop - first >= _FEW:
            crowds[count, 0], crowds[count, 1] = first, stop
            count += 1
        else:
            for i in range(first, stop):
                _fetch_ahead(records, keys[min(i + _AHEAD, len(keys) - 1)] & place_mask)
                if i > first:
                    _insert(keys, first, i, place_mask, records, text, known_bytes)
        first = stop
    return count


@inline
def _insert(
    keys: np.ndarray, first: int, last: int, place_mask: Any, records: np.ndarray, text: np.ndarray, known_bytes: int
) -> None:
    """Move the key at `last` to its position among the sorted ones from `first` on."""
    key = keys[last]
    start, end = extent_of(records, key & place_mask)
    low, high = first, last
    while low < high:
        middle = (low + high) >> 1
        other_start, other_end = extent_of(records, keys[middle] & place_mask)
        if compare(text, start + known_bytes, end, other_start + known_bytes, other_end) < 0:
            high = middle
        else:
            low = middle + 1
    for i in range(last, low, -1):
        keys[i] = keys[i - 1]
    keys[low] = key


@kernel
def _gather(
    records: np.ndarray, places: np.ndarray, numbers: np.ndarray, offsets: np.ndarray, gathered: np.ndarray
) -> None:
    records, text, gathered = borrow((records, records.view(np.uint8), gathered))
    for i in range(len(places)):
        _fetch_ahead(records, places[min(i + _AHEAD, len(places) - 1)])
        start, end = extent_of(records, places[i])
        copy_bytes(text, start, end, gathered, offsets[i])
        numbers[i] = records[places[i]] & NUMBER_MASK
        offsets[i + 1] = offsets[i] + end - start

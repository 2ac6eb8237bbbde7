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

from bulkstep.buffers.arrays import large_strings
from bulkstep.buffers.byte_order import compare, leading_bytes
from bulkstep.buffers.spans import SPARE_BYTES, copy_bytes
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, prefetch

u64 = np.uint64

LENGTH_SHIFT = u64(32)
NUMBER_MASK = u64(2**31 - 1)

_CROWD = 128
_AHEAD = 16


def in_byte_order(records: np.ndarray, places: np.ndarray, most_bytes: int) -> tuple[np.ndarray, pa.Array]:
    """Give the numbers and the names of these records, sorted by name. The names have at most `most_bytes` in all."""
    keys = places.astype(u64)
    place_mask = u64((1 << int(places.max(initial=0)).bit_length()) - 1)
    numbers = np.empty(len(keys), np.uint32)
    offsets = np.zeros(len(keys) + 1, np.int64)
    text = np.empty(most_bytes + SPARE_BYTES, np.uint8)  # What stays untouched takes no memory.
    done = 0
    runs = [(len(keys), 0)]  # Each lies within the one before it. They have an end, and the bytes that all share.
    while runs:
        stop, shared_bytes = runs[-1]
        done, crowd_end = _copy_out(keys[:stop], done, place_mask, records, shared_bytes, (numbers, offsets, text))
        if done == stop:
            runs.pop()
        else:
            crowd = keys[done:crowd_end]
            runs.append((crowd_end, _set_keys(crowd, place_mask, records, shared_bytes)))
            crowd.sort()
    return numbers, large_strings(offsets, text[: offsets[-1]])


@inline
def extent_of(records: np.ndarray, place: int | np.integer) -> tuple[Any, Any]:
    """Give where a record's name starts and ends, in bytes."""
    start = 8 * np.int64(place) + 8
    return start, start + np.int64(records[u64(place)] >> LENGTH_SHIFT)


@inline
def _fetch_ahead(records: np.ndarray, place: int | np.integer) -> None:
    prefetch(records, np.int64(place))
    prefetch(records, np.int64(place) + 5)  # A record may lie across two cache lines.


@kernel
def _set_keys(keys: np.ndarray, place_mask: np.uint64, records: np.ndarray, shared_bytes: int) -> int:
    """The names agree in their first `shared_bytes`. Give in how many they really agree; the keys hold the next."""
    keys, records, text = borrow((keys, records, records.view(np.uint8)))
    first_start, first_end = extent_of(records, keys[0] & place_mask)
    while True:
        first_word = leading_bytes(text, first_start + shared_bytes, first_end)
        differences = u64(0)
        longest = 0
        for i in range(len(keys)):
            _fetch_ahead(records, keys[min(i + _AHEAD, len(keys) - 1)] & place_mask)
            start, end = extent_of(records, keys[i] & place_mask)
            word = leading_bytes(text, start + shared_bytes, end)
            keys[i] = word & ~place_mask | keys[i] & place_mask
            differences |= word ^ first_word
            longest = max(longest, end - start)
        if differences >> u64(56):
            return shared_bytes
        if not differences and longest <= shared_bytes + 8:  # They differ only in how many zero bytes end them.
            for i in range(len(keys)):
                start, end = extent_of(records, keys[i] & place_mask)
                keys[i] = u64(end - start) * (place_mask + u64(1)) | keys[i] & place_mask
            return shared_bytes
        for _ in range(8):
            shared_bytes += 1
            differences <<= u64(8)
            if differences >> u64(56):
                break


@kernel
def _copy_out(
    keys: np.ndarray,
    first: int,
    place_mask: np.uint64,
    records: np.ndarray,
    shared_bytes: int,
    output: tuple[np.ndarray, ...],
) -> tuple[int, int]:
    """Settle each tie from `first` on, and copy its names while they are in the cache.

    It stops at a *crowd*, which is a tie of many names, and gives its start and its end.
    """
    keys, records, text = borrow((keys, records, records.view(np.uint8)))
    numbers, offsets, copied = borrow(output)
    while first < len(keys):
        stop = first + 1
        while stop < len(keys) and keys[stop] ^ keys[first] <= place_mask:
            stop += 1
        if stop - first >= _CROWD:
            return first, stop
        for i in range(first, stop):
            _fetch_ahead(records, keys[min(i + _AHEAD, len(keys) - 1)] & place_mask)
            _insert(keys, first, i, place_mask, records, text, shared_bytes)
        for i in range(first, stop):
            start, end = extent_of(records, keys[i] & place_mask)
            copy_bytes(text, start, end, copied, offsets[i])
            numbers[i] = records[keys[i] & place_mask] & NUMBER_MASK
            offsets[i + 1] = offsets[i] + end - start
        first = stop
    return first, first


@inline
def _insert(
    keys: np.ndarray,
    first: int,
    last: int,
    place_mask: np.uint64,
    records: np.ndarray,
    text: np.ndarray,
    shared_bytes: int,
) -> None:
    """Move the key at `last` to its position among the sorted ones from `first` on."""
    key = keys[last]
    start, end = extent_of(records, key & place_mask)
    low, high = first, last
    while low < high:
        middle = (low + high) >> 1
        other_start, other_end = extent_of(records, keys[middle] & place_mask)
        if compare(text, start + shared_bytes, end, other_start + shared_bytes, other_end) < 0:
            high = middle
        else:
            low = middle + 1
    for i in range(last, low, -1):
        keys[i] = keys[i - 1]
    keys[low] = key

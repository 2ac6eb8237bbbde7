"""A growing set of byte strings that gives each a code: its position in order of first appearance.

Arrow's dictionary encoding waits for memory three times a string. This one hashes a stretch of strings first and
then starts each miss well before it is needed. Strings are compared in full, so no two are ever merged by a hash.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bulkstep.graph.placement import check_slot_count
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import load_word, prefetch

_STRETCH = 1 << 16
_PADDING = 8  # strings are read a word at a time, and so up to 7 bytes past their end

u64 = np.uint64


class _Strings(NamedTuple):
    offsets: np.ndarray
    data: np.ndarray


class Dictionary:
    def __init__(self) -> None:
        self._count = 0
        self._strings = _Strings(np.zeros(1, np.int64), np.zeros(_PADDING, np.uint8))
        self._table = np.zeros(2, np.uint64)  # 32 bits of hash above the code plus 1; open addressing

    def encode(self, array: pa.Array) -> np.ndarray:
        """The codes for an array of large_string or int64 without nulls."""
        codes = np.empty(len(array), np.uint32)
        for start in range(0, len(array), _STRETCH):
            stretch = _padded(array.slice(start, _STRETCH))
            self._make_room(len(stretch.offsets) - 1, len(stretch.data))
            self._count = _encode(stretch, self._table, self._strings, self._count, codes[start : start + _STRETCH])
        return codes

    def values(self, kind: pa.DataType) -> pa.Array:
        offsets, data = map(pa.py_buffer, self._strings)
        return pa.Array.from_buffers(kind, self._count, [None, data] if kind == pa.int64() else [None, offsets, data])

    def _make_room(self, strings: int, size: int) -> None:
        offsets, data = self._strings
        check_slot_count(self._count + strings)
        self._strings = _Strings(_grown(offsets, self._count + strings + 1), _grown(data, offsets[self._count] + size))
        if 3 * (self._count + strings) > 2 * len(self._table) and len(self._table) < 1 << 32:
            table = np.zeros(min(1 << (3 * (self._count + strings) // 2).bit_length(), 1 << 32), np.uint64)
            _rehash(self._table, table)
            self._table = table


def _padded(array: pa.Array) -> _Strings:
    if array.type == pa.int64():
        offsets = np.arange(array.offset, array.offset + len(array) + 1) * 8
    else:
        offsets = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1, array.offset * 8)
    data = np.frombuffer(array.buffers()[-1], np.uint8)[offsets[0] : offsets[-1]]
    return _Strings(offsets - offsets[0], np.concatenate([data, np.zeros(_PADDING, np.uint8)]))


def _grown(array: np.ndarray, size: int) -> np.ndarray:
    if size <= len(array):
        return array
    grown = np.empty(2 * size, array.dtype)
    grown[: len(array)] = array
    return grown


@inline
def _word(data: np.ndarray, start: int, stop: int) -> np.uint64:
    """The next eight bytes, less any from `stop` on."""
    return load_word(data, start) << u64(8 * max(start + 8 - stop, 0))


@inline
def _hash(data: np.ndarray, start: int, stop: int) -> np.uint64:
    mixed = u64(stop - start)
    for position in range(start, stop, 8):
        mixed = (mixed ^ _word(data, position, stop)) * u64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> u64(32)
    return (mixed * u64(0xBF58476D1CE4E5B9)) >> u64(32)


@inline
def _equal(left: _Strings, i: int, right: _Strings, j: int) -> bool:
    start, other, size = left.offsets[i], right.offsets[j], left.offsets[i + 1] - left.offsets[i]
    if size != right.offsets[j + 1] - other:
        return False
    difference = u64(0)
    for k in range(0, size, 8):
        difference |= _word(left.data, start + k, start + size) ^ _word(right.data, other + k, other + size)
    return bool(difference == 0)


@inline
def _code(entry: np.uint64) -> int:
    return np.int64(entry & u64(0xFFFFFFFF)) - 1  # type: ignore[return-value]


@kernel
def _encode(new: _Strings, table: np.ndarray, known: _Strings, count: int, codes: np.ndarray) -> int:
    mask = u64(len(table) - 1)
    for i in range(len(codes)):
        codes[i] = _hash(new.data, new.offsets[i], new.offsets[i + 1])
    for i in range(len(codes)):
        if i + 36 < len(codes):
            prefetch(table, codes[i + 36] & mask)
            prefetch(known.offsets, _code(table[codes[i + 24] & mask]))
            prefetch(known.data, known.offsets[max(_code(table[codes[i + 12] & mask]), 0)])
        tag = u64(codes[i])
        place = tag & mask
        while table[place] and not (table[place] >> u64(32) == tag and _equal(new, i, known, _code(table[place]))):
            place = (place + u64(1)) & mask
        if not table[place]:
            start, size = new.offsets[i], new.offsets[i + 1] - new.offsets[i]
            for k in range(size):
                known.data[known.offsets[count] + k] = new.data[start + k]
            known.offsets[count + 1] = known.offsets[count] + size
            count += 1
            table[place] = tag << u64(32) | u64(count)
        codes[i] = _code(table[place])
    return count


@kernel
def _rehash(old: np.ndarray, table: np.ndarray) -> None:
    mask = u64(len(table) - 1)
    for entry in old:
        if entry:
            place = entry >> u64(32) & mask
            while table[place]:
                place = (place + u64(1)) & mask
            table[place] = entry

"""Consecutive numbers for names, in order of first appearance.

The names lie end to end, as in an Arrow array, under a hash table with linear probing. An entry holds the top half of
a name's hash and its number. The hash only narrows the search: the bytes decide.
"""

import os

import numpy as np
import pyarrow as pa

from bulkstep.errors import InputError
from bulkstep.io.spans import Spans, same_bytes, word_at
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import prefetch

MAX_NAMES = 2**31 - 1

_HALF = np.uint64(32)
_NUMBER = np.uint64(2**32 - 1)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_AHEAD = 16
_BATCH = 4096  # the entries that one pass fetches are still in the cache for the next


class Dictionary:
    def __init__(self) -> None:
        self._count = 0
        self._table = np.zeros(2, np.uint64)
        self._offsets = np.zeros(1, np.int64)  # name n, counting from 1, ends at offsets[n]
        self._characters = np.zeros(8, np.uint8)
        self._seed = np.frombuffer(os.urandom(8), np.uint64)[0]  # so that no file is slow every time

    def __len__(self) -> int:
        return self._count

    def number(self, names: Spans) -> np.ndarray:
        """Each name's number, from 1. A new name gets the next."""
        self._reserve(self._count + len(names), self._offsets[self._count] + names.lengths.sum())
        return self._look_up(names)

    def names(self) -> Spans:
        """In the order of their numbers."""
        return Spans(self._characters, self._offsets[: self._count], self._offsets[1 : self._count + 1])

    def to_arrow(self) -> pa.Array:
        buffers = [None, pa.py_buffer(self._offsets), pa.py_buffer(self._characters)]
        return pa.Array.from_buffers(pa.large_string(), self._count, buffers)

    def _reserve(self, names: int, characters: int) -> None:
        if names > MAX_NAMES:
            raise InputError(f"the input has more distinct names than the {MAX_NAMES:,} that one rank can number")
        self._offsets = _at_least(self._offsets, names + 1)
        self._characters = _at_least(self._characters, characters + 8)  # the hash reads whole words
        if 3 * names > 2 * len(self._table) < 2**33:
            known = self.names()
            self._table, self._count = np.zeros(min(1 << (2 * names).bit_length(), 2**32), np.uint64), 0
            self._look_up(known)  # in the same order, so each gets its number again and is copied onto itself

    def _look_up(self, names: Spans) -> np.ndarray:
        hashes, numbers = np.empty(len(names), np.uint64), np.empty(len(names), np.int64)
        _hash(names.data, names.starts, names.ends, self._seed, hashes)
        for start in range(0, len(names), _BATCH):
            batch = slice(start, start + _BATCH)
            wanted = names.data, names.starts[batch], names.ends[batch], hashes[batch]
            known = self._table, self._offsets, self._characters, self._count
            self._count = _find_or_add(*wanted, *known, numbers[batch])
        return numbers


def _at_least(array: np.ndarray, size: int) -> np.ndarray:
    if len(array) >= size:
        return array
    larger = np.zeros(2 * size, array.dtype)
    larger[: len(array)] = array
    return larger


@kernel
def _hash(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, seed: np.uint64, hashes: np.ndarray) -> None:
    for i in range(len(starts)):
        mixed = seed
        for position in range(starts[i], ends[i], 8):
            mixed = (mixed ^ word_at(data, position, ends[i])) * _MULTIPLIER
            mixed = (mixed ^ mixed >> _HALF) * _MULTIPLIER
        hashes[i] = mixed >> _HALF


@kernel
def _find_or_add(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    hashes: np.ndarray,
    table: np.ndarray,
    offsets: np.ndarray,
    characters: np.ndarray,
    count: int,
    numbers: np.ndarray,
) -> int:
    # A look-up misses the cache three times in a row: in the table, the offsets and the characters. So first guess
    # every number by the hash alone, and then check the guesses; each pass knows what to fetch ahead of time.
    last = len(starts) - 1
    for i in range(len(starts)):
        prefetch(table, np.int64(hashes[min(i + _AHEAD, last)]) & (len(table) - 1))
        numbers[i] = table[_probe(table, hashes[i], np.int64(hashes[i]))] & _NUMBER
    for i in range(len(starts)):
        prefetch(offsets, numbers[min(i + 2 * _AHEAD, last)] - 1)
        prefetch(offsets, numbers[min(i + 2 * _AHEAD, last)])
        soon = max(numbers[min(i + _AHEAD, last)], 1)
        prefetch(characters, offsets[soon - 1])
        prefetch(characters, offsets[soon] + 7)
        number, place = numbers[i], np.int64(hashes[i]) - 1
        while not (number and same_bytes(data, starts[i], ends[i], characters, offsets[number - 1], offsets[number])):
            place = _probe(table, hashes[i], place + 1)
            if not table[place]:
                count += 1
                table[place] = hashes[i] << _HALF | np.uint64(count)
                offsets[count] = offsets[count - 1] + ends[i] - starts[i]
                for step in range(ends[i] - starts[i]):
                    characters[offsets[count - 1] + step] = data[starts[i] + step]
            number = np.int64(table[place] & _NUMBER)
        numbers[i] = number
    return count


@inline
def _probe(table: np.ndarray, hashed: np.uint64, place: np.int64) -> np.int64:
    """The first place from `place` on that is empty or has this hash."""
    place &= len(table) - 1
    while table[place] >> _HALF != hashed and table[place]:
        place = (place + 1) & (len(table) - 1)
    return place

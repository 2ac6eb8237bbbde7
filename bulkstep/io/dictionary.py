"""Consecutive numbers for names, in order of first appearance.

Each name is a *record* in one array: its number, its length, and its bytes, padded to whole words. A hash table with
linear probing finds it. Cache misses are nearly all that a look-up costs, so the table's *entry* of two words holds a
short name whole. For a longer one it holds some bits of the hash, which only narrow the search: the record decides.

         first word                      second word
short    the first eight bytes           the next four bytes, 0, the number
long     hash bits, the record's place   0, 1, the number
"""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from bulkstep.errors import InputError
from bulkstep.io.arrays import compute, to_arrow, to_numpy
from bulkstep.io.spans import Spans, byte_at, same_bytes, word_at
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, prefetch

MAX_NAMES = 2**31 - 1
BATCH_NAMES = 1 << 13  # so many stay in the cache while they are looked up or sorted

u64 = np.uint64

_HALF, _NUMBER = u64(32), u64(MAX_NAMES)  # a record's first word is its length above its number
_SHORT_BYTES, _IS_LONG = 12, u64(1 << 31)
_PLACE = u64(2**36 - 1)  # in words
_MULTIPLIER = u64(0x9E3779B97F4A7C15)
_AHEAD = 16


class Dictionary:
    def __init__(self) -> None:
        self._count = 0
        self._table = np.zeros((2, 2), u64)
        self._records = np.zeros(2, u64)
        self._places = np.ones(1, np.int64)  # of each record, and of the next. None is at 0, which means no guess
        self._seed = np.frombuffer(os.urandom(8), u64)[0]  # so that no file is slow every time

    def __len__(self) -> int:
        return self._count

    def number(self, names: Spans) -> np.ndarray:
        """Each name's number, from 1. A new name gets the next."""
        self._reserve(self._count + len(names), self._places[self._count] + names.lengths.sum() // 8 + 2 * len(names))
        return self._look_up(names)

    def names(self) -> Spans:
        """In the order of their numbers."""
        places = self._places[: self._count]
        starts, lengths = 8 * (places + 1), (self._records[places] >> _HALF).view(np.int64)
        return Spans(self._records.view(np.uint8), starts, starts + lengths)

    def in_byte_order(self) -> Iterator[tuple[np.ndarray, pa.Array]]:
        """Batches of numbers and their names."""
        spans = self.names()
        names = spans.to_arrow()
        for positions in _consecutive_batches(spans, names) if self._count else ():
            batch = names.take(to_arrow(positions))
            order = compute("sort_indices", batch)
            yield positions[to_numpy(order)] + 1, batch.take(order)

    def _reserve(self, names: int, words: int) -> None:
        if names > MAX_NAMES:
            raise InputError(f"the input has more distinct names than the {MAX_NAMES:,} that one rank can number")
        self._places = _at_least(self._places, names + 1)
        self._records = _at_least(self._records, words + 1)
        if 3 * names > 2 * len(self._table):
            known = self.names()
            self._table, self._count = np.zeros((1 << (2 * names).bit_length(), 2), u64), 0
            self._look_up(known)  # in the same order, so each gets its number again and is copied onto itself

    def _look_up(self, names: Spans) -> np.ndarray:
        hashes, numbers = np.empty(BATCH_NAMES, u64), np.empty(len(names), np.int64)
        for start in range(0, len(names), BATCH_NAMES):
            batch = names[start : start + BATCH_NAMES]
            wanted, known = (batch.data, batch.starts, batch.ends), (self._table, self._records, self._places)
            _hash(*wanted, self._seed, hashes)
            self._count = _find_or_add(wanted, hashes, known, self._count, numbers[start:])
        return numbers


def _consecutive_batches(spans: Spans, names: pa.Array) -> list[np.ndarray]:
    """The names' positions, in batches that follow each other in order but are not sorted within.

    One sort of all the names would miss the cache at every comparison. This sorts integers instead: the first four
    bytes in which names differ, above each one's position.
    """
    extremes = compute("min_max", names.cast(pa.large_binary())).as_py()
    shared = len(os.path.commonprefix([*extremes.values()]))  # noqa: RUF071 - bytes are meant
    keys = np.arange(len(spans))
    for byte in range(4):
        places = spans.starts + shared + byte
        keys |= np.where(places < spans.ends, spans.data[places], 0).astype(np.int64) << 55 - 8 * byte
    keys.sort()
    cuts = np.unique(keys.searchsorted(keys[::BATCH_NAMES] >> 31 << 31))
    return np.split(keys & MAX_NAMES, cuts[1:])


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
        hashes[i] = mixed ^ mixed >> _HALF


@kernel
def _find_or_add(
    wanted: tuple[np.ndarray, ...], hashes: np.ndarray, known: tuple[np.ndarray, ...], count: int, numbers: np.ndarray
) -> int:
    """First settle the short names that are known, and guess the long ones' records. Each pass fetches ahead."""
    (data, starts, ends), (table, records, places) = borrow((wanted, known))
    text, last = borrow(records.view(np.uint8)), len(starts) - 1
    for i in range(len(starts)):
        prefetch(table, 2 * (np.int64(hashes[min(i + _AHEAD, last)]) & (len(table) - 1)))
        entry = u64(_probe(table, _key(data, starts[i], ends[i], hashes[i]), np.int64(hashes[i])))
        is_long = table[entry, 1] & _IS_LONG
        numbers[i] = -np.int64(table[entry, 0] & _PLACE) if is_long else np.int64(table[entry, 1] & _NUMBER)
    for i in range(len(starts)):
        if numbers[i] > 0:
            continue
        soon = max(-numbers[min(i + _AHEAD, last)], 0)
        prefetch(records, soon)
        prefetch(records, soon + 1 + (ends[i] - starts[i] >> 3))
        if numbers[i] and _holds(records, text, -numbers[i], data, starts[i], ends[i]):
            numbers[i] = records[-numbers[i]] & _NUMBER
            continue
        key = _key(data, starts[i], ends[i], hashes[i])
        at = _probe(table, key, np.int64(hashes[i]))
        while table[at, 1] & _IS_LONG and not _holds(records, text, table[at, 0] & _PLACE, data, starts[i], ends[i]):
            at = _probe(table, key, at + 1)
        if not table[at, 1]:
            place, count, length = places[count], count + 1, ends[i] - starts[i]
            table[at, 0], table[at, 1] = key[0] | u64(place if key[1] & _IS_LONG else 0), key[1] | u64(count)
            records[place], places[count] = length << 32 | count, place + 1 + (length + 7 >> 3)
            for step in range(length):
                text[8 * place + 8 + step] = data[starts[i] + step]
        numbers[i] = table[at, 1] & _NUMBER
    return count


@inline
def _key(data: np.ndarray, start: int, end: int, hashed: np.uint64) -> tuple[np.uint64, np.uint64]:
    """A name's entry, less its place and number. A word is padded with zero bytes, so it must not start with one."""
    length = end - start
    if not 0 < length <= _SHORT_BYTES or not byte_at(data, start) or (length > 8 and not byte_at(data, start + 8)):
        return hashed & ~_PLACE, _IS_LONG
    return word_at(data, start, end), word_at(data, start + 8, end) if length > 8 else u64(0)


@inline
def _probe(table: np.ndarray, key: tuple[np.uint64, np.uint64], at: np.int64) -> np.int64:
    """The first entry from `at` on that is empty or has this key."""
    compared = ~_PLACE if key[1] & _IS_LONG else ~u64(0)
    while True:
        at &= len(table) - 1
        first, second = table[u64(at), 0], table[u64(at), 1]
        if not second or not ((first ^ key[0]) & compared | (second ^ key[1]) & ~_NUMBER):
            return at
        at += 1


@inline
def _holds(records: np.ndarray, text: np.ndarray, place: Any, data: np.ndarray, start: int, end: int) -> bool:
    first = 8 * int(place) + 8
    return same_bytes(text, first, first + int(records[place] >> _HALF), data, start, end)

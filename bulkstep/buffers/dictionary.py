"""Consecutive numbers for names, in order of first appearance.

Each name is a record in one array (see `name_records`), and a hash table with linear probing finds it. Cache misses
are nearly all that a look-up costs, so the table's *entry* of two words holds a short name whole. For a longer one it
holds bits of the hash, which only narrow the search: the record decides.

         first word                          second word
short    the first eight bytes               the next four bytes, 0, the number
long     low hash bits, the record's place   the high half of the hash, 1, the number

The highest bits of the hash choose an entry's index. So the table grows in one pass in order, which reads no record.
"""

import os

import numpy as np
import pyarrow as pa

from bulkstep.buffers import name_records
from bulkstep.buffers.name_records import LENGTH_SHIFT, NUMBER_MASK, extent_of
from bulkstep.buffers.spans import Spans, byte_at, copy_bytes, same_bytes, word_at
from bulkstep.errors import InputError
from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, prefetch

MAX_NAMES = int(NUMBER_MASK)
BATCH_NAMES = 1 << 13  # So many stay in the cache while they are looked up.

u64 = np.uint64

_Mixing = tuple[np.uint64, np.uint64]  # the seed of the hash, and its multiplier

_HALF = u64(32)
_SHORT_BYTES = 12
_IS_LONG = u64(1 << 31)
_PLACE_BITS = u64(36)
_PLACE = u64(2**36 - 1)
_MULTIPLIER = u64(0x9E3779B97F4A7C15)
_AHEAD = 16


class Dictionary:
    def __init__(self) -> None:
        self._count = 0
        self._looked_up = 0
        self._table = np.zeros((2, 2), u64)
        self._records = np.zeros(2, u64)
        self._places = np.ones(1, np.int64)  # of each record, and of the next. None is at 0, which means no guess.
        self._mixing = np.frombuffer(os.urandom(8), u64)[0], _MULTIPLIER  # With a seed, no file is slow every time.

    def __len__(self) -> int:
        return self._count

    def number(self, names: Spans) -> np.ndarray:
        """Give each name's number, from 1. A new name gets the next."""
        self._reserve(self._count + len(names), self._places[self._count] + names.lengths.sum() // 8 + 2 * len(names))
        self._looked_up += len(names)
        hashes = np.empty(BATCH_NAMES, u64)
        numbers = np.empty(len(names), np.int64)
        for start in range(0, len(names), BATCH_NAMES):
            batch = names[start : start + BATCH_NAMES]
            wanted = batch.data, batch.starts, batch.ends
            known = self._table, self._records, self._places
            _hash(*wanted, self._mixing, hashes)
            self._count = _find_or_add(wanted, hashes, known, _shift_of(self._table), self._count, numbers[start:])
        return numbers

    def names(self) -> Spans:
        """Give the names in the order of their numbers."""
        places = self._places[: self._count]
        starts = 8 * (places + 1)
        return Spans(
            self._records.view(np.uint8), starts, starts + (self._records[places] >> LENGTH_SHIFT).view(np.int64)
        )

    def in_byte_order(self) -> tuple[np.ndarray, pa.Array]:
        """Give all the numbers and their names. No name can be numbered after it, as the table makes room for them."""
        del self._table
        most_bytes = 8 * (self._places[self._count] - self._count)
        return name_records.in_byte_order(self._records, self._places[: self._count], most_bytes)

    def _reserve(self, names: int, words: int) -> None:
        if names > MAX_NAMES:
            raise InputError(f"the input has more distinct names than the {MAX_NAMES:,} that one rank can number")
        self._places = _with_room(self._places, self._count + 1, names + 1)
        self._records = _with_room(self._records, self._places[self._count], words + 1)
        if 4 * names > 3 * len(self._table):
            # While most names are new, the table would soon have to grow again. A large one is not trusted to.
            is_filling = 2 * self._count > self._looked_up and names < 1 << 22
            larger = np.zeros((1 << (3 * names // 2).bit_length() + is_filling, 2), u64)
            _move_entries(self._table, larger, _shift_of(larger), self._mixing)
            self._table = larger


def _with_room(array: np.ndarray, used: int, size: int) -> np.ndarray:
    """What is never touched takes no memory. So an array that has become large gets much room, which saves copies."""
    if len(array) >= size:
        return array
    larger = np.zeros(2 * size if size < 1 << 20 else max(2 * size, 1 << 26), array.dtype)
    larger[:used] = array[:used]
    return larger


def _shift_of(table: np.ndarray) -> np.uint64:
    """Shifting a hash right by so many bits gives its index in the table."""
    return u64(65 - len(table).bit_length())


@inline
def _mixed(state: np.uint64, word: np.uint64, multiplier: np.uint64) -> np.uint64:
    state = (state ^ word) * multiplier
    return (state ^ state >> _HALF) * multiplier


@kernel
def _hash(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, mixing: _Mixing, hashes: np.ndarray) -> None:
    seed, multiplier = mixing
    for i in range(len(starts)):
        state = seed
        for position in range(starts[i], ends[i], 8):
            state = _mixed(state, word_at(data, position, ends[i]), multiplier)
        hashes[i] = state


@kernel
def _move_entries(table: np.ndarray, larger: np.ndarray, shift: np.uint64, mixing: _Mixing) -> None:
    seed, multiplier = mixing
    for i in range(len(table)):
        first, second = table[i, 0], table[i, 1]
        if not second:
            continue
        hashed = second
        if not second & _IS_LONG:
            hashed = _mixed(seed, first, multiplier)
            if second >> _HALF:
                hashed = _mixed(hashed, second & ~NUMBER_MASK, multiplier)
        at = hashed >> shift
        while larger[at, 1]:
            at = (at + u64(1)) & u64(len(larger) - 1)
        larger[at, 0], larger[at, 1] = first, second


@kernel
def _find_or_add(
    wanted: tuple[np.ndarray, ...],
    hashes: np.ndarray,
    known: tuple[np.ndarray, ...],
    shift: np.uint64,
    count: int,
    numbers: np.ndarray,
) -> int:
    """Three names are in hand at once, so that each of a name's two cache misses is over before its next step.

    For the furthest, the entry is fetched. For the next, the entry is read: that numbers a short name that is known,
    and tells which record to fetch for a long one. The nearest is then checked against that record, or else is added.
    """
    (data, starts, ends), (table, records, places) = borrow((wanted, known))
    text = borrow(records.view(np.uint8))
    for ahead in range(len(starts) + _AHEAD):
        if ahead < len(starts):
            prefetch(table, 2 * np.int64(hashes[min(ahead + _AHEAD, len(starts) - 1)] >> shift))
            numbers[ahead] = _guess(table, records, data, starts[ahead], ends[ahead], hashes[ahead], shift)
        i = ahead - _AHEAD
        if i < 0 or numbers[i] > 0:
            continue
        start, end = starts[i], ends[i]
        if numbers[i] and _holds(records, text, -numbers[i], data, start, end):
            numbers[i] = records[-numbers[i]] & NUMBER_MASK
            continue
        key = _key(data, start, end, hashes[i])
        at = _probe(table, key, np.int64(hashes[i] >> shift))
        while table[at, 1] & _IS_LONG and not _holds(records, text, table[at, 0] & _PLACE, data, start, end):
            at = _probe(table, key, at + 1)
        if not table[at, 1]:
            place = places[count]
            count += 1
            table[at, 0] = key[0] | u64(place if key[1] & _IS_LONG else 0)
            table[at, 1] = key[1] | u64(count)
            records[place] = u64(end - start) << LENGTH_SHIFT | u64(count)
            copy_bytes(data, start, end, text, 8 * place + 8)
            places[count] = place + 1 + (end - start + 7 >> 3)
        numbers[i] = table[at, 1] & NUMBER_MASK
    return count


@inline
def _guess(
    table: np.ndarray, records: np.ndarray, data: np.ndarray, start: int, end: int, hashed: np.uint64, shift: np.uint64
) -> np.int64:
    """Give a known short name's number, minus the place of a long one's likely record, or 0 for a new name."""
    entry = u64(_probe(table, _key(data, start, end, hashed), np.int64(hashed >> shift)))
    if not table[entry, 1] & _IS_LONG:
        return np.int64(table[entry, 1] & NUMBER_MASK)
    place = np.int64(table[entry, 0] & _PLACE)
    prefetch(records, place)
    prefetch(records, place + 1 + (end - start >> 3))
    return -place


@inline
def _key(data: np.ndarray, start: int, end: int, hashed: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Give a name's entry, less its place and number. A word is padded with zero bytes, so must not start with one."""
    length = end - start
    if not 0 < length <= _SHORT_BYTES or not byte_at(data, start) or (length > 8 and not byte_at(data, start + 8)):
        return hashed << _PLACE_BITS, hashed >> _HALF << _HALF | _IS_LONG
    return word_at(data, start, end), word_at(data, start + 8, end) if length > 8 else u64(0)


@inline
def _probe(table: np.ndarray, key: tuple[np.uint64, np.uint64], at: np.int64) -> np.int64:
    """Find the first entry from `at` on that is empty or has this key."""
    compared = ~_PLACE if key[1] & _IS_LONG else ~u64(0)
    while True:
        at &= len(table) - 1
        first, second = table[u64(at), 0], table[u64(at), 1]
        if not second or not ((first ^ key[0]) & compared | (second ^ key[1]) & ~NUMBER_MASK):
            return at
        at += 1


@inline
def _holds(
    records: np.ndarray, text: np.ndarray, place: int | np.integer, data: np.ndarray, start: int, end: int
) -> bool:
    first, stop = extent_of(records, place)
    return same_bytes(text, first, stop, data, start, end)

"""The vertices that run in the next superstep: those that are awake or have a message, unless they have finished.

Each of these three facts is a bit for each slot, 64 to a *word*. A *summary* has a bit for each word in which a vertex
may run. So a superstep visits its vertices in slot order without a sort, at a cost in proportion to their number.
"""

from typing import NamedTuple

import numpy as np

from bulkstep.jit import inline, kernel
from bulkstep.jit.intrinsics import borrow, trailing_zeros

AWAKE, ARRIVED, FINISHED = range(3)

u64 = np.uint64


class Flags(NamedTuple):
    words: np.ndarray  # a row for each 64 slots, with the columns above
    summary: np.ndarray


class Frontier:
    def __init__(self, count: int) -> None:
        self.count = count
        self.flags = _empty_flags(count)
        self.wake_all()

    def include_ghosts(self, slot_count: int) -> None:
        """Make room to note arrivals at ghosts too. Whoever notes them takes them away before the next superstep."""
        old, new = self.flags, _empty_flags(slot_count)
        self.flags = new if len(new.words) > len(old.words) else old
        self.flags.words[: len(old.words)] = old.words
        self.flags.summary[: len(old.summary)] = old.summary

    @property
    def slots(self) -> np.ndarray:
        """These are the slots that run next, sorted. Setting them leaves only these awake, and none with a message."""
        words = self.flags.words
        return _slots_of((words[:, AWAKE] | words[:, ARRIVED]) & ~words[:, FINISHED])

    @slots.setter
    def slots(self, slots: np.ndarray) -> None:
        self.flags.words[:, [AWAKE, ARRIVED]] = 0
        self.mark(AWAKE, slots)

    def awake_unless(self, values: np.ndarray, nothing: int) -> np.ndarray:
        """Return the slots that are awake, and have another value than `nothing`."""
        slots = np.empty(self.count, np.uint32)
        return slots[: _list_awake_unless(self.flags, values, nothing, slots)]

    def mask(self, flag: int) -> np.ndarray:
        """Tell whether each slot has the flag."""
        packed = np.ascontiguousarray(self.flags.words[:, flag], "<u8").view(np.uint8)
        return np.unpackbits(packed, count=self.count, bitorder="little").view(bool)

    def mark(self, flag: int, slots: np.ndarray) -> None:
        """The slots may come in any order, with repeats."""
        _mark_all(self.flags, flag, slots.astype(np.uint32, copy=False))

    def mark_where(self, flag: int, mask: np.ndarray) -> None:
        words = _packed(mask)
        self.flags.words[: len(words), flag] |= words
        summary = _packed(words != 0)
        self.flags.summary[: len(summary)] |= summary

    def clear(self, flag: int) -> None:
        self.flags.words[:, flag] = 0

    def wake_all(self) -> None:
        self.mark_where(AWAKE, np.ones(self.count, bool))


@inline
def bit_of(number: int | np.integer) -> np.uint64:
    """Return a number's bit in its word."""
    return u64(1) << (u64(number) & u64(63))


@inline
def mark(flags: Flags, flag: int, slot: int) -> None:
    word = u64(slot) >> u64(6)
    before = flags.words[word, flag]
    flags.words[word, flag] = before | bit_of(slot)
    if not before:
        add_to_summary(flags, word)


@inline
def is_marked(flags: Flags, flag: int, slot: int) -> bool:
    return bool(flags.words[u64(slot) >> u64(6), flag] & bit_of(slot))


@inline
def next_word(flags: Flags, first: int) -> int:
    """Return the first word from `first` on that is in the summary, or -1."""
    group = u64(first) >> u64(6)
    listed = flags.summary[group] & ~(bit_of(first) - u64(1))
    while not listed:
        group += u64(1)
        if group == len(flags.summary):
            return -1
        listed = flags.summary[group]
    return np.int64(group << u64(6) | trailing_zeros(listed))  # type: ignore[return-value]


@inline
def take_words(flags: Flags, room: np.ndarray) -> np.ndarray:
    """Empty the summary, and return the words that were in it."""
    count = 0
    for group in range(len(flags.summary)):
        listed, flags.summary[group] = flags.summary[group], 0
        while listed:
            room[count] = lowest_slot(group, listed)
            listed &= listed - u64(1)
            count += 1
    return room[:count]


@inline
def add_to_summary(flags: Flags, word: int | np.integer) -> None:
    flags.summary[u64(word) >> u64(6)] |= bit_of(word)


@inline
def drop_from_summary(flags: Flags, word: int) -> None:
    flags.summary[u64(word) >> u64(6)] &= ~bit_of(word)


@inline
def lowest_slot(word: int, bits: np.uint64) -> np.uint32:
    """Return the first of the slots that these bits of a word stand for."""
    return np.uint32(u64(word) << u64(6) | trailing_zeros(bits))


def _empty_flags(slot_count: int) -> Flags:
    """There is a word to spare, so that `next_word` can be asked for the one after the last."""
    word_count = slot_count // 64 + 2
    return Flags(np.zeros((word_count, 3), u64), np.zeros(word_count // 64 + 1, u64))


def _packed(mask: np.ndarray) -> np.ndarray:
    packed = np.zeros(-(-len(mask) // 64) * 8, np.uint8)
    packed[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return packed.view("<u8")


def _slots_of(words: np.ndarray) -> np.ndarray:
    slots = np.empty(int(np.bitwise_count(words).sum()), np.uint32)
    _list_slots(words, slots)
    return slots


@kernel
def _list_slots(words: np.ndarray, slots: np.ndarray) -> None:
    count = 0
    for word in range(len(words)):
        bits = words[word]
        while bits:
            slots[count] = lowest_slot(word, bits)
            bits &= bits - u64(1)
            count += 1


@kernel
def _list_awake_unless(flags: Flags, values: np.ndarray, nothing: int, slots: np.ndarray) -> int:
    flags = borrow(flags)
    count = 0
    word = next_word(flags, 0)
    while word >= 0:
        bits = flags.words[word, AWAKE]
        while bits:
            slot = slots[count] = lowest_slot(word, bits)
            bits &= bits - u64(1)
            count += values[slot] != nothing
        word = next_word(flags, word + 1)
    return count


@kernel
def _mark_all(flags: Flags, flag: int, slots: np.ndarray) -> None:
    flags = borrow(flags)
    for i in range(len(slots)):
        mark(flags, flag, slots[i])

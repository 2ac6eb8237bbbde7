"""A quick sieve for the values that occur more than once in a column that is spread over the ranks.

Most hash buckets and most e-mail addresses belong to one record. So only hashes travel at first, each to the rank that
it picks. That rank has a Bloom filter whose cells have two bits, *seen* and *seen again*, and answers with the second.
A repeated value always passes, and a few in a hundred of the others do too.
"""

from collections.abc import Sequence

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.graph.indexing import group_starts, translated
from bulkstep.io.spans import Spans, word_at
from bulkstep.jit import inline, kernel
from bulkstep.jit.bits import hash64
from bulkstep.jit.intrinsics import borrow, prefetch

_CELLS_PER_VALUE = 6
_CELLS_PER_WORD = 32
_AHEAD = 32

u64 = np.uint64


def hashes_of(values: Spans) -> np.ndarray:
    """They are the same on every rank."""
    hashes = np.empty(len(values), u64)
    _hash(values.data, values.starts, values.ends, hashes)
    return hashes


def ranks_for(hashes: np.ndarray, comm: Comm) -> np.ndarray:
    """The high bits choose the rank, and the others the cells."""
    return ((hashes >> u64(42)) * u64(comm.size) >> u64(22)).view(np.int64)


def may_repeat(batches: Sequence[np.ndarray], comm: Comm) -> list[np.ndarray]:
    """For each of this rank's batches of hashes, which of them may occur again on any rank."""
    cells = _CELLS_PER_VALUE * comm.sum(sum(map(len, batches))) // comm.size
    sieve = np.zeros(cells // _CELLS_PER_WORD + 1, u64)
    rounds = []
    for hashes in comm.in_lockstep(batches, np.empty(0, u64)):
        ranks = ranks_for(hashes, comm)
        counts = np.bincount(ranks, minlength=comm.size)
        order = np.empty(len(hashes), np.uint32)
        _group(ranks, group_starts(counts), order)
        expected = comm.exchange_counts(counts)
        arrived = comm.exchange(translated(order, hashes), counts, expected)
        _mark(arrived, sieve)
        rounds.append((order, counts, expected, arrived))
    answers = []
    for order, counts, expected, arrived in rounds:
        _look_up(arrived, sieve, seen_again := np.empty(len(arrived), bool))
        answers.append(np.empty(len(order), bool))
        answers[-1][order] = comm.exchange(seen_again, expected, counts)
    return answers[: len(batches)]


@kernel
def _hash(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, hashes: np.ndarray) -> None:
    for i in range(len(starts)):
        mixed = u64(0)
        for position in range(starts[i], ends[i], 8):
            mixed = hash64(mixed ^ word_at(data, position, ends[i]))
        hashes[i] = mixed


@kernel
def _group(ranks: np.ndarray, next_places: np.ndarray, order: np.ndarray) -> None:
    """The last step of a counting sort."""
    for i in range(len(ranks)):
        order[u64(next_places[u64(ranks[i])])] = i
        next_places[u64(ranks[i])] += 1


@inline
def _word_of(hashed: np.uint64, words: int) -> np.uint64:
    """Both of a hash's cells are in one word, so that a look-up misses the cache only once."""
    return (hashed >> u64(10) & u64(0xFFFFFFFF)) * u64(words) >> u64(32)


@inline
def _seen_bits(hashed: np.uint64) -> np.uint64:
    return u64(1) << u64(2) * (hashed & u64(31)) | u64(1) << u64(2) * (hashed >> u64(5) & u64(31))


@kernel
def _mark(hashes: np.ndarray, sieve: np.ndarray) -> None:
    hashes, sieve = borrow((hashes, sieve))
    for i in range(len(hashes)):
        prefetch(sieve, np.int64(_word_of(hashes[min(i + _AHEAD, len(hashes) - 1)], len(sieve))))
        word, seen = _word_of(hashes[i], len(sieve)), _seen_bits(hashes[i])
        sieve[word] |= seen | (seen << u64(1)) * u64(sieve[word] & seen == seen)


@kernel
def _look_up(hashes: np.ndarray, sieve: np.ndarray, seen_again: np.ndarray) -> None:
    hashes, sieve = borrow((hashes, sieve))
    for i in range(len(hashes)):
        prefetch(sieve, np.int64(_word_of(hashes[min(i + _AHEAD, len(hashes) - 1)], len(sieve))))
        again = _seen_bits(hashes[i]) << u64(1)
        seen_again[i] = sieve[_word_of(hashes[i], len(sieve))] & again == again

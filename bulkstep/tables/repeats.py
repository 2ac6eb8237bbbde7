"""A quick sieve for the values that occur more than once in a column that is spread over the ranks.

Most hash buckets and most e-mail addresses belong to one record. So only hashes travel at first, each to the rank that
it picks. That rank keeps two bits for each of many cells, *seen* and *seen again*, and answers with the second. A
repeated value always passes, and about one in sixteen of the others does too.
"""

from collections.abc import Sequence

import numpy as np

from bulkstep.comm.group import Comm
from bulkstep.graph.routes import ByHolder
from bulkstep.io.spans import Spans, word_at
from bulkstep.jit import inline, kernel
from bulkstep.jit.bits import hash64
from bulkstep.jit.intrinsics import prefetch

_CELLS_PER_VALUE = 16
_CELLS_PER_WORD = 32
_AHEAD = 16

u64 = np.uint64


def hashes_of(values: Spans) -> np.ndarray:
    """They are the same on every rank."""
    hashes = np.empty(len(values), u64)
    _hash(values.data, values.starts, values.ends, hashes)
    return hashes


def ranks_for(hashes: np.ndarray, comm: Comm) -> np.ndarray:
    """The high bits choose the rank, and the low ones the cell."""
    return ((hashes >> u64(40)) * u64(comm.size) >> u64(24)).view(np.int64)


def may_repeat(batches: Sequence[np.ndarray], comm: Comm) -> list[np.ndarray]:
    """For each of this rank's batches of hashes, which of them may occur again on any rank."""
    cells = _CELLS_PER_VALUE * comm.sum(sum(map(len, batches))) // comm.size
    sieve = np.zeros(1 << (cells // _CELLS_PER_WORD).bit_length(), u64)
    rounds = []
    for hashes in comm.in_lockstep(batches, np.empty(0, u64)):
        order, counts, _ = ByHolder.of(ranks_for(hashes, comm), np.arange(comm.size + 1))
        expected = comm.exchange_counts(counts)
        arrived = comm.exchange(hashes[order], counts, expected)
        _mark(arrived, sieve)
        rounds.append((order.astype(np.uint32), counts, expected, arrived))
    answers = []
    for order, counts, expected, arrived in rounds:
        answers.append(np.empty(len(order), bool))
        answers[-1][order] = comm.exchange(_seen_again(arrived, sieve), expected, counts)
    return answers[: len(batches)]


@kernel
def _hash(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, hashes: np.ndarray) -> None:
    for i in range(len(starts)):
        mixed = u64(0)
        for position in range(starts[i], ends[i], 8):
            mixed = hash64(mixed ^ word_at(data, position, ends[i]))
        hashes[i] = mixed


@inline
def _cell(hashed: np.uint64, words: int) -> tuple[np.uint64, np.uint64]:
    """The word that holds a hash's cell, and the cell's first bit."""
    return hashed >> u64(5) & u64(words - 1), u64(1) << u64(2) * (hashed & u64(31))


@kernel
def _mark(hashes: np.ndarray, sieve: np.ndarray) -> None:
    for i in range(len(hashes)):
        prefetch(sieve, np.int64(_cell(hashes[min(i + _AHEAD, len(hashes) - 1)], len(sieve))[0]))
        word, seen = _cell(hashes[i], len(sieve))
        sieve[word] |= seen | (sieve[word] & seen) << u64(1)


@kernel
def _seen_again(hashes: np.ndarray, sieve: np.ndarray) -> np.ndarray:
    answers = np.empty(len(hashes), np.bool_)
    for i in range(len(hashes)):
        prefetch(sieve, np.int64(_cell(hashes[min(i + _AHEAD, len(hashes) - 1)], len(sieve))[0]))
        word, seen = _cell(hashes[i], len(sieve))
        answers[i] = sieve[word] & seen << u64(1) != 0
    return answers

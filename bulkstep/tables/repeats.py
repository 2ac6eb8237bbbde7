"""A quick sieve for the values that occur more than once in a column that is spread over the ranks.

Most hash buckets and most e-mail addresses belong to one record. So only hashes travel at first, each to the rank that
it picks. That rank has a Bloom filter whose cells have two bits, *seen* and *seen again*, and answers with the second.
A repeated value always passes, and a few in a hundred of the others do too.

A hash's highest 22 bits pick the rank, the next 32 a word of the filter, and the last 10 two cells in that word. Hashes
are grouped by *lane*, which is a rank and a stretch of its filter, so that the filter is visited a stretch at a time
and that stretch stays in the cache.
"""

import numpy as np

from bulkstep.buffers.spans import Spans, word_at
from bulkstep.comm.group import Comm
from bulkstep.graph.indexing import group_starts
from bulkstep.jit import inline, kernel
from bulkstep.jit.bits import hash64

ROUND_HASHES = 1 << 23

_CELLS_PER_VALUE = 6
_CELLS_PER_WORD = 32
_LANES = 128  # or one for each rank, if there are more

u64 = np.uint64


def hash_into(hashes: np.ndarray, values: Spans) -> None:
    """A value has the same hash on every rank."""
    _hash(values.data, values.starts, values.ends, hashes)


def ranks_for(hashes: np.ndarray, comm: Comm) -> np.ndarray:
    """The rank that each hash picks, as `_lane_of` finds it."""
    return ((hashes >> u64(42)) * u64(comm.size) >> u64(22)).view(np.int64)


def may_repeat(hashes: np.ndarray, comm: Comm) -> np.ndarray:
    """Find which of this rank's hashes may occur again, on any rank."""
    sieve = np.zeros(_CELLS_PER_VALUE * comm.sum(len(hashes)) // (_CELLS_PER_WORD * comm.size) + 1, u64)
    shape = comm.size, max(_LANES // comm.size, 1)
    pieces = (slice(start, start + ROUND_HASHES) for start in range(0, len(hashes), ROUND_HASHES))
    rounds = []
    for piece in comm.in_lockstep(pieces, slice(0)):
        lanes = np.zeros(shape[0] * shape[1], np.int64)
        _count_by_lane(hashes[piece], shape, lanes)
        _into_lanes(hashes[piece], shape, group_starts(lanes), grouped := np.empty_like(hashes[piece]))
        counts = lanes.reshape(shape).sum(axis=1)
        expected = comm.exchange_counts(counts)
        _mark(arrived := comm.exchange(grouped, counts, expected), sieve)
        rounds.append((piece, lanes, counts, expected, arrived))
    passed = np.empty(len(hashes), bool)
    for piece, lanes, counts, expected, arrived in rounds:
        _look_up(arrived, sieve, seen_again := np.empty(len(arrived), bool))
        answers = comm.exchange(seen_again, expected, counts)
        _out_of_lanes(hashes[piece], shape, group_starts(lanes), answers, passed[piece])
    return passed


@kernel
def _hash(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, hashes: np.ndarray) -> None:
    for i in range(len(starts)):
        mixed = u64(0)
        for position in range(starts[i], ends[i], 8):
            mixed = hash64(mixed ^ word_at(data, position, ends[i]))
        hashes[i] = mixed


@inline
def _rank_of(hashed: np.ndarray, ranks: int) -> np.ndarray:
    return (hashed >> u64(42)) * u64(ranks) >> u64(22)


@inline
def _part_of(hashed: np.ndarray, parts: int) -> np.ndarray:
    """Find which of so many equal parts of the filter the hash falls in: its word, or its stretch."""
    return (hashed >> u64(10) & u64(0xFFFFFFFF)) * u64(parts) >> u64(32)


@inline
def _lane_of(hashed: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return _rank_of(hashed, shape[0]) * u64(shape[1]) + _part_of(hashed, shape[1])


@inline
def _seen_bits(hashed: np.uint64) -> np.uint64:
    return u64(1) << u64(2) * (hashed & u64(31)) | u64(1) << u64(2) * (hashed >> u64(5) & u64(31))


@kernel
def _count_by_lane(hashes: np.ndarray, shape: tuple[int, int], counts: np.ndarray) -> None:
    for i in range(len(hashes)):
        counts[_lane_of(hashes[i], shape)] += 1


@kernel
def _into_lanes(hashes: np.ndarray, shape: tuple[int, int], places: np.ndarray, grouped: np.ndarray) -> None:
    for i in range(len(hashes)):
        lane = _lane_of(hashes[i], shape)
        grouped[u64(places[lane])] = hashes[i]
        places[lane] += 1


@kernel
def _out_of_lanes(
    hashes: np.ndarray, shape: tuple[int, int], places: np.ndarray, answers: np.ndarray, in_order: np.ndarray
) -> None:
    for i in range(len(hashes)):
        lane = _lane_of(hashes[i], shape)
        in_order[i] = answers[u64(places[lane])]
        places[lane] += 1


@kernel
def _mark(hashes: np.ndarray, sieve: np.ndarray) -> None:
    for i in range(len(hashes)):
        word, seen = _part_of(hashes[i], len(sieve)), _seen_bits(hashes[i])
        sieve[word] |= seen | (seen << u64(1)) * u64(sieve[word] & seen == seen)


@kernel
def _look_up(hashes: np.ndarray, sieve: np.ndarray, seen_again: np.ndarray) -> None:
    for i in range(len(hashes)):
        again = _seen_bits(hashes[i]) << u64(1)
        seen_again[i] = sieve[_part_of(hashes[i], len(sieve))] & again == again

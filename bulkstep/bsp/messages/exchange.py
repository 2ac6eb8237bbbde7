"""Handing messages to any ranks, when no rank knows beforehand how many it will get.

One all-to-all gives each rank a small *packet* from every other. It holds a count and, if they fit, the messages too.
So a sparse superstep exchanges in one round. Larger loads follow, between only the ranks that have them.
"""

from typing import NamedTuple

import numpy as np

from bulkstep.bsp.kinds import Kind
from bulkstep.comm.group import Comm, ForRank, by_rank
from bulkstep.jit import inline, kernel

PACKET_WORDS = 128  # of four bytes: the count, the places, and then the messages


class Parcel(NamedTuple):
    """These are messages grouped by the rank that they go to, or came from."""

    counts: np.ndarray  # for each rank
    places: np.ndarray  # each message's index in an array on the receiving rank
    messages: np.ndarray


class Exchange:
    def __init__(self, comm: Comm, kind: Kind) -> None:
        self.comm = comm
        self.message_bytes = kind.size
        self.message_type = np.dtype((kind.dtype, kind.shape))
        self.capacity = 4 * (PACKET_WORDS - 1) // (4 + kind.size)  # of a packet, in messages
        self.outgoing = np.zeros((comm.size, PACKET_WORDS), np.uint32)
        self.incoming = np.zeros_like(self.outgoing)

    def swap(self, parcel: Parcel) -> Parcel:
        """Collective. Return what the ranks had for this one. The parcel's arrays may be longer than its counts."""
        comm = self.comm
        capacity = self.capacity
        size = self.message_bytes
        counts, places, messages = parcel
        data = np.frombuffer(messages, np.uint8)
        packed, has_more = _pack(counts, places, data, size, capacity, comm.rank, self.outgoing)
        comm.all_to_all(self.outgoing, self.incoming)
        comm.bytes_sent += packed * (4 + size)
        expected, new_places, new_data, expects_more = _unpack(self.incoming, size, capacity)
        received = Parcel(expected, new_places, np.frombuffer(new_data, self.message_type))
        if has_more or expects_more:
            comm.transfer(self._beyond_packets(parcel), self._beyond_packets(received))
        return received

    def _beyond_packets(self, parcel: Parcel) -> list[ForRank]:
        counts, places, messages = parcel
        return by_rank(places, counts, self.capacity) + by_rank(messages, counts, self.capacity)


@inline
def _copy(source: np.ndarray, start: int, target: np.ndarray, target_start: int, count: int) -> None:
    for i in range(count):
        target[np.uint64(target_start + i)] = source[np.uint64(start + i)]


@kernel
def _pack(
    counts: np.ndarray,
    places: np.ndarray,
    data: np.ndarray,
    size: int,
    capacity: int,
    own_rank: int,
    packets: np.ndarray,
) -> tuple[int, bool]:
    """Return how many messages it packed for other ranks, and whether any did not fit."""
    first = packed = 0
    has_more = False
    for rank, count in enumerate(counts):
        packet = packets[rank]
        packet[0] = count
        if count <= capacity:
            _copy(places, first, packet, 1, count)
            _copy(data, first * size, packet.view(np.uint8), 4 * (1 + count), count * size)
            packed += count * (rank != own_rank)
        has_more |= count > capacity
        first += count
    return packed, has_more


@kernel
def _unpack(packets: np.ndarray, size: int, capacity: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Return the counts, places and messages' bytes, with gaps for what did not fit, and whether there are gaps."""
    counts = np.empty(len(packets), np.int64)
    total = 0
    for rank in range(len(packets)):
        counts[rank] = packets[rank, 0]
        total += counts[rank]
    places = np.empty(total, np.uint32)
    data = np.empty(total * size, np.uint8)
    first = 0
    has_gaps = False
    for rank in range(len(packets)):
        packet, count = packets[rank], counts[rank]
        if count <= capacity:
            _copy(packet, 1, places, first, count)
            _copy(packet.view(np.uint8), 4 * (1 + count), data, first * size, count * size)
        has_gaps |= count > capacity
        first += count
    return counts, places, data, has_gaps

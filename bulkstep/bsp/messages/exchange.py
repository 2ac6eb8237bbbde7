"""Handing messages to any ranks, when no rank knows beforehand how many it will get.

Each rank gives its peers a small *packet*. It holds a count and, if they fit, the messages too. So a sparse superstep
exchanges in one round. Larger loads follow, between only the ranks that have them.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bulkstep.comm.group import Comm, ForRank, cut_by_rank
from bulkstep.graph.copies import Copies
from bulkstep.jit import inline, kernel

PACKET_WORDS = 128  # of four bytes: the count, the places, and then the messages


class Parcel(NamedTuple):
    """These are messages grouped by the rank that they go to, or came from."""

    counts: np.ndarray  # for each rank
    places: np.ndarray  # each message's index in an array on the receiving rank
    messages: np.ndarray


class Exchange:
    def __init__(self, comm: Comm, message_type: np.dtype) -> None:
        self.comm = comm
        self.message_type = message_type
        self.message_bytes = message_type.itemsize
        self.capacity = 4 * (PACKET_WORDS - 1) // (4 + self.message_bytes)  # of a packet, in messages
        self.outgoing = np.zeros((comm.size, PACKET_WORDS), np.uint32)
        self.incoming = np.zeros_like(self.outgoing)

    def swap(self, parcel: Parcel, inside_host: bool = False) -> Parcel:
        """Collective. Return what the peers had for this rank. The parcel's arrays may be longer than its counts."""
        comm = self.comm
        capacity = self.capacity
        size = self.message_bytes
        counts, places, messages = parcel
        has_more = _pack(counts, places, np.frombuffer(messages, np.uint8), size, capacity, self.outgoing)
        sizes = None
        if comm.hosts.count > 1:  # Only the part of a packet that is in use crosses the network.
            packed = np.where(counts <= capacity, counts, 0)
            sizes = np.where(counts > 0, 4 + (4 + size) * packed, 0)
        comm.swap_packets(self.outgoing, self.incoming, sizes, inside_host)
        expected, new_places, new_data, expects_more = _unpack(self.incoming, size, capacity)
        received = Parcel(expected, new_places, np.frombuffer(new_data, self.message_type))
        if has_more or expects_more:
            comm.transfer(self._beyond_packets(parcel), self._beyond_packets(received))
        return received

    def to_relays(self, parcel: Parcel, starts: np.ndarray) -> Parcel:
        """Collective. Hand a parcel for any ranks to their relays, and return what this rank is to pass on.

        Its places are numbers, of which rank r holds those from `starts[r]` on.
        """
        hosts = self.comm.hosts
        counts, places, messages = parcel
        addressed = np.empty(counts.sum(), self._addressed.message_type)
        addressed["rank"], addressed["message"] = np.arange(len(counts)).repeat(counts), messages[: len(addressed)]
        by_relay = Parcel(
            hosts.counts_by_relay(counts), *(hosts.by_relay(each, counts) for each in (places, addressed))
        )
        counts, places, addressed = self._addressed.swap(by_relay, inside_host=True)
        return Parcel(counts, starts[addressed["rank"]] + places, addressed["message"].copy())

    def spread(self, copies: list[Copies], items: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Collective. Send a value to all the copies of each item. Return the places that got one here, and those."""
        for on_leg in copies:
            _, items, values = self.swap(Parcel(*on_leg.news(items, values)), on_leg.are_inside_host)
        return items, values

    @cached_property
    def _addressed(self) -> "Exchange":
        return Exchange(self.comm, np.dtype([("rank", np.uint32), ("message", self.message_type)]))

    def _beyond_packets(self, parcel: Parcel) -> list[ForRank]:
        counts, places, messages = parcel
        return cut_by_rank(places, counts, self.capacity) + cut_by_rank(messages, counts, self.capacity)


@inline
def _copy(source: np.ndarray, start: int, target: np.ndarray, target_start: int, count: int) -> None:
    for i in range(count):
        target[np.uint64(target_start + i)] = source[np.uint64(start + i)]


@kernel
def _pack(
    counts: np.ndarray, places: np.ndarray, data: np.ndarray, size: int, capacity: int, packets: np.ndarray
) -> bool:
    """Tell whether any messages did not fit."""
    first = 0
    has_more = False
    for rank, count in enumerate(counts):
        packet = packets[rank]
        packet[0] = count
        if count <= capacity:
            _copy(places, first, packet, 1, count)
            _copy(data, first * size, packet.view(np.uint8), 4 * (1 + count), count * size)
        has_more |= count > capacity
        first += count
    return has_more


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

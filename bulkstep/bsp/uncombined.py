"""Delivery for programs without a combiner. A vertex's inbox lists every message, in order of sender id."""

import numpy as np

from bulkstep.bsp.combined import addresses_of_targets
from bulkstep.bsp.kinds import Kind
from bulkstep.bsp.letters import Letters
from bulkstep.graph.distinct import group_starts, tally
from bulkstep.graph.partition import Direction, Partition
from bulkstep.graph.rows import BATCH_EDGES
from bulkstep.jit import kernel


class UncombinedMail:
    def __init__(self, partition: Partition, direction: Direction, kind: Kind) -> None:
        self.partition, self.direction = partition, direction
        self.inbox = kind.empty(0)  # each receiver's messages, one receiver after another
        self.has_messages = np.zeros(len(partition.placement.ids), bool)
        self.bounds = np.zeros((len(self.has_messages), 2), np.int64)  # of each slot's, where it has any

    def deliver_letters(self, letters: Letters) -> np.ndarray:
        """Returns the slots that got one."""
        comm, arrived, start = self.partition.comm, [], 0
        while comm.any(start < len(letters.targets)):
            arrived.append(self._exchange(Letters(*(column[start : start + BATCH_EDGES] for column in letters))))
            start += BATCH_EDGES
        slots, senders, messages = (list(column) for column in zip(*arrived, strict=True))
        del arrived
        # One sender's letters arrive in the order sent, and both sorts are stable.
        by_sender = np.concatenate(senders).argsort(kind="stable")
        senders.clear()
        receivers, order = self._by_receiver(np.concatenate(slots)[by_sender])
        self.inbox = np.concatenate(messages).take(by_sender[order], axis=0)
        self.has_messages[receivers] = True
        return receivers

    def waiting(self) -> tuple[np.ndarray, np.ndarray]:
        receivers = np.flatnonzero(self.has_messages)
        slots = receivers.repeat(np.diff(self.bounds[receivers]).ravel())
        return slots, self.inbox[: len(slots)]

    def restore(self, slots: np.ndarray, messages: np.ndarray) -> None:
        receivers, order = self._by_receiver(slots.astype(np.uint32))
        self.inbox, self.has_messages[receivers] = messages[order], True

    def _exchange(self, letters: Letters) -> Letters:
        comm, starts = self.partition.comm, self.partition.placement.starts
        addresses = addresses_of_targets(letters.targets, self.partition, self.direction)
        owners = starts.searchsorted(addresses, "right") - 1
        order = owners.astype(np.min_scalar_type(comm.size)).argsort(kind="stable")
        counts = np.bincount(owners, minlength=comm.size)
        expected = comm.exchange_counts(counts)
        senders = letters.senders.astype(self.partition.placement.addresses.dtype)
        columns = (addresses - starts[owners]).astype(np.uint32), senders, letters.messages
        return Letters(*(comm.exchange(column.take(order, axis=0), counts, expected) for column in columns))

    def _by_receiver(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sets `bounds`. Returns the distinct slots, and the stable order that groups the letters by slot."""
        if len(slots) < len(self.bounds) // 16:  # a small superstep must not cost a pass over all vertices
            receivers, counts = np.unique(slots, return_counts=True)
        else:
            counts = tally([slots], len(self.bounds))
            counts = counts[receivers := np.flatnonzero(counts).astype(np.uint32)]
        self.bounds[receivers] = group_starts(counts)[:-1, np.newaxis]
        order = np.empty(len(slots), np.int64)
        _extend_bounds(slots, self.bounds, order)
        return receivers, order


@kernel
def _extend_bounds(slots: np.ndarray, bounds: np.ndarray, order: np.ndarray) -> None:
    for i in range(len(slots)):
        order[bounds[slots[i], 1]] = i
        bounds[slots[i], 1] += 1

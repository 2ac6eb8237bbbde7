"""Delivery for programs with a combiner. A vertex's inbox is one message, and a rank sends it at most one a path.

Broadcasts are swept (see `sweep`) when many vertices make them and walked when few do. Letters go by address.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bulkstep.bsp.combiners import BitOr, Combiner
from bulkstep.bsp.letters import Letters
from bulkstep.bsp.operations import Operations, message_operations
from bulkstep.bsp.sweep import Sweep, merge_kernel
from bulkstep.graph.blocks import cell_shape
from bulkstep.graph.distinct import encode
from bulkstep.graph.partition import Direction, Partition
from bulkstep.graph.routes import Routes
from bulkstep.graph.rows import NO_WEIGHTS
from bulkstep.jit import inline
from bulkstep.jit.intrinsics import borrow

WALK_FRACTION = 1 / 20  # of the edges: walking one costs about twenty times as much as sweeping it
WALK_BYTES = 64 << 20  # a walk holds all its partials at once, so wide messages are swept sooner


class CombinedMail:
    def __init__(
        self, partition: Partition, direction: Direction, combiner: Combiner, ops: Operations, weighted: bool
    ) -> None:
        """`weighted` says that messages pass through `along_edge` at each edge."""
        self.partition, self.direction, self.combiner = partition, direction, combiner
        self.ops, self.weighted = ops, weighted
        self.inbox = combiner.identities(len(partition.placement.ids))
        self.has_messages = np.zeros(len(self.inbox), bool)
        self.outbox, self.sent = combiner.identities(0), np.zeros(0, bool)
        self.bounds, self.track_arrivals = None, True
        self._merge_into, self._walk = merge_kernel(ops), _walk_kernel(ops, weighted)

    def prepare_broadcasts(self, track_arrivals: bool) -> None:
        """A program that neither sleeps nor asks `has_messages` is spared the cost of tracking them."""
        self.track_arrivals = track_arrivals
        self.adjacency = self.partition.adjacency(self.direction)
        self.outbox, self.sent = self.combiner.identities(len(self.inbox)), np.zeros(len(self.inbox), bool)
        self.edge_count = self.partition.comm.sum(len(self.adjacency.rows.targets))
        self._addresses = self.adjacency.addresses
        self._places = np.full(len(self._addresses), 0, np.uint32)  # in a walk, 1 more than each slot's partial's place
        size = self.combiner.kind.size
        blocks, piece = self.partition.blocks(self.direction, size, self.weighted), cell_shape(size)[1]
        self._sweep = Sweep(self.adjacency, blocks, piece, self.combiner, self.ops, self.weighted)
        flag = BitOr(bool)
        flag_ops = message_operations(flag.kind, flag, inline(flag.function), None)
        self._flag_sweep = Sweep(self.adjacency, blocks, piece, flag, flag_ops, weighted=False)

    def deliver(
        self, senders: np.ndarray, edges_by_rank: np.ndarray, letters: Letters | None, parameters: Any
    ) -> np.ndarray:
        """Returns the slots that got a message: a list, or a mask where they are many."""
        receivers = self._deliver_broadcasts(senders, edges_by_rank, parameters)
        if letters is None:
            return receivers
        addressees = self.deliver_letters(letters)
        return receivers if receivers is self.has_messages else np.concatenate([receivers, addressees])

    def _deliver_broadcasts(self, senders: np.ndarray, edges_by_rank: np.ndarray, parameters: Any) -> np.ndarray:
        edges, receivers, parameters = edges_by_rank.sum(), self.has_messages, parameters if self.weighted else ()
        if edges == 0:
            receivers = senders[:0]
        elif edges < self.edge_count * WALK_FRACTION and edges_by_rank.max() * self.combiner.kind.size <= WALK_BYTES:
            receivers = self._walk_out(senders, int(edges_by_rank[self.partition.comm.rank]), parameters)
        else:
            self._sweep.deliver(self.outbox, self.sent, self.inbox, parameters)
            # A message that equals the identity leaves no trace in the inbox, yet must wake its target.
            if self.track_arrivals:
                self._flag_sweep.deliver(self.sent, self.sent, self.has_messages)
        self._empty_outbox(senders)
        return receivers

    def deliver_letters(self, letters: Letters) -> np.ndarray:
        """Returns the slots that got one."""
        codes = letters.targets.copy()
        targets = encode([codes])
        partials = self.combiner.identities(len(targets))
        self._merge_into(partials, codes.astype(np.uint32), letters.messages)
        addresses = addresses_of_targets(targets, self.partition, self.direction)
        order = addresses.argsort(kind="stable")
        return self._hand_over(addresses[order], partials[order])

    def waiting(self) -> tuple[np.ndarray, np.ndarray]:
        slots = np.flatnonzero(self.has_messages | (not self.track_arrivals))
        return slots, self.inbox[slots]

    def restore(self, slots: np.ndarray, messages: np.ndarray) -> None:
        self.inbox[slots], self.has_messages[slots] = messages, True

    def _walk_out(self, senders: np.ndarray, edges: int, parameters: Any) -> np.ndarray:
        starts, targets, weights = self.adjacency.rows
        room = min(edges, self.adjacency.slot_count)
        slots, partials = np.empty(room, np.uint32), self.combiner.kind.empty(room)
        rows = starts, targets, NO_WEIGHTS if weights is None else weights
        count = self._walk(senders, self.outbox, rows, parameters, self._places, slots, partials)
        addresses = self._addresses.take(slots[:count]).astype(np.int64)
        order = addresses.argsort()
        return self._hand_over(addresses.take(order), partials.take(order, axis=0))

    def _hand_over(self, addresses: np.ndarray, partials: np.ndarray) -> np.ndarray:
        routes = Routes.to(addresses, self.partition.placement.starts, self.partition.comm)
        self._merge_into(self.inbox, routes.positions, routes.push(partials))
        self.has_messages[routes.positions] = True
        return routes.positions

    def _empty_outbox(self, senders: np.ndarray) -> None:
        everywhere = len(senders) > len(self.sent) // 8
        self.outbox[slice(None) if everywhere else senders] = self.combiner.identities(1)[0]
        self.sent[slice(None) if everywhere else senders] = False


def addresses_of_targets(targets: np.ndarray, partition: Partition, direction: Direction) -> np.ndarray:
    """See `Letters.targets`."""
    by_slot, addresses = targets < 0, np.empty(len(targets), np.int64)
    addresses[~by_slot] = partition.placement.addresses_of(targets[~by_slot])
    if by_slot.any():  # only a broadcast makes these, so the layout has been built
        addresses[by_slot] = partition.adjacency(direction).addresses[~targets[by_slot]]
    return addresses


def _walk_kernel(ops: Operations, weighted: bool) -> Callable[..., int]:
    read, write, merge = (ops.read, ops.write_along, ops.merge_along) if weighted else (ops.read, ops.write, ops.merge)

    @ops.kernel
    def walk(
        senders: np.ndarray,
        outbox: np.ndarray,
        rows: Any,
        parameters: Any,
        places: np.ndarray,
        slots: np.ndarray,
        partials: np.ndarray,
    ) -> int:
        """Combine the senders' messages into one partial for each slot that they reach. Returns how many."""
        outbox, (starts, targets, weights), parameters, partials = borrow((outbox, rows, parameters, partials))
        count = 0
        for sender in senders:
            for edge in range(starts[sender], starts[sender + 1]):
                target, along = targets[edge], (parameters, weights[edge] if weighted else 1.0)
                if places[target]:
                    merge(partials, places[target] - 1, read(outbox, sender), along)
                else:
                    write(partials, count, read(outbox, sender), along)
                    slots[count] = target
                    count += 1
                    places[target] = count
        for i in range(count):
            places[slots[i]] = 0
        return count

    return walk

"""Delivery for programs with a combiner, whose inbox is one message.

Each rank sends a vertex at most one partial for its broadcasts, and one for its letters.
"""

from typing import Any

import numpy as np

from bulkstep.bsp.combiners import BitOr, Combiner
from bulkstep.bsp.frontier import Frontier
from bulkstep.bsp.messages.letters import Letters, addresses_of_targets
from bulkstep.bsp.messages.operations import Operations, message_operations
from bulkstep.bsp.messages.sweep import Sweep, merge_kernel
from bulkstep.bsp.messages.walk import WALK_BYTES, WALK_FRACTION, Walk
from bulkstep.graph.blocks import cell_shape
from bulkstep.graph.distinct import encode
from bulkstep.graph.partition import Direction, Partition
from bulkstep.graph.routes import Routes
from bulkstep.jit import inline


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
        self._merge_into = merge_kernel(ops)

    def prepare_broadcasts(self, track_arrivals: bool) -> None:
        """A program that neither sleeps nor asks `has_messages` is spared the cost of tracking them."""
        self.track_arrivals = track_arrivals
        self.adjacency = self.partition.adjacency(self.direction)
        self.outbox, self.sent = self.combiner.identities(len(self.inbox)), np.zeros(len(self.inbox), bool)
        self.edge_count = self.partition.comm.sum(len(self.adjacency.rows.targets))
        self._walk = Walk(self.adjacency, self.combiner.kind, self.ops, self.weighted)
        size = self.combiner.kind.size
        blocks, piece = self.partition.blocks(self.direction, size, self.weighted), cell_shape(size)[1]
        self._sweep = Sweep(self.adjacency, blocks, piece, self.combiner, self.ops, self.weighted)
        flag = BitOr(bool)
        flag_ops = message_operations(flag.kind, flag, inline(flag.function), None)
        self._flag_sweep = Sweep(self.adjacency, blocks, piece, flag, flag_ops, weighted=False)

    def deliver(
        self,
        senders: np.ndarray,
        edges_by_rank: np.ndarray,
        letters: Letters | None,
        parameters: Any,
        frontier: Frontier,
    ) -> None:
        """`senders` have a broadcast in the outbox. `letters` is None where no rank has any."""
        edges, parameters = edges_by_rank.sum(), parameters if self.weighted else ()
        if 0 < edges < self.edge_count * WALK_FRACTION and edges_by_rank.max() * self.combiner.kind.size <= WALK_BYTES:
            own_edges = int(edges_by_rank[self.partition.comm.rank])
            frontier.wake(self._hand_over(*self._walk.partials(senders, own_edges, self.outbox, parameters)))
        elif edges:
            self._sweep.deliver(self.outbox, self.sent, self.inbox, parameters)
            if self.track_arrivals:  # a message that equals the identity leaves no trace in the inbox, yet must wake
                self._flag_sweep.deliver(self.sent, self.sent, self.has_messages)
            frontier.wake_where(self.has_messages)
        self._empty_outbox(senders)
        if letters is not None:
            frontier.wake(self.deliver_letters(letters))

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

    def _hand_over(self, addresses: np.ndarray, partials: np.ndarray) -> np.ndarray:
        routes = Routes.to(addresses, self.partition.placement.starts, self.partition.comm)
        self._merge_into(self.inbox, routes.positions, routes.push(partials))
        self.has_messages[routes.positions] = True
        return routes.positions

    def _empty_outbox(self, senders: np.ndarray) -> None:
        everywhere = len(senders) > len(self.sent) // 8
        self.outbox[slice(None) if everywhere else senders] = self.combiner.identities(1)[0]
        self.sent[slice(None) if everywhere else senders] = False

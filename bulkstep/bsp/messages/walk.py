"""Sparse delivery: when few vertices broadcast, only their own edges are read, and a superstep costs what they do."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bulkstep.bsp.kinds import Kind
from bulkstep.bsp.messages.operations import Operations
from bulkstep.graph.adjacency import Adjacency
from bulkstep.jit.intrinsics import borrow

WALK_FRACTION = 1 / 20  # of the edges: walking one costs about twenty times as much as sweeping it
WALK_BYTES = 64 << 20  # a walk holds all its partials at once, so wide messages are swept sooner


class Walk:
    def __init__(self, adjacency: Adjacency, kind: Kind, ops: Operations, weighted: bool) -> None:
        self.rows = adjacency.rows.starts, adjacency.rows.targets, adjacency.rows.weights_or_empty
        self.addresses, self.kind, self.walk = adjacency.addresses, kind, _walk_kernel(ops, weighted)
        # During a walk, 1 more than the place of each slot's partial. Unlike `zeros`, `full` takes its pages now.
        self.places = np.full(len(self.addresses), 0, np.uint32)

    def partials(
        self, senders: np.ndarray, edges: int, outbox: np.ndarray, parameters: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sorted addresses that the senders' `edges` edges reach, and a partial for each."""
        room = min(edges, len(self.addresses))
        slots, partials = np.empty(room, np.uint32), self.kind.empty(room)
        count = self.walk(senders, outbox, self.rows, parameters, self.places, slots, partials)
        addresses = self.addresses.take(slots[:count]).astype(np.int64)
        order = addresses.argsort()
        return addresses.take(order), partials.take(order, axis=0)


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

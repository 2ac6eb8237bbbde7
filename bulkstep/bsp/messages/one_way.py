"""Broadcasts that name one direction, in a program whose own is "both".

With a combiner, each direction has an outbox of its own, which is delivered as the program's main one is. Without one,
such a broadcast becomes a letter for each edge, which keeps its place among the sender's other messages.
"""

from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp.messages.combined import CombinedMail
from bulkstep.bsp.messages.inbox import Outbox
from bulkstep.bsp.messages.letters import add_letter
from bulkstep.bsp.messages.operations import Compiled, Operations, ParameterValues
from bulkstep.bsp.messages.uncombined import UncombinedMail
from bulkstep.bsp.worker import Activity
from bulkstep.graph.partition import Direction, Partition
from bulkstep.graph.rows import RowArrays
from bulkstep.jit import inline

ONE_WAY: tuple[Direction, ...] = ("out", "in")


class Side(NamedTuple):
    """This is what compiled code needs to broadcast in one direction."""

    outbox: np.ndarray
    senders: np.ndarray
    counts: np.ndarray  # of the senders, and of their edges
    edges: RowArrays
    ids: np.ndarray  # of those slots


class OneWayBroadcasts:
    def __init__(self, partition: Partition, mail: CombinedMail | UncombinedMail, weighted: bool) -> None:
        """Collective."""
        self.comm = partition.comm
        self.weighted = weighted
        self.sides = tuple(_side(partition, direction, mail) for direction in ONE_WAY)
        self.deliveries = [mail.broadcasts_in(each) for each in ONE_WAY] if isinstance(mail, CombinedMail) else []

    @property
    def edges(self) -> int:
        return sum(int(side.counts[1]) for side in self.sides)

    def deliver(self, parameters: ParameterValues, activity: Activity, main_edges: int) -> Activity:
        """Collective. `activity` counts these edges too. Return one that counts only those of the main outbox."""
        by_rank = self.comm.stack(np.array([*(side.counts[1] for side in self.sides), main_edges]))
        *own, main = (
            activity._replace(broadcast_edges=int(edges.sum()), most_broadcast_edges=int(edges.max()))
            for edges in by_rank.T
        )
        for side, delivery, its_activity in zip(self.sides, self.deliveries, own, strict=False):
            if its_activity.broadcast_edges:
                senders = side.senders[: side.counts[0]]
                delivery.deliver(Outbox(side.outbox, senders, parameters if self.weighted else ()), its_activity)
            side.counts[:] = 0
        return main


def _side(partition: Partition, direction: Direction, mail: CombinedMail | UncombinedMail) -> Side:
    rows = partition.adjacency(direction).rows
    outbox = np.empty_like(mail.outbox if isinstance(mail, CombinedMail) else mail.outbox[:0])
    edges = rows.starts, rows.targets, rows.weights_or_empty
    return Side(outbox, np.empty(len(outbox), np.uint32), np.zeros(2, np.int64), edges, partition.slot_ids(direction))


def one_way_broadcaster(ops: Operations, combined: bool, weighted: bool) -> Compiled:
    write_along, merge_along = ops.write_along, ops.merge_along
    write_outbox = ops.write if weighted else write_along

    @inline
    def broadcast(vertex: Any, side: Side, message: object) -> None:
        slot = vertex.slot
        outputs = vertex.outputs
        count = side.counts[0]
        starts, slots, weights = side.edges
        if combined and (count == 0 or side.senders[count - 1] != slot):
            write_outbox(side.outbox, slot, message, (outputs.parameters, 1.0))
            side.senders[count] = slot
            side.counts[0] += 1
            side.counts[1] += starts[slot + 1] - starts[slot]
        elif combined and not weighted:
            merge_along(side.outbox, slot, message, (outputs.parameters, 1.0))
        else:
            for edge in range(starts[slot], starts[slot + 1]):
                messages, i = add_letter(outputs.log, outputs.outbox, side.ids[slots[edge]], vertex.inputs.ids[slot])
                write_along(messages, i, message, (outputs.parameters, weights[edge] if weighted else 1.0))

    return broadcast

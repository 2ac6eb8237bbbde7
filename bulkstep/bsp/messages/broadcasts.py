"""Choosing, for each superstep, whether combined broadcasts are pushed, pulled or swept.

Every rank makes the same choice, from the same totals. A sweep needs the blocked layout, which is built only once
pushing has cost as much extra as building it would. The choice never changes an answer, but for the rounding of a sum
of floats. So for those it depends on this superstep alone, and a resumed run repeats an unbroken one.
"""

from functools import cache, cached_property
from typing import Literal

import numpy as np

from bulkstep import monitor
from bulkstep.bsp.combiners import BitOr
from bulkstep.bsp.frontier import ARRIVED
from bulkstep.bsp.messages.inbox import Inbox, Outbox, blank_kernel
from bulkstep.bsp.messages.operations import Operations, message_operations
from bulkstep.bsp.messages.pull import Pull
from bulkstep.bsp.messages.push import NARROW_BYTES, Push, most_ghosts_reached
from bulkstep.bsp.messages.sweep import Sweep
from bulkstep.bsp.needs import Needs
from bulkstep.bsp.worker import Activity
from bulkstep.graph.blocks import Blocks, cell_shape
from bulkstep.graph.partition import Direction, Partition
from bulkstep.jit import inline

Strategy = Literal["push", "pull", "sweep"]

OPPOSITE: dict[Direction, Direction] = {"out": "in", "in": "out", "both": "both"}

# The unit of these costs is the time to sweep one edge with a narrow message.
PUSH_COST = 4  # for each edge that is pushed
LAYOUT_COST = 16  # for each edge of the graph
PULL_COST = 2  # for each edge that a pull reads, and for each vertex
SETUP_COST = 16_000  # for a sweep or a pull, however few its edges
HEAVY_PUSH = 1  # edges for each vertex, above which it pays to look for the arrivals afterwards
EARLY_EXIT = 8  # where any one message will do, a pull reads about one edge in so many

_FLAG = BitOr(bool)


@cache
def _flag_operations() -> Operations:
    return message_operations(_FLAG.kind, _FLAG, inline(_FLAG.function), None)


class Broadcasts:
    def __init__(self, partition: Partition, direction: Direction, inbox: Inbox, weighted: bool, needs: Needs) -> None:
        """Collective. `weighted` says that messages pass through `along_edge` at each edge."""
        self.partition = partition
        self.direction = direction
        self.inbox = inbox
        self.weighted = weighted
        self.needs = needs
        self.combiner = inbox.combiner
        self.adjacency = partition.adjacency(direction)
        self.edge_count = partition.comm.sum(len(self.adjacency.rows.targets))
        self.most_pushed = most_ghosts_reached(self.combiner.kind)
        is_free = partition.has_blocks(direction, self.combiner.kind.size, weighted)
        # A program whose vertices never sleep is taken to run long enough to repay the layout.
        is_rented = needs.sleeps and self.combiner.is_exact and not is_free
        message_cost = max(1, self.combiner.kind.size / NARROW_BYTES)
        self.layout_debt = LAYOUT_COST * self.edge_count / message_cost if is_rented else 0
        has_reverse = partition.has_adjacency(OPPOSITE[direction])  # Reversing costs more than pulling could save.
        has_reverse &= not partition.placement.budget.spills  # A pull reads its edges in one piece.
        self.is_scalar = self.combiner.kind.length is None and not self.combiner.kind.record
        self.can_pull = needs.finishes and has_reverse and self.combiner.absorbs and self.is_scalar and not weighted
        self._blank_others = blank_kernel(inbox.ops)
        inbox.frontier.include_ghosts(self.adjacency.slot_count)

    def deliver(self, outbox: Outbox, activity: Activity) -> None:
        strategy = self._choose(outbox, activity)
        if strategy == "push":
            is_heavy = activity.broadcast_edges > HEAVY_PUSH * self.partition.num_vertices
            self._push.deliver(outbox, by_traces=is_heavy and self._leaves_traces(outbox))
            return
        self._blank_others(outbox.messages, outbox.senders)
        if strategy == "pull":
            self._pull.deliver(outbox.messages)
            return
        sent = self._sent(outbox) if self.weighted else np.empty(0, bool)
        self._sweep.deliver(outbox.messages, sent, self.inbox.messages, outbox.parameters)
        if self.needs.arrivals:
            self.inbox.frontier.mark_where(ARRIVED, self._swept_arrivals(outbox, activity))

    def _choose(self, outbox: Outbox, activity: Activity) -> Strategy:
        push_cost = PUSH_COST * activity.broadcast_edges
        if push_cost <= SETUP_COST and self.partition.comm.size == 1:  # So a small graph compiles only the push.
            return "push"
        if self.can_pull and push_cost > PULL_COST * self.partition.num_vertices:
            edges = self._pull.unfinished_edges() / (EARLY_EXIT if self.combiner.dtype == bool else 1)
            if PULL_COST * (edges + self.partition.num_vertices) < push_cost and self._leaves_traces(outbox):
                return "pull"
        if activity.most_broadcast_edges > self.most_pushed and self._most_ghosts > self.most_pushed:
            return "sweep"
        if push_cost <= self.edge_count:
            return "push"
        self.layout_debt -= push_cost - self.edge_count
        return "push" if self.layout_debt > 0 else "sweep"

    def _swept_arrivals(self, outbox: Outbox, activity: Activity) -> np.ndarray:
        """Tell whether each vertex got a message. The edges are swept again only where nothing else can tell."""
        if activity.awake == self.partition.num_vertices and not self.needs.has_messages:  # Then none can tell.
            return np.ones(self.adjacency.own_count, bool)
        if activity.broadcast_edges == self.edge_count:
            return self._has_edges_in
        if self._leaves_traces(outbox):
            return self.inbox.messages != self.combiner.identity
        return self._reached_by(self._sent(outbox))

    def _leaves_traces(self, outbox: Outbox) -> bool:
        """Collective. Tell whether every inbox that these broadcasts reach is sure to differ from the identity."""
        if self.weighted or not self.combiner.absorbs or not self.is_scalar:
            return False
        messages = outbox.messages[outbox.senders]
        return not self.partition.comm.any((messages == self.combiner.identity).any() or np.isnan(messages).any())

    def _sent(self, outbox: Outbox) -> np.ndarray:
        sent = np.zeros(len(outbox.messages), bool)
        sent[outbox.senders] = True
        return sent

    def _reached_by(self, sent: np.ndarray) -> np.ndarray:
        reached = np.zeros(len(sent), bool)
        self._flag_sweep.deliver(sent, sent, reached)
        return reached

    @cached_property
    def _has_edges_in(self) -> np.ndarray:
        return self._reached_by(np.ones(self.adjacency.own_count, bool))

    @cached_property
    def _most_ghosts(self) -> int:
        return int(self.partition.comm.reduce(np.maximum, len(self.adjacency.ghost_addresses)))

    @cached_property
    def _push(self) -> Push:
        return Push(self.adjacency, self.inbox, self.weighted)

    @cached_property
    def _pull(self) -> Pull:
        return Pull(self.partition.adjacency(OPPOSITE[self.direction]), self.inbox)

    @cached_property
    def _sweep(self) -> Sweep:
        return Sweep(self.adjacency, *self._layout(), self.combiner, self.inbox.ops, self.weighted)

    @cached_property
    def _flag_sweep(self) -> Sweep:
        return Sweep(self.adjacency, *self._layout(), _FLAG, _flag_operations(), weighted=False)

    def _layout(self) -> tuple[Blocks, int]:
        """Return the blocked edges, and the number of targets in a piece of them."""
        size = self.combiner.kind.size
        self.layout_debt = 0
        with monitor.phase("load"):
            return self.partition.blocks(self.direction, size, self.weighted), cell_shape(size)[1]

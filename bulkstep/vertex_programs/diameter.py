"""The exact diameter, ignoring direction, over all components: few searches, and bounds that rule out the rest.

A vertex is *open* while it may still be an end of a path longer than any found. A search from s that meets its last
open vertex after d hops shows that v is within hops(s, v) + d of every open vertex. If that sum is no more than the
longest path found, v is closed (after Takes and Kosters 2011, and iFUB: Crescenzi et al. 2013).

In each round, every component elects up to 63 sources, which search at once, each in one bit or *lane* of the messages.
Lane 0 goes to a central vertex, whose bounds close the most. The others go to the open vertices that look farthest out.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import BitOr, Combiner, Max, Min, Step, Sum, Vertex, VertexId, VertexProgram, count_bits, hash64
from bulkstep.vertex_programs.bfs import BreadthFirstTree

NOMINATE, COUNT, SEARCH = range(3)
LANES = 63  # The sign bit marks a ballot.
UNKNOWN = 1 << 60
DEGREE_CLASSES = 32  # by powers of two. Of two vertices that are as central, that of the higher class is elected.


def best_ballot_or_all_lanes(a: int, b: int) -> int:
    return min(a, b) if a | b < 0 else a | b


class Diameter(VertexProgram):
    """The start values are the components. The summary has the diameter, and the id of one end of a path that long."""

    revision = 1

    most_rounds: int | None = None  # With a limit, the diameter may be only a lower bound.

    state = {
        "component": VertexId,
        "is_open": np.bool_,
        "upper": np.int64,  # No open vertex is farther away than this.
        "lower": np.int64,  # the hops to the farthest source so far
        "ballot": np.int64,  # the winning ballot of the election that this vertex is the clerk of
        "seen": np.int64,  # the lanes that have arrived in this round
        "center_hops": np.int64,
        "nearest_hops": np.int64,
        "nearest_lane": np.int64,
    }
    message = Combiner(np.int64, best_ballot_or_all_lanes, 0)
    aggregators = {
        "open": Sum(np.int64),
        "lanes_at_open": BitOr(np.int64),
        "first_reached": Min(np.int64),
        "upper": Max(np.int64),
    }
    direction = "both"
    shared = "ballot"

    phase = NOMINATE
    round = hops = diameter = end = open = 0
    upper = UNKNOWN  # The diameter is no more than this.
    width = 1

    def __init__(self, **parameters: object) -> None:
        super().__init__(**parameters)
        self.depths = np.zeros(LANES, np.int64)  # the hops at which each lane last met an open vertex

    def compute(self, vertex: Vertex, inbox: int, step: Step) -> None:
        if self.phase == NOMINATE:
            self.tighten_bounds(vertex)
            step.totals.open += vertex.state.is_open
            step.totals.upper = max(step.totals.upper, vertex.state.upper)
            if vertex.in_degree or vertex.out_degree:
                vertex.send(self.clerk(vertex, step), self.ballot(vertex, step))
        elif self.phase == COUNT:
            vertex.state.ballot = inbox
            vertex.request(self.clerk(vertex, step))
        elif self.hops > 0:
            self.arrive(vertex, inbox & ~vertex.state.seen, step)
        else:
            has_won = vertex.response < 0 and ~vertex.response % step.num_vertices == vertex.id
            self.arrive(vertex, 1 << self.lane(vertex) if has_won else 0, step)

    def tighten_bounds(self, vertex: Vertex) -> None:
        state = vertex.state
        if self.round == 0:
            state.upper = UNKNOWN if vertex.in_degree or vertex.out_degree else 0
        else:
            by_center = state.center_hops + self.depths[0]
            by_nearest = state.nearest_hops + self.depths[state.nearest_lane]
            state.upper = min(state.upper, by_center, by_nearest)
        state.is_open = state.upper > self.diameter
        state.seen = 0
        state.center_hops = state.nearest_hops = UNKNOWN

    def lane(self, vertex: Vertex) -> int:
        return int(hash64(self.round, vertex.id) % np.uint64(self.width)) if vertex.state.is_open else 0

    def clerk(self, vertex: Vertex, step: Step) -> int:
        """Return the vertex that counts the component's ballots for the lane. Of two elections there, one must wait."""
        return (vertex.state.component + self.lane(vertex) * 7919) % step.num_vertices

    def ballot(self, vertex: Vertex, step: Step) -> int:
        """Return a negative number that is lower for a better source, and from which its id can be read."""
        most = UNKNOWN // step.num_vertices // DEGREE_CLASSES
        if self.lane(vertex):
            merit = DEGREE_CLASSES * most + min(vertex.state.upper, most)
        else:
            centrality = max(most - 1 - vertex.state.lower, 0)
            degree_class = min(int(np.log2(vertex.out_degree + 1)), DEGREE_CLASSES - 1)
            merit = DEGREE_CLASSES * centrality + degree_class
        return ~(merit * step.num_vertices + vertex.id)

    def arrive(self, vertex: Vertex, lanes: int, step: Step) -> None:
        state = vertex.state
        vertex.vote_to_halt()
        if not lanes:
            return
        if not state.seen:
            state.nearest_hops = self.hops
            state.nearest_lane = count_bits((lanes & -lanes) - 1)
        if lanes & 1:
            state.center_hops = self.hops
        if state.is_open:
            step.totals.lanes_at_open |= lanes
        state.seen |= lanes
        state.lower = max(state.lower, self.hops)
        step.totals.first_reached = min(step.totals.first_reached, vertex.id)
        vertex.broadcast(lanes)

    def after_step(self, step: Step) -> None:
        if self.phase == NOMINATE:
            self.open = step.totals.open
            self.phase = COUNT
            if step.totals.upper > self.diameter:
                self.upper = step.totals.upper
            if self.open == 0 or self.round == self.most_rounds:
                step.halt()
        elif self.phase == COUNT:
            self.phase = SEARCH
            self.hops = 0
        elif step.totals.first_reached < step.num_vertices:
            self.depths[step.totals.lanes_at_open >> np.arange(LANES) & 1 == 1] = self.hops
            if self.hops > self.diameter:
                self.diameter, self.end = self.hops, step.totals.first_reached
            self.hops += 1
        else:
            # Short searches cross the same edges together, so more lanes cost little. Long ones do not.
            self.width = LANES if self.hops < LANES else min(2 * self.width, LANES)
            self.round += 1
            self.phase = NOMINATE
            step.wake_all()
        step.report(self.bounds())

    def bounds(self) -> str:
        if self.upper == UNKNOWN:
            return f"the diameter is at least {self.diameter:,}"
        return f"the diameter is from {self.diameter:,} to {self.upper:,}; vertices left to rule out: {self.open:,}"

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {}

    def summary(self) -> dict[str, object]:
        return {"diameter": self.diameter, "end": self.end, "exact": self.open == 0}


class TreeInBothDirections(BreadthFirstTree):
    direction = "both"

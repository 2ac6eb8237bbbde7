"""Strongly connected components. Each vertex is labelled with the smallest id in its component.

Every vertex draws a ticket, and learns the least ticket upstream, among the vertices that reach it, and the least
downstream, among those that it reaches. Where the two are one ticket, the vertex lies in that ticket's component. An
edge whose ends learned different pairs lies in no component, so it is dropped, and the vertices that are left draw
again (after ECL-SCC: Alabandi, Sands, Biros and Burtscher 2023).

Three things keep a chain from costing a superstep for each link. Inside a rank, Tarjan's search puts the edges in
topological order, so that one pass carries a ticket all the way. Between ranks, tickets move by pointer jumping. And
vertices that are known to share a component share an *anchor*, through which they pool their tickets; a round that
drags on is drawn again, so that these groups grow.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import Part, Step, Sum, VertexId, VertexProgram, hash64, kernel
from bulkstep.vertex_programs.condensation import Condensation
from bulkstep.vertex_programs.hooking import ID_BITS, ID_MASK, hook_and_jump

UNDECIDED = -1
NO_TICKET = np.iinfo(np.int64).max
PASSES_BEFORE_JUMPING = 6  # On most graphs a round is over before jumping would repay its exchanges.


class StrongComponents(VertexProgram):
    revision = 1

    state = {"component": VertexId, "anchor": VertexId, "upstream": np.int64, "downstream": np.int64}
    aggregators = {"busy": Sum(np.int64)}

    passes = 0  # since the last draw
    most_passes = 24
    has_converged = False

    def compute_partition(self, part: Part, step: Step) -> None:
        if not part.memory:
            part.memory["graph"] = Condensation(part)
        graph = part.memory["graph"]
        state = part.state
        if self.passes > 0:
            step.totals.busy += spread(part, graph, jump=self.passes > PASSES_BEFORE_JUMPING)
            return

        if step.number == 0:
            state.component = UNDECIDED
            state.anchor = part.ids[: len(part)]
        elif self.has_converged:
            settle(state.upstream, state.downstream, state.component)
            upstream, downstream = graph.least(state.upstream), graph.least(state.downstream)
            graph.edges = graph.edges[: keep_undecided(graph.edges, upstream, downstream)]
        undecided = draw(state.anchor, part.out_degrees, step.number, state.component, state.upstream)
        state.downstream = state.upstream
        step.totals.busy += undecided
        if part.total(undecided) == 0:
            state.component = with_smallest_ids(part, state.component)
            part.vote_to_halt()

    def after_step(self, step: Step) -> None:
        self.has_converged = step.totals.busy == 0
        if self.has_converged:
            self.passes = 0
        elif self.passes == self.most_passes:
            self.passes = 0
            self.most_passes += self.most_passes // 4  # Some round is then sure to be long enough.
        else:
            self.passes += 1

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"component": state.component}


def spread(part: Part, graph: Condensation, jump: bool) -> int:
    """Move the tickets along and against the edges, and return how many moved."""
    state = part.state
    old_upstream, old_downstream = graph.least(state.upstream), graph.least(state.downstream)
    upstream, downstream = old_upstream.copy(), old_downstream.copy()
    relax(graph.edges, upstream, downstream)
    moved = graph.assign(upstream, state.upstream) + graph.assign(downstream, state.downstream)

    own = len(graph.leaders)
    ghosts = np.flatnonzero(upstream[own:] < old_upstream[own:])
    part.scatter(np.minimum, state.upstream, part.ids[len(part) + ghosts], upstream[own + ghosts])
    if jump:
        leaders = graph.leaders[state.component[graph.leaders] == UNDECIDED]
        anchors = state.anchor[leaders]
        for tickets, old_tickets in (state.upstream, old_upstream), (state.downstream, old_downstream):
            hook_and_jump(part, tickets, leaders, old_tickets[graph.nodes[leaders]], parents=anchors)
            tickets[leaders] = np.minimum(tickets[leaders], part.gather(tickets, anchors))
        joined = leaders[state.upstream[leaders] == state.downstream[leaders]]
        state.anchor[joined] = state.upstream[joined] & ID_MASK
    return moved + len(ghosts)


def with_smallest_ids(part: Part, labels: np.ndarray) -> np.ndarray:
    """Replace each label, which is the id of some member, by the smallest id that has it."""
    ids = part.ids[: len(part)]
    smallest = ids.copy()
    others = np.flatnonzero(labels != ids)
    smaller = others[ids[others] < labels[others]]
    part.scatter(np.minimum, smallest, labels[smaller], ids[smaller])
    smallest[others] = part.gather(smallest, labels[others])
    return smallest


@kernel
def draw(anchors: np.ndarray, degrees: np.ndarray, superstep: int, components: np.ndarray, tickets: np.ndarray) -> int:
    """Give each undecided vertex its anchor's ticket, which is also a pointer to that anchor. Count them."""
    undecided = 0
    for slot in range(len(tickets)):
        tickets[slot] = NO_TICKET
        if components[slot] == UNDECIDED:
            priority = np.int64(hash64(superstep, anchors[slot]) % np.uint64(1 << 19))
            if superstep == 0:  # Hubs go first, since they lie in the giant component.
                priority = (priority + (1 << 19)) // (degrees[slot] + 2)
            tickets[slot] = priority << ID_BITS | anchors[slot]
            undecided += 1
    return undecided


@kernel
def relax(edges: np.ndarray, upstream: np.ndarray, downstream: np.ndarray) -> None:
    for source, target in edges:
        downstream[source] = min(downstream[source], downstream[target])
    for source, target in edges[::-1]:
        upstream[target] = min(upstream[target], upstream[source])


@kernel
def settle(upstream: np.ndarray, downstream: np.ndarray, components: np.ndarray) -> None:
    for slot in range(len(components)):
        if components[slot] == UNDECIDED and upstream[slot] == downstream[slot]:
            components[slot] = upstream[slot] & ID_MASK


@kernel
def keep_undecided(edges: np.ndarray, upstream: np.ndarray, downstream: np.ndarray) -> int:
    """Move to the front the edges that may still lie in a component, and count them."""
    kept = 0
    for edge in range(len(edges)):
        source, target = edges[edge, 0], edges[edge, 1]
        is_inside = upstream[source] == upstream[target] and downstream[source] == downstream[target]
        if is_inside and upstream[source] != downstream[source]:
            edges[kept, 0], edges[kept, 1] = source, target
            kept += 1
    return kept

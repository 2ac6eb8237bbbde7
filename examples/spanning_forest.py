"""The minimum spanning forest, by Borůvka's method (1926): phases that the master sets, and edges that are emitted.

In each round every tree takes the lightest edge that leaves it, which at least halves the number of trees that can
grow. A tree is known by its root, and after joining, its vertices find their new root by pointer jumping.
`bulkstep forest` finds the same edges faster.

bulkstep run examples/spanning_forest.py roads.csv --weighted --emitted forest.csv
"""

from typing import NamedTuple

from bulkstep import Sum, VertexId, VertexProgram

ANNOUNCE, OFFER, HOOK, ROOT, JUMP = range(5)


class Edge(NamedTuple):
    """Edges compare by weight and then by their ends. So no two tie, and the chosen ones make no cycle."""

    weight: float
    source: VertexId
    target: VertexId


class Link(NamedTuple):
    weight: float
    low: int
    high: int
    tree: int  # the one at its far end


class SpanningForest(VertexProgram):
    state = {"tree": VertexId}
    message = Link
    output = Edge
    aggregators = {"changes": Sum(int)}
    direction = "both"
    shared = "tree"

    phase = ANNOUNCE

    def compute(self, vertex, inbox, step):
        state = vertex.state
        if self.phase == ANNOUNCE:
            state.tree = state.tree if step.number else vertex.id
            vertex.broadcast(Link(0.0, vertex.id, vertex.id, state.tree))
        elif self.phase == OFFER:
            leaving = [ending_at(vertex.id, link) for link in inbox if link.tree != state.tree]
            if leaving:
                vertex.send(state.tree, min(leaving))
                step.totals.changes += 1
        elif self.phase == HOOK and inbox:
            state.tree = min(inbox).tree
            vertex.send(vertex.id, min(inbox))
            vertex.request(state.tree)
        elif self.phase == ROOT:
            if inbox and vertex.response == vertex.id < state.tree:  # Two trees chose one edge, and the lower is root.
                state.tree = vertex.id
            elif inbox:
                vertex.emit(Edge(inbox[0].weight, inbox[0].low, inbox[0].high))
            vertex.request(state.tree)
        elif self.phase == JUMP:
            step.totals.changes += vertex.response != state.tree
            state.tree = vertex.response
            vertex.request(state.tree)

    def along_edge(self, link, weight):
        return link._replace(weight=weight)

    def after_step(self, step):
        if self.phase == OFFER and not step.totals.changes:
            step.halt()
        elif self.phase != JUMP or not step.totals.changes:
            self.phase = (self.phase + 1) % 5


def ending_at(vertex_id, link):
    return link._replace(low=min(link.low, vertex_id), high=max(link.high, vertex_id))

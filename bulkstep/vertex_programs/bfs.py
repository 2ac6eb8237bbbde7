"""Breadth-first search: the fewest edges from a source to each vertex (LDBC Graphalytics' BFS)."""

from typing import Any

import numpy as np

from bulkstep.bsp import BitOr, Step, Sum, Vertex, VertexId, VertexProgram


class BreadthFirstSearch(VertexProgram):
    revision = 1

    source: VertexId

    state = {"hops": np.int64}
    message = BitOr(np.bool_)
    aggregators = {"found": Sum(np.int64)}

    reached = depth = 0

    def compute(self, vertex: Vertex, inbox: bool, step: Step) -> None:
        if step.number == 0:
            vertex.state.hops = -1
        if vertex.state.hops < 0 and (inbox or vertex.id == self.source):
            vertex.state.hops = step.number
            step.totals.found += 1
            vertex.broadcast(True)
        vertex.vote_to_halt()

    def after_step(self, step: Step) -> None:
        if step.totals.found:
            self.reached, self.depth = self.reached + step.totals.found, step.number

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"hops": np.ma.masked_less(state.hops, 0)}

    def summary(self) -> dict[str, Any]:
        return {"reached": self.reached, "depth": self.depth}

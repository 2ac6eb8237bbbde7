"""Single-source shortest paths: the least total weight from a source to each vertex (LDBC Graphalytics' SSSP).

Bellman-Ford, as in the Pregel paper: a vertex speaks only when it has found a shorter way.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import Min, Step, Sum, Vertex, VertexId, VertexProgram


class ShortestPaths(VertexProgram):
    revision = 1

    source: VertexId

    state = {"distance": np.float64}
    message = Min(np.float64)
    aggregators = {"found": Sum(np.int64)}

    reached = 0

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        if step.number == 0:
            vertex.state.distance = np.inf
        distance = 0.0 if vertex.id == self.source else inbox
        if distance < vertex.state.distance:
            step.totals.found += vertex.state.distance == np.inf
            vertex.state.distance = distance
            vertex.broadcast(distance)
        vertex.vote_to_halt()

    def along_edge(self, message: float, weight: float) -> float:
        return message + weight

    def after_step(self, step: Step) -> None:
        self.reached += step.totals.found

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"distance": np.ma.masked_invalid(state.distance)}

    def summary(self) -> dict[str, Any]:
        return {"reached": self.reached}

"""Shortest paths: the least total weight from any source to each vertex (LDBC Graphalytics' SSSP).

A vertex announces its distance whenever it has found a shorter way, as in the Pregel paper. But it waits until the
distance is within a *window* above the nearest that may still change, as in delta-stepping (Meyer and Sanders 2003).
A narrow window wastes supersteps and a wide one wastes announcements, so the master adjusts it as the search goes.
It widens the window only while all the waste so far is in proportion to the useful work. So a hub that is offered a
shorter way in every superstep does not announce each of them.
"""

from typing import Any, NamedTuple

import numpy as np

from bulkstep.bsp import Combiner, Min, Step, Sum, Vertex, VertexId
from bulkstep.vertex_programs.search import Search

FEW_EDGES = 500  # Announcing along this many edges costs less than a superstep itself does.
MANY_EDGES = 32 * FEW_EDGES


class ShortestPaths(Search):
    revision = 2

    state = {"distance": np.float64, "announced": np.float64}
    message: Combiner = Min(np.float64)
    aggregators = {"nearest": Min(np.float64), "edges": Sum(np.int64), "wasted": Sum(np.int64)}

    settled = 0.0  # No vertex will be offered less than this.
    window = np.inf
    allowance = 0  # the edges that may yet be wasted

    def compute(self, vertex: Vertex, inbox: Any, step: Step) -> None:
        if self.must_announce(vertex, inbox, step):
            vertex.broadcast(vertex.state.distance)

    def along_edge(self, message: Any, weight: float) -> Any:
        return message + weight

    def must_announce(self, vertex: Vertex, offer: float, step: Step) -> bool:
        state = vertex.state
        if step.number == 0:
            state.distance = 0.0 if self.is_source(vertex) else np.inf
            state.announced = np.inf
        if offer <= self.furthest:
            state.distance = min(state.distance, offer)
        vertex.vote_to_halt()
        if state.distance <= self.settled:
            vertex.finish()
        if state.distance == state.announced:
            return False
        if state.distance > self.settled + self.window:
            vertex.sleep_until(state.distance)
            return False
        if state.announced < np.inf:
            step.totals.wasted += vertex.out_degree
        step.totals.edges += vertex.out_degree
        step.totals.nearest = min(step.totals.nearest, state.distance)
        state.announced = state.distance
        return True

    def after_step(self, step: Step) -> None:
        settled = min(step.totals.nearest, step.lowest_priority)
        useful = step.totals.edges - step.totals.wasted
        self.allowance += FEW_EDGES + 2 * useful - step.totals.wasted
        self.window = self.next_window(step, progress=settled - self.settled)
        self.settled = settled
        step.wake_up_to(self.settled + self.window)
        if settled < np.inf:
            step.report(f"distances up to {settled:.6g} are known")

    def next_window(self, step: Step, progress: float) -> float:
        """There is no limit while the search is small and wastes little. Then the window starts again from nothing."""
        edges, wasted = step.totals.edges, step.totals.wasted
        if self.window == np.inf:
            return 0.0 if wasted > FEW_EDGES or edges > MANY_EDGES else np.inf
        if wasted > FEW_EDGES + edges / 8:
            return 0.75 * self.window
        if self.allowance >= 0 and step.lowest_priority < np.inf and edges < MANY_EDGES + step.num_vertices:
            return 1.25 * self.window or progress
        return self.window

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"distance": np.ma.masked_invalid(state.distance)}


class Offer(NamedTuple):
    distance: float
    via: int


class ShortestPathTree(ShortestPaths):
    """Each vertex also keeps who first offered it its distance. So even edges of weight 0 make no cycle."""

    state = ShortestPaths.state | {"via": VertexId}
    message = Min(Offer)

    def compute(self, vertex: Vertex, inbox: Offer, step: Step) -> None:
        if step.number == 0:
            vertex.state.via = -1
        elif inbox.distance < vertex.state.distance and inbox.distance <= self.furthest:
            vertex.state.via = inbox.via
        if self.must_announce(vertex, inbox.distance, step):
            vertex.broadcast(Offer(vertex.state.distance, vertex.id))

    def along_edge(self, message: Offer, weight: float) -> Offer:
        return Offer(message.distance + weight, message.via)

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return super().columns(state) | {"via": state.via}

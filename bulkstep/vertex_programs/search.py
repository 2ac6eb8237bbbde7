"""What the searches share: their sources, and tracing a path back from a target through a search's tree."""

from functools import cached_property

import numpy as np

from bulkstep.bsp import Max, Step, Vertex, VertexId, VertexProgram


class Search(VertexProgram):
    sources: list[VertexId]
    listed: np.ndarray | None = None  # the ids of more sources
    limit: float | None = None

    @cached_property
    def sorted_sources(self) -> np.ndarray:
        return np.sort(self.sources if self.listed is None else np.append(self.sources, self.listed))

    @cached_property
    def furthest(self) -> float:
        return np.inf if self.limit is None else self.limit

    def is_source(self, vertex: Vertex) -> bool:
        place = np.searchsorted(self.sorted_sources[:-1], vertex.id)  # Without the last source, it stays in range.
        return self.sorted_sources[place] == vertex.id


class TracePath(VertexProgram):
    """Given a search's `via`, this marks each vertex on the path to the target with the number of edges left."""

    revision = 1

    target: VertexId

    state = {"via": VertexId, "remaining": np.int64}
    message = Max(np.int8)

    def compute(self, vertex: Vertex, inbox: int, step: Step) -> None:
        vertex.state.remaining = -1
        if vertex.has_messages or vertex.id == self.target:
            vertex.state.remaining = step.number
            if vertex.state.via >= 0:
                vertex.send(vertex.state.via, 1)
        vertex.vote_to_halt()

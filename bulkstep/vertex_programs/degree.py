"""Degrees: the edges into and out of each vertex, and its distinct neighbours in either direction."""

import numpy as np

from bulkstep.bsp import Part, Step, VertexProgram, kernel
from bulkstep.vertex_programs.neighbors import count_neighbors


class Degrees(VertexProgram):
    revision = 1

    state = {"in_degree": np.int64, "out_degree": np.int64, "neighbors": np.int64}
    direction = "both"

    def compute_partition(self, part: Part, step: Step) -> None:
        part.state.out_degree = part.out_degrees
        part.state.in_degree = part.out_degrees if part.undirected else np.diff(part.starts) - part.out_degrees
        part.state.neighbors = count_neighbors(part, loops=True)
        part.vote_to_halt()


class Strengths(VertexProgram):
    """A vertex's strength is the total weight of its edges."""

    revision = 1

    state = {"in_weight": np.float64, "out_weight": np.float64}
    direction = "both"

    def compute_partition(self, part: Part, step: Step) -> None:
        assert part.weights is not None
        for slots in part.slot_batches():
            batch = slice(slots.start, slots.stop)
            firsts, stops = part.starts[batch], part.starts[1:][batch]
            first_in = firsts + part.out_degrees[batch]
            part.state.out_weight[batch] = sums_between(firsts, first_in, part.weights)
            part.state.in_weight[batch] = sums_between(firsts if part.undirected else first_in, stops, part.weights)
        part.vote_to_halt()


@kernel
def sums_between(starts: np.ndarray, stops: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each run is sorted first, so that its sum rounds alike however the edges lie, on disk or on other ranks."""
    sums = np.empty(len(starts))
    for i in range(len(sums)):
        sums[i] = np.sort(values[starts[i] : stops[i]]).sum()
    return sums

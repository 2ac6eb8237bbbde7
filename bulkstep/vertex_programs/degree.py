"""Degrees: the edges into and out of each vertex, and its distinct neighbours in either direction."""

import numpy as np

from bulkstep.bsp import Step, Vertex, VertexProgram


class Degrees(VertexProgram):
    state = {"in_degree": np.int64, "out_degree": np.int64, "neighbors": np.int64}

    def compute(self, vertex: Vertex, inbox: np.ndarray, step: Step) -> None:
        vertex.state.in_degree = len(vertex.in_neighbors)
        vertex.state.out_degree = vertex.out_degree
        vertex.state.neighbors = len(distinct_neighbors(vertex))
        vertex.vote_to_halt()


def distinct_neighbors(vertex: Vertex) -> np.ndarray:
    """In either direction, sorted: a merge of the two sorted lists."""
    left, right = vertex.in_neighbors, vertex.out_neighbors
    merged = np.empty(len(left) + len(right), np.int64)
    i = j = count = 0
    while i < len(left) or j < len(right):
        if j == len(right) or (i < len(left) and left[i] < right[j]):
            merged[count], i = left[i], i + 1
        else:
            merged[count], j = right[j], j + 1
        count += count == 0 or merged[count] != merged[count - 1]
    return merged[:count]

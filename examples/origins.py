"""Where each chain of citations begins: a vertex's own edges, and `request` for pointer jumping.

Each vertex follows its heaviest edge to an earlier vertex, and so on until there is none. By asking its pointer for
its pointer, a vertex doubles its stride, so a chain of n takes about log n supersteps.

bulkstep run examples/origins.py citations.csv --weighted
"""

import numpy as np

from bulkstep import VertexId, VertexProgram


class Origins(VertexProgram):
    state = {"origin": VertexId}
    shared = "origin"

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            vertex.state.origin = self.strongest_earlier(vertex)
        elif vertex.response != vertex.state.origin:
            vertex.state.origin = vertex.response
        else:
            vertex.vote_to_halt()
            return
        vertex.request(vertex.state.origin)

    def strongest_earlier(self, vertex):
        best, heaviest = vertex.id, -np.inf
        for i, neighbor in enumerate(vertex.out_neighbors):
            if neighbor < vertex.id and vertex.out_weights[i] > heaviest:
                best, heaviest = neighbor, vertex.out_weights[i]
        return best

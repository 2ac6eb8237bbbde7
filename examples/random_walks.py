"""Random walks from every vertex, such as DeepWalk learns from (Perozzi and others 2014): `random` and `emit`.

A walker is a message. It ends after `length` hops, or at a vertex with no way out. The same seed gives the same walks
on any number of ranks.

bulkstep run examples/random_walks.py examples/links.csv --set length=5 --seed 1 --emitted walks.csv
"""

from typing import NamedTuple

import numpy as np

from bulkstep import VertexId, VertexProgram


class Visit(NamedTuple):
    start: VertexId
    walk: int
    hop: int
    vertex: VertexId


class RandomWalks(VertexProgram):
    walks: int = 10  # from each vertex
    length: int = 40

    state = {"visits": np.int64}
    message = output = Visit

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            for walk in range(self.walks):
                self.arrive(vertex, Visit(vertex.id, walk, 0, vertex.id))
        for visit in inbox:
            self.arrive(vertex, visit)
        vertex.vote_to_halt()

    def arrive(self, vertex, visit):
        vertex.state.visits += 1
        vertex.emit(visit)
        if visit.hop < self.length and vertex.out_degree:
            target = vertex.out_neighbors[int(vertex.random() * vertex.out_degree)]
            vertex.send(target, visit._replace(hop=visit.hop + 1, vertex=target))

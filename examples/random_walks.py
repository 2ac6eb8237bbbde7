"""A walk from every vertex that never visits a vertex twice: a record that holds a vector, `random` and `emit`.

A walker is a message that carries its path. It becomes one row when the path is full, or when it has nowhere new to
go. The same seed gives the same walks on any number of ranks. For DeepWalk and node2vec, use `bulkstep walks`.

bulkstep run examples/random_walks.py examples/links.csv --set walks=2 --seed 1 --emitted walks.csv
"""

from typing import Annotated, NamedTuple

import numpy as np

from bulkstep import VertexId, VertexProgram

LENGTH = 20


class Walk(NamedTuple):
    hops: int
    path: Annotated[np.ndarray, (VertexId, LENGTH)]


class RandomWalks(VertexProgram):
    walks: int = 10  # from each vertex

    state = {"visits": np.int64}
    message = output = Walk

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            for _ in range(self.walks):
                self.arrive(vertex, Walk(0, np.full(LENGTH, -1)))
        for walk in inbox:
            self.arrive(vertex, walk)
        vertex.vote_to_halt()

    def arrive(self, vertex, walk):
        vertex.state.visits += 1
        walk.path[walk.hops] = vertex.id
        new = [neighbor for neighbor in vertex.out_neighbors if neighbor not in walk.path]
        if new and walk.hops + 1 < LENGTH:
            vertex.send(new[int(vertex.random() * len(new))], walk._replace(hops=walk.hops + 1))
        else:
            vertex.emit(walk)

"""Shortest paths, with the way back: record messages, a combiner of one's own, and edge weights.

bulkstep run examples/path_tree.py roads.csv --weighted --set source=Oslo
"""

from typing import NamedTuple

import numpy as np

from bulkstep import Combiner, VertexId, VertexProgram


class Offer(NamedTuple):
    distance: float
    via: int


def shorter(a, b):
    """Tuples compare field by field, so a tie goes to the smaller id, whatever order the offers come in."""
    return a if a < b else b


class PathTree(VertexProgram):
    source: VertexId

    state = {"distance": np.float64, "via": VertexId}
    message = Combiner(Offer, shorter, identity=Offer(np.inf, -1))

    def compute(self, vertex, inbox, step):
        if step.number == 0:
            vertex.state.distance, vertex.state.via = np.inf, -1  # a negative id comes out empty
            if vertex.id == self.source:
                inbox = Offer(0.0, -1)
        if inbox.distance < vertex.state.distance:
            vertex.state.distance, vertex.state.via = inbox
            vertex.broadcast(Offer(inbox.distance, vertex.id))
        vertex.vote_to_halt()

    def along_edge(self, offer, weight):
        return Offer(offer.distance + weight, offer.via)

"""Hubs and authorities (Kleinberg 1999): broadcasts that name their direction.

A good hub links to good authorities, and a good authority is linked to by good hubs. So hub scores go out along the
links in even supersteps, and authority scores come back against them in odd ones. Each set of scores sums to 1.

bulkstep run examples/hits.py examples/links.csv
"""

import numpy as np

from bulkstep import Sum, VertexProgram


class HITS(VertexProgram):
    epsilon: float = 1e-9

    state = {"authority": np.float64, "hub": np.float64}
    message = Sum(np.float64)
    aggregators = {"sent": Sum(np.float64), "change": Sum(np.float64)}
    direction = "both"

    def compute(self, vertex, inbox, step):
        score = inbox / step.previous.sent if step.previous.sent else 1 / step.num_vertices
        if step.number % 2 == 0:
            step.totals.change += abs(score - vertex.state.hub)
            step.totals.sent += score * vertex.out_degree
            vertex.state.hub = score
            vertex.broadcast(score, direction="out")
        else:
            step.totals.sent += score * vertex.in_degree
            vertex.state.authority = score
            vertex.broadcast(score, direction="in")

    def after_step(self, step):
        if step.number % 2 == 0 and step.totals.change < self.epsilon:
            step.halt()

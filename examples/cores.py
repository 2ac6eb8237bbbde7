"""Core numbers by peeling (Batagelj and Zaversnik 2003): `finish`, and a master that steers the run.

A vertex falls once it has no more neighbours left than the level, which is then its core. When none falls, the level
rises. This is the plain twin of the built-in `cores`, which takes a whole level in one superstep.

bulkstep run examples/cores.py examples/links.csv --undirected --duplicates drop --self-loops drop
"""

import numpy as np

from bulkstep import Sum, VertexProgram


class Cores(VertexProgram):
    state = {"core": np.int64, "fallen_neighbors": np.int64}
    message = Sum(np.int64)
    aggregators = {"fallen": Sum(np.int64)}

    level = 0

    def compute(self, vertex, inbox, step):
        vertex.state.fallen_neighbors += inbox
        if vertex.out_degree - vertex.state.fallen_neighbors <= self.level:
            vertex.state.core = self.level
            step.totals.fallen += 1
            vertex.broadcast(1)
            vertex.finish()

    def after_step(self, step):
        if not step.totals.fallen:
            self.level += 1

    def columns(self, state):
        return {"core": state.core}

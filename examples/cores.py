"""Core numbers: no combiner, so that a vertex reads each message, and a helper function.

A vertex's core number is the largest k for which it lies in a subgraph whose degrees are all k or more. Start from
the degree, and take the h-index of the neighbours' numbers until nothing changes (Montresor and others 2011).

bulkstep run examples/cores.py friends.csv --undirected
"""

import numpy as np

from bulkstep import Max, Sum, VertexProgram


def h_index(numbers):
    """The largest h for which h of the numbers are h or more."""
    numbers.sort()
    h = 0
    while h < len(numbers) and numbers[-1 - h] > h:
        h += 1
    return h


class Cores(VertexProgram):
    state = {"core": np.int64}
    message = np.int64
    aggregators = {"changed": Sum(np.int64), "degeneracy": Max(np.int64)}
    direction = "both"

    def compute(self, vertex, inbox, step):
        core = h_index(inbox) if step.number > 0 else vertex.out_degree + vertex.in_degree
        step.totals.changed += core != vertex.state.core
        step.totals.degeneracy = max(step.totals.degeneracy, core)
        vertex.state.core = core
        vertex.broadcast(core)

    def after_step(self, step):
        self.degeneracy = max(step.totals.degeneracy, 0)
        if step.totals.changed == 0:
            step.halt()

    def summary(self):
        return {"degeneracy": self.degeneracy}

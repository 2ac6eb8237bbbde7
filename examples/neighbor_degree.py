"""Do your friends have more friends than you? `compute_partition`: NumPy on all of a rank's vertices at once.

bulkstep run examples/neighbor_degree.py examples/links.csv --undirected
"""

import numpy as np

from bulkstep import Sum, VertexProgram


class NeighborDegree(VertexProgram):
    state = {"degree": np.int64, "neighbor_degree": np.float64}
    aggregators = {"outdone": Sum(np.int64)}
    shared = "degree"

    def compute_partition(self, part, step):
        if step.number == 0:
            part.state.degree = np.diff(part.starts)
            return
        running_total = np.concatenate([[0], part.shared[part.targets].cumsum()])
        part.state.neighbor_degree = np.diff(running_total[part.starts]) / np.maximum(part.state.degree, 1)
        step.totals.outdone += np.count_nonzero(part.state.neighbor_degree > part.state.degree)
        part.vote_to_halt()

    def after_step(self, step):
        self.outdone = step.totals.outdone

    def summary(self):
        return {"outdone": self.outdone}

"""PageRank: the share of its time that a random surfer spends at each vertex.

Power iteration, as in the Pregel paper (Malewicz et al. 2010), with the rank of dangling vertices passed on through
an aggregator.
"""

import numpy as np

from bulkstep.bsp import Step, Sum, Vertex, VertexProgram


class PageRank(VertexProgram):
    revision = 1

    damping: float
    epsilon: float
    iterations: int | None
    leak: bool

    state = {"pagerank": np.float64}
    message = Sum(np.float64)
    aggregators = {"dangling": Sum(np.float64), "change": Sum(np.float64)}

    start_total = 0.0  # of the start values, which are scaled to add up to 1. Without any, all ranks start equal.

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        if step.number > 0:
            spread_evenly = 1 - self.damping + self.damping * step.previous.dangling
            rank = spread_evenly / step.num_vertices + self.damping * inbox
        elif self.start_total:
            rank = vertex.state.pagerank / self.start_total
        else:
            rank = 1 / step.num_vertices
        step.totals.change += abs(rank - vertex.state.pagerank)
        vertex.state.pagerank = rank
        if vertex.out_weight:
            vertex.broadcast(rank / vertex.out_weight)
        elif not self.leak:
            step.totals.dangling += rank

    def along_edge(self, message: float, weight: float) -> float:
        return message * weight

    def after_step(self, step: Step) -> None:
        self.figures: dict[str, object] = {"iterations": step.number, "change": step.totals.change}
        if step.number > 0:
            step.report(f"the change is {step.totals.change:.3g}")
        if self.iterations is None:
            if has_converged(step.number, step.totals.change, self.damping, self.epsilon):
                step.halt()
        elif step.number >= self.iterations:
            step.halt()

    def summary(self) -> dict[str, object]:
        return self.figures


def has_converged(updates: int, change: float, damping: float, epsilon: float) -> bool:
    """Each update multiplies the change by at most the damping, so any change above that bound is only rounding."""
    return updates > 0 and min(change, 2 * damping ** (updates - 1)) < epsilon

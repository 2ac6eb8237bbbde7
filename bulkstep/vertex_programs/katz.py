"""Katz centrality: the walks that end at a vertex, where a walk of k edges counts alpha to the power k (Katz 1953).

Each update adds the walks of one more edge. The sum is finite only if alpha is below 1 over the largest eigenvalue.
"""

import numpy as np

from bulkstep.bsp import Max, Step, Sum, Vertex, VertexProgram
from bulkstep.vertex_programs.iteration import Iteration

LARGEST_SCORE = 1e300
FADED = 0.5  # Anything below 1 would do, but for rounding.
HOPELESS = 100
LONGEST_TRIAL = 30  # edges


class Katz(Iteration):
    """A run may start from earlier scores, of any scale. It stops early if a score passes `LARGEST_SCORE`."""

    revision = 1

    alpha: float

    state = {"score": np.float64}
    aggregators = {"unearned": Sum(np.float64), "largest": Max(np.float64), "change": Max(np.float64)}

    base = 1.0  # what the walk of no edges counts

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        old = score = vertex.state.score
        if step.number == 0:
            step.totals.unearned += score - self.alpha * score * vertex.out_weight
        else:
            score = self.base + self.alpha * inbox
            # The change is relative to each score, since a small score that still grows may yet pass the largest.
            step.totals.change = max(step.totals.change, abs(score - old) / score)
            step.totals.largest = max(step.totals.largest, score)
        vertex.state.score = score
        vertex.broadcast(score)

    def after_step(self, step: Step) -> None:
        if step.number == 0:
            if step.totals.unearned > 0:  # The base only scales the result, so it is fitted to the earlier scores.
                self.base = float(step.totals.unearned / step.num_vertices)
        elif step.totals.largest > LARGEST_SCORE or self.count_update(step, step.totals.change):
            step.halt()

    def summary(self) -> dict[str, object]:
        return {"alpha": self.alpha} | super().summary()


class WalksFade(VertexProgram):
    """This tries to show that alpha is small enough, which on a road map is far quicker than finding the eigenvalue.

    If the walks of k edges count less than 1 at every vertex, those of 2k, 3k... edges count less and less.
    """

    revision = 1

    alpha: float

    message = Iteration.message
    along_edge = Iteration.along_edge
    aggregators = {"most_walks": Max(np.float64)}

    have_faded = False

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        walks = self.alpha * inbox if step.number else 1.0
        step.totals.most_walks = max(step.totals.most_walks, walks)
        vertex.broadcast(walks)

    def after_step(self, step: Step) -> None:
        self.have_faded = bool(step.totals.most_walks < FADED)
        step.report("checking that alpha converges")
        if self.have_faded or step.totals.most_walks > HOPELESS or step.number == LONGEST_TRIAL:
            step.halt()

    def summary(self) -> dict[str, object]:
        return {"have_faded": self.have_faded}

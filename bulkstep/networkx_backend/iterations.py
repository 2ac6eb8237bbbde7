"""NetworkX's power iterations, update for update.

They stop at a change of `tol` for each node, which on a large graph is long before they converge. So their answers
depend on where they start and how they step, and the built-in algorithms would give other ones.
"""

import math

import numpy as np

from bulkstep import Step, Sum, Vertex, VertexProgram


class Iteration(VertexProgram):
    """Each array has an entry for each vertex."""

    first: np.ndarray
    tolerance: float  # for the L1 change of one update
    most_updates: int

    message = Sum(np.float64)

    lag = 0  # the supersteps from an update until its change is known

    def along_edge(self, message: float, weight: float) -> float:
        return message * weight

    def after_step(self, step: Step) -> None:
        updates = step.number - self.lag
        self.has_converged = updates > 0 and step.totals.change < self.tolerance
        if self.has_converged or updates >= self.most_updates:
            step.halt()

    def summary(self) -> dict[str, object]:
        return {"has_converged": self.has_converged}


class Surfer(Iteration):
    alpha: float
    restart: np.ndarray
    dangling: np.ndarray  # where the surfer goes from a vertex with no way out

    state = {"score": np.float64}
    aggregators = {"change": Sum(np.float64), "stuck": Sum(np.float64)}

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        arrived = inbox + step.previous.stuck * self.dangling[vertex.id]
        score = self.alpha * arrived + (1 - self.alpha) * self.restart[vertex.id]
        if step.number == 0:
            score = self.first[vertex.id]
        step.totals.change += abs(score - vertex.state.score)
        vertex.state.score = score
        if vertex.out_weight:
            vertex.broadcast(score / vertex.out_weight)
        else:
            step.totals.stuck += score


class Katz(Iteration):
    alpha: float
    beta: np.ndarray

    state = {"score": np.float64}
    aggregators = {"change": Sum(np.float64)}

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        score = self.alpha * inbox + self.beta[vertex.id] if step.number else self.first[vertex.id]
        step.totals.change += abs(score - vertex.state.score)
        vertex.state.score = score
        vertex.broadcast(score)


class Eigenvector(Iteration):
    """An update multiplies by A + I. Its length is known only in the next superstep, which scales it to 1."""

    state = {"score": np.float64, "unscaled": np.float64}
    aggregators = {"change": Sum(np.float64), "squares": Sum(np.float64)}

    lag = 1

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        state = vertex.state
        length = math.sqrt(step.previous.squares) if step.number > 1 and step.previous.squares else 1.0
        score = state.unscaled / length
        step.totals.change += abs(score - state.score)
        state.score = score
        state.unscaled = score + inbox / length if step.number else self.first[vertex.id]
        step.totals.squares += state.unscaled * state.unscaled
        vertex.broadcast(state.unscaled)

"""Eigenvector centrality with direction: a score is in proportion to those that link to it (Bonacich 1972).

The method is power iteration. Faster methods subtract, and on a graph with few cycles they can settle on a vector that
is nowhere near an eigenvector. Power iteration only adds, but two things can keep it from settling:

- Where the lengths of all cycles have a common factor, as in a bipartite graph, the scores go round for ever. So a
  vertex *keeps* a share of its old score, which changes no eigenvector.
- Several strong components may share the largest eigenvalue. If one such *leader* reaches another, the second outgrows
  it, but so slowly that the first still has 1/k of the scores after k updates. `DropOutgrown` zeroes them at once.
"""

import numpy as np

from bulkstep.bsp import Combiner, Max, Step, Sum, Vertex, VertexId, VertexProgram
from bulkstep.vertex_programs.iteration import Iteration

PATIENCE = 300  # updates
NO_LEADER = -1
SEVERAL_LEADERS = np.iinfo(np.int64).max


class PowerIteration(Iteration):
    """Some vertex with a start score must reach a cycle. Each update scales the scores to add up to 1."""

    revision = 1

    state = {"score": np.float64}
    aggregators = {
        "total": Sum(np.float64),
        "sent": Sum(np.float64),
        "scoring": Sum(np.int64),
        "largest": Max(np.float64),
        "change": Max(np.float64),
    }

    kept = 0.25
    eigenvalue = 0.0

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        score = vertex.state.score
        if step.number > 0:
            old = score / step.previous.total
            score = self.kept * old + (1 - self.kept) * (inbox / step.previous.sent)
            step.totals.change = max(step.totals.change, abs(score - old))
        step.totals.total += score
        step.totals.sent += score * vertex.out_weight
        step.totals.scoring += score > 0
        step.totals.largest = max(step.totals.largest, score)
        vertex.state.score = score
        vertex.broadcast(score)

    def after_step(self, step: Step) -> None:
        if self.has_settled(step):
            step.halt()

    def has_settled(self, step: Step) -> bool:
        """The eigenvalue must settle too: through a heavy edge, it can depend on a score that is too small to count."""
        before, self.eigenvalue = self.eigenvalue, float(step.totals.sent / step.totals.total)
        if step.number == 0:
            return False
        return self.count_update(step, max(step.totals.change / step.totals.largest, abs(self.eigenvalue / before - 1)))

    def summary(self) -> dict[str, object]:
        return {"eigenvalue": self.eigenvalue} | super().summary()


class FirstTry(PowerIteration):
    """Keeping none of the old scores is fastest, and serves most graphs. A run that gives up has the eigenvalue 0."""

    kept = 0.0

    def after_step(self, step: Step) -> None:
        # Without a cycle, some scores run out in every update, however steady the others look.
        if self.has_settled(step) and step.totals.scoring == step.previous.scoring:
            step.halt()
        elif not self.eigenvalue or step.number == PATIENCE:
            self.eigenvalue = 0.0
            step.halt()


def merged(first: int, second: int) -> int:
    """Join two sets of leaders. A set is empty, or one component's label, or several."""
    return max(first, second) if first == second or min(first, second) == NO_LEADER else SEVERAL_LEADERS


class DropOutgrown(VertexProgram):
    """Given the strong components and scores, a vertex loses its score if it reaches a leader that it is not in."""

    revision = 1

    leading_score: float  # A component is a leader if one of its vertices has more.

    state = {"component": VertexId, "score": np.float64, "leaders": np.int64}
    message = Combiner(np.int64, merged, NO_LEADER)
    direction = "in"

    def compute(self, vertex: Vertex, inbox: int, step: Step) -> None:
        state = vertex.state
        if step.number == 0:
            state.leaders = NO_LEADER
            inbox = state.component if state.score > self.leading_score else NO_LEADER
        if (leaders := merged(state.leaders, inbox)) != state.leaders:
            state.leaders = leaders
            vertex.broadcast(leaders)
            if leaders != state.component:
                state.score = 0.0
        vertex.vote_to_halt()

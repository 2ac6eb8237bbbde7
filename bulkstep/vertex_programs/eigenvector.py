"""Eigenvector centrality with direction: a score is in proportion to those that link to it (Bonacich 1972).

The method is power iteration. Faster methods subtract, and on a graph with few cycles they can settle on a vector that
is nowhere near an eigenvector.

Scores that look steady prove nothing, since many paths or heavy edges can hide the cycles that decide the eigenvalue.
The proof is each vertex's *growth*, the factor by which a product multiplies its score. The eigenvalue is at most the
largest growth, and at least the least growth in any set of vertices that hears only itself (Collatz and Wielandt).

`FirstTry` serves most graphs, and the programs of leaders.py serve the rest.
"""

from typing import Any

import numpy as np

from bulkstep.bsp import Max, Step, Sum, Vertex
from bulkstep.vertex_programs.iteration import Iteration

PATIENCE = 300  # supersteps
SLACK = 100  # Small scores settle last, so their growth may be off by this many times epsilon.
LEAST_SCORE = 1e-300
LEAST_MESSAGE = 1e-307  # Smaller floats are subnormal, and slow.


class FirstTry(Iteration):
    """This is plain power iteration from scores above 0. A run that gives up has the eigenvalue 0.

    Once the scores have settled and none outgrows the rest, a *check* takes the place of an update. Only the vertices
    that keep pace have sent their scores for it, and they must keep pace without the others.
    """

    revision = 2

    state = {"score": np.float64, "keeps_pace": np.bool_}
    aggregators = {
        "total": Sum(np.float64),
        "sent": Sum(np.float64),
        "largest": Max(np.float64),
        "change": Max(np.float64),
        "growth": Max(np.float64),  # as a share of the eigenvalue
        "behind": Sum(np.int64),
    }

    eigenvalue = 0.0
    least_growth = 0.0
    has_settled = False
    is_before_check = False
    is_check = False

    def along_edge(self, message: float, weight: float) -> float:
        """Nothing is rounded to 0, here or in `compute`, because a cycle that had lost its scores could not grow."""
        return message * weight + min(message, weight, LEAST_MESSAGE)

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        state, score = vertex.state, vertex.state.score
        if step.number > 0 and score > 0:
            old, new = score / step.previous.total, inbox / step.previous.sent
            keeps_pace = new >= self.least_growth * old
            if self.is_check:
                step.totals.behind += state.keeps_pace and not keeps_pace
            else:
                step.totals.change = max(step.totals.change, abs(new - old))
                step.totals.growth = max(step.totals.growth, new / old)
                score = max(new, LEAST_SCORE) if inbox > 0 else 0.0
                state.score, state.keeps_pace = score, keeps_pace
        step.totals.total += score
        step.totals.sent += score * vertex.out_weight
        step.totals.largest = max(step.totals.largest, score)
        vertex.broadcast(0.0 if self.is_before_check and not state.keeps_pace else score)

    def after_step(self, step: Step) -> None:
        totals, slack = step.totals, min(SLACK * self.epsilon, self.epsilon**0.5)
        self.least_growth = 1 - slack
        before, self.eigenvalue = self.eigenvalue, float(totals.sent / totals.total) if totals.sent else 0.0
        if not self.eigenvalue or step.number == PATIENCE:
            self.eigenvalue = 0.0
            step.halt()
        elif self.is_check:
            self.is_check = False
            if self.has_settled and not totals.behind:
                step.halt()
        elif step.number > 0:
            # The eigenvalue must settle too: through a heavy edge, it can depend on a score that is too small to count.
            change = max(totals.change / totals.largest, abs(self.eigenvalue / before - 1))
            self.has_settled = self.count_update(step, change) and bool(totals.growth < 1 + slack)
            self.is_check, self.is_before_check = self.is_before_check, self.has_settled and not self.is_before_check

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"score": state.score}

    def summary(self) -> dict[str, object]:
        return {"eigenvalue": self.eigenvalue} | super().summary()

"""The leading eigenvector of a directed graph on which plain power iteration (eigenvector.py) does not settle.

These programs work in logarithms, since scores may differ by more than a float can hold.

1. `PowerIteration` finds the *leaders*, which are the strong components with the largest eigenvalue.
2. If one leader reaches another, the second outgrows it, but so slowly that the first still has 1/k of the scores after
   k updates. `DropOutgrown` zeroes them at once.
3. `Spread` gives scores to all that the remaining leaders reach.
"""

import math
from typing import Any

import numpy as np

from bulkstep.bsp import Combiner, Max, Part, Step, Vertex, VertexId, VertexProgram, kernel
from bulkstep.vertex_programs.iteration import Iteration

KEPT = 0.25
NO_LEADER = -1
SEVERAL_LEADERS = np.iinfo(np.int64).max


class PowerIteration(Iteration):
    """Each strong component iterates by itself, on a graph that has no other edges. Only the leaders keep a score.

    Where the lengths of all cycles have a common factor, as in a bipartite graph, the scores would go round for ever.
    So a vertex keeps a share of its old logarithm, which changes no eigenvector. Growth is a logarithm here too.
    """

    revision = 2

    state = {"component": VertexId, "log_score": np.float64, "leads": np.bool_}
    aggregators = {"log_eigenvalue": Max(np.float64), "change": Max(np.float64)}
    direction = "in"

    log_eigenvalue = 0.0

    def compute_partition(self, part: Part, step: Step) -> None:
        state, memory = part.state, part.memory
        if not memory:
            memory["slots"] = np.flatnonzero(np.diff(part.starts))
            memory["components"] = np.unique(state.component[memory["slots"]], return_inverse=True)
            weights = np.ones(len(part.targets)) if part.weights is None else part.weights
            memory["log_weights"] = np.log(weights, dtype=np.float64)
        slots = memory["slots"]
        old = state.log_score[slots]
        growth = log_growth(slots, part.starts, part.targets, memory["log_weights"], part.with_ghosts(state.log_score))
        new = old + (1 - KEPT) * growth
        state.log_score[slots] = new - most_in_component(part, new)

        least = -most_in_component(part, -growth)
        best = part.most(least.max(initial=-np.inf))
        rounding = 8 * math.ulp(part.most((abs(old) + abs(growth)).max(initial=1)))
        tie = self.epsilon + rounding
        state.leads[slots] = least >= best - 2 * tie
        step.totals.log_eigenvalue = best
        # A component that grows too slowly to lead need not settle.
        step.totals.change = (growth - least - rounding)[growth >= best - tie].max(initial=0)

    def after_step(self, step: Step) -> None:
        self.log_eigenvalue = float(step.totals.log_eigenvalue)
        if self.count_update(step, step.totals.change):
            step.halt()

    def columns(self, state: Any) -> dict[str, np.ndarray]:
        return {"component": state.component, "log_score": np.where(state.leads, state.log_score, -np.inf)}

    def summary(self) -> dict[str, object]:
        return {"eigenvalue": math.exp(self.log_eigenvalue)} | super().summary()


def most_in_component(part: Part, values: np.ndarray) -> np.ndarray:
    """Given a value for each own vertex on a cycle, return for each the largest in its component, on any rank."""
    labels, numbers = part.memory["components"]
    here, anywhere = np.full(len(labels), -np.inf), np.full(len(part), -np.inf)
    np.maximum.at(here, numbers, values)
    part.scatter(np.maximum, anywhere, labels, here)
    return part.gather(anywhere, labels)[numbers]


@kernel
def log_growth(
    slots: np.ndarray, starts: np.ndarray, sources: np.ndarray, log_weights: np.ndarray, log_scores: np.ndarray
) -> np.ndarray:
    growth = np.empty(len(slots))
    for index, slot in enumerate(slots):
        largest, total = -np.inf, 0.0
        for edge in range(starts[slot], starts[slot + 1]):
            largest = max(largest, log_scores[sources[edge]] + log_weights[edge])
        for edge in range(starts[slot], starts[slot + 1]):
            total += math.exp(log_scores[sources[edge]] + log_weights[edge] - largest)
        growth[index] = largest - log_scores[slot] + math.log(total)
    return growth


def merged(first: int, second: int) -> int:
    """Join two sets of leaders. A set is empty, or one component's label, or several."""
    return max(first, second) if first == second or min(first, second) == NO_LEADER else SEVERAL_LEADERS


class DropOutgrown(VertexProgram):
    """Given the components and the leaders' scores, a vertex loses its score if it reaches another leader."""

    revision = 2

    state = {"component": VertexId, "log_score": np.float64, "leaders": np.int64}
    message = Combiner(np.int64, merged, NO_LEADER)
    direction = "in"

    def compute(self, vertex: Vertex, inbox: int, step: Step) -> None:
        state = vertex.state
        if step.number == 0:
            state.leaders = NO_LEADER
            inbox = state.component if state.log_score > -np.inf else NO_LEADER
        if (leaders := merged(state.leaders, inbox)) != state.leaders:
            state.leaders = leaders
            vertex.broadcast(leaders)
            if leaders != state.component:
                state.log_score = -np.inf
        vertex.vote_to_halt()


class Spread(Iteration):
    """The leaders' scores stay as they are. Each update adds to the others the walks from a leader of one more edge."""

    revision = 2
    replaces = "PowerIteration"

    log_eigenvalue: float

    state = {"log_score": np.float64}
    message = Combiner(np.float64, lambda a, b: np.logaddexp(a, b), -np.inf)
    aggregators = {"change": Max(np.float64)}

    def along_edge(self, message: float, weight: float) -> float:
        return message + (math.log(weight) - self.log_eigenvalue)

    def compute(self, vertex: Vertex, inbox: float, step: Step) -> None:
        state = vertex.state
        if step.number > 0:
            state.log_score = np.logaddexp(state.log_score, inbox)
            # The change is relative to each score, since a small score that still grows may yet pass the largest.
            step.totals.change = max(step.totals.change, math.exp(inbox - state.log_score))
            vertex.broadcast(inbox)
        elif state.log_score > -np.inf:
            vertex.broadcast(state.log_score)
            vertex.finish()
        vertex.vote_to_halt()

    def after_step(self, step: Step) -> None:
        if step.number > 0 and self.count_update(step, max(step.totals.change, 0)):
            step.halt()
